"""Taking results away. Each file is made only when its button is clicked."""

import io
import re
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import streamlit as st

import nmf_core as nmf
from nmf_core import export
from nmf_ui.charts import animation, components, mosaic
from nmf_ui.runtime import internals
from nmf_ui.runtime.player import Player
from nmf_ui.state.visitor import Visitor

Make = Callable[[nmf.Run], bytes | str]
LEVEL = 0.95  # of the bands, until the user chooses another


@dataclass(frozen=True)
class Shown:
    """How the page shows the run, and so how the files must hold it."""

    level: float = LEVEL
    solution: int = 0
    by_share: bool = False
    is_inverted: bool = False

    def gallery(self, factor: str, run: nmf.Run) -> bytes:
        (weights, bases), parts = run.solution(self.solution), run.components(self.solution, self.by_share)
        order, names = components.indices(parts), [part.name for part in parts]
        if factor == "bases":
            return mosaic.labelled_png(
                components.as_images(run.data, bases[order]),
                names,
                "print" if self.is_inverted else "grey",
                internals.font(),
            )
        return mosaic.labelled_png(run.data.as_maps(weights[:, order]), names, "heat", internals.font())

    def animation(self, held: weakref.ref[Player], run: nmf.Run) -> bytes:
        stages = [(snapshot.steps, snapshot.bases) for snapshot in cast(Player, held()).snapshots]
        return animation.gif(run.data, stages, run.components(by_share=self.by_share), internals.font())

    def bands(self, factor: str, run: nmf.Run) -> bytes:
        if run.has_posterior and factor != "amounts":
            return export.bands_csv(run.posterior(self.level, self.solution), factor, self.by_share)
        return export.ambiguity_csv(run, factor, self.level, self.solution, self.by_share)


def _saved(run: nmf.Run) -> bytes:
    run.save(file := io.BytesIO())
    return file.getvalue()


def files(run: nmf.Run, shown: Shown) -> dict[str, tuple[str, Make]]:
    """For each button's label: the end of the file's name, and how to make the file."""
    table: dict[str, tuple[str, Make]] = {
        f"{factor.title()} (CSV)": (f"{factor}.csv", partial(make, solution=shown.solution, by_share=shown.by_share))
        for factor, make in (("bases", export.bases_csv), ("weights", export.weights_csv))
    }
    if run.data.image_shape:
        table["Bases (PNG)"] = "bases.png", partial(shown.gallery, "bases")
    if run.data.map_shape:
        table["Maps of the weights (PNG)"] = "maps.png", partial(shown.gallery, "weights")
        for title, suffix, make in (("TIFF", "tif", export.maps_tiff), ("npy", "npy", export.maps_npy)):
            table[f"Maps of the weights ({title})"] = (
                f"maps.{suffix}",
                partial(make, solution=shown.solution, by_share=shown.by_share),
            )
    level = f"{shown.level:.0%}"
    chosen: dict[str, Any] = {"level": shown.level, "solution": shown.solution}
    if any(run.amount_units):
        table[f"Amounts with their bands, {level} (CSV)"] = "amounts.csv", partial(shown.bands, "amounts")
    for factor in ("bases", "weights"):
        table[f"Bands of the {factor}, {level} (CSV)"] = f"{factor}-bands.csv", partial(shown.bands, factor)
    if run.settings.groups is not None or run.settings.unimodal:
        table["Areas in each run (CSV)"] = "areas.csv", partial(export.areas_csv, **chosen, by_share=shown.by_share)
    if len(run.problem.grid.columns):
        table["Filled-in entries (CSV)"] = "filled-in.csv", partial(export.filled_csv, **chosen)
    if run.has_posterior:
        table["Draws for ArviZ, all chains (NetCDF)"] = "draws.nc", lambda run: export.draws_netcdf(run.posterior())
    table["Python script that repeats the run"] = "repeat.py", export.script
    table["The whole run, to open later"] = "run.nmf", _saved
    return table


def _produce(held: weakref.ref[Player], make: Make) -> bytes | str:
    """Streamlit keeps this call for as long as the session, which must not keep a dropped run in memory."""
    if (player := held()) is None or player.run is None:
        raise nmf.InputError("The server no longer holds this run.")
    with player.lock:
        return make(player.run)


def menu(visitor: Visitor, solution: int = 0, by_share: bool = False) -> None:
    run, shown = (
        visitor.player.result,
        Shown(visitor.view.get("level", LEVEL), solution, by_share, bool(visitor.view.get("inverted"))),
    )
    with st.popover("Download", icon=":material/download:", disabled=run is None):
        if run is None:
            return
        stem = re.sub(r"\W+", "-", run.data.name.rsplit(".", 1)[0]).strip("-")[:40].lower() or "data"
        stem += f"-solution-{solution + 1}" if solution else ""
        held, table = weakref.ref(visitor.player), files(run, shown)
        has_stages = visitor.player.snapshots[0].steps == 0  # a run that was opened from a file has only its end
        if has_stages and not solution:
            table = {"The bases as they form (animated GIF)": ("bases.gif", partial(shown.animation, held))} | table
        for label, (name, make) in table.items():
            content = partial(_produce, held, make)
            st.download_button(
                label, content, f"{stem}-{name}", on_click="ignore", type="tertiary", icon=":material/download:"
            )
        again = "" if has_stages else " For an animation, play the run again on the Fit page."
        st.caption(f"To save any chart as SVG or PNG, use the ⋯ at its top right.{again}")
