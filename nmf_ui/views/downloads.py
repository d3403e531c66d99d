"""Taking results away. Each file is made only when its button is clicked."""

import io
import re
from collections.abc import Callable

import numpy as np
import streamlit as st

import nmf_core as nmf
from nmf_core import export
from nmf_core.dataset import Array
from nmf_ui.charts import components, mosaic
from nmf_ui.player import Player


def _picture(tiles: Array, palette: str) -> bytes:
    layout = mosaic.Layout.of(tiles.shape, 1.5, pixels=5e7)
    return mosaic.png(tiles, layout, palette, zoom=int(np.clip(1600 // (layout.across * layout.width), 1, 40)))


def _saved(run: nmf.Run) -> bytes:
    run.save(file := io.BytesIO())
    return file.getvalue()


def menu(player: Player, level: float = 0.95, solution: int = 0) -> None:
    run, data = player.run, player.data
    with st.popover("Download", icon=":material/download:", disabled=not player.steps or player.busy):
        if run is None or not player.steps or player.busy:
            return
        files: dict[str, tuple[str, Callable[[], bytes | str]]] = {
            "Bases (CSV)": ("bases.csv", lambda: export.bases_csv(run, solution)),
            "Weights (CSV)": ("weights.csv", lambda: export.weights_csv(run, solution)),
        }
        if data.image_shape:
            files["Bases (PNG)"] = (
                "bases.png",
                lambda: _picture(components.as_images(data, run.solution(solution)[1]), "grey"),
            )
        if data.map_shape:
            files["Abundance maps (PNG)"] = (
                "maps.png",
                lambda: _picture(data.as_maps(run.solution(solution)[0]), "heat"),
            )
        if run.settings.method == "gibbs" and run.steps >= 8:
            files["Bands of the bases (CSV)"] = (
                "bases-bands.csv",
                lambda: export.bands_csv(run.posterior(level, solution)),
            )
            files["Bands of the weights (CSV)"] = (
                "weights-bands.csv",
                lambda: export.bands_csv(run.posterior(level, solution), "weights"),
            )
            files["Draws for ArviZ, all chains (NetCDF)"] = "draws.nc", lambda: export.draws_netcdf(run.posterior())
        files["Python script that repeats the run"] = "repeat.py", lambda: export.script(run)
        files["The whole run, to open later"] = "run.nmf", lambda: _saved(run)
        stem = re.sub(r"\W+", "-", data.name.rsplit(".", 1)[0]).strip("-")[:40].lower() or "data"
        stem += f"-solution-{solution + 1}" if solution else ""
        for label, (name, make) in files.items():

            def locked(make: Callable[[], bytes | str] = make) -> bytes | str:
                with player.lock:
                    return make()

            st.download_button(
                label,
                locked,
                f"{stem}-{name}",
                on_click="ignore",
                type="tertiary",
                icon=":material/download:",
            )
        st.caption("For any chart as PNG, point at it and click the camera.")
