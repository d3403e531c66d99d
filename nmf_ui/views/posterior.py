"""The Uncertainty page's verdict and bands, and the closer look at one entry."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import streamlit as st

import nmf_core as nmf
from nmf_core.analysis.bands import Range
from nmf_core.dataset import Array
from nmf_ui import board, widgets
from nmf_ui.charts import components, uncertainty
from nmf_ui.charts.figure import Figure, swatch, text
from nmf_ui.charts.mosaic import Layout, mosaic
from nmf_ui.views.results import by_share, matches
from nmf_ui.visitor import Visitor

_PANELS, _TILES, _ASPECT = 4, 12, 3.2  # components at a time as charts and as pictures, and a gallery's shape


def verdict(run: nmf.Run, post: nmf.Posterior) -> None:
    head, _, rest = post.verdict.partition(". ")
    outer = post.ambiguity()
    lines = [f"**{head}.** {rest}" + " The bands are provisional." * (not post.converged)]
    lines.append("Within the solution shown: " * (len(post.solutions) > 1) + outer.summary)
    (st.success if post.converged else st.warning)(
        "  \n".join(lines), icon=":material/verified:" if post.converged else ":material/hourglass_top:"
    )
    notes = []
    if post.data.truth:
        shares = (f"{post.coverage(band):.0%}" for band in (post.bases.range, outer.bases))
        notes.append(
            "Share of the true bases' values held: **{}** by the credible band, **{}** by the ambiguity band.".format(
                *shares
            )
        )
        if zeros := np.mean(post.data.truth.bases == 0):
            notes.append(f"{zeros:.0%} of them are exactly zero, which no draw, and so no credible band, ever reaches.")
    if (check := run.check_residuals()).uneven or check.structured:
        notes.append("**The residuals do not fit the noise model,** so the bands may be too narrow. See Noise.")
    if notes:
        st.markdown(" ".join(notes))


@dataclass
class Factor:
    """The bases or the weights, laid out alike: a row for each component."""

    name: str
    post: nmf.Posterior

    def rows(self, values: Array) -> Array:
        return values if self.name == "bases" else values.T

    def bounds(self, bounds: Range, k: int, zero: Array | float) -> Range:
        return Range(self.rows(bounds.lower)[k] - zero, self.rows(bounds.upper)[k] - zero)

    @property
    def band(self) -> Any:
        return getattr(self.post, self.name)

    @property
    def is_pictures(self) -> bool:
        return bool(self.post.data.image_shape if self.name == "bases" else self.post.data.map_shape)

    def pictures(self, rows: Array) -> Array:
        return components.as_images(self.post.data, rows) if self.name == "bases" else self.post.data.as_maps(rows.T)

    @property
    def positions(self) -> Array:
        return self.post.data.positions if self.name == "bases" else components.sample_axis(self.post.data)[0]

    def draws(self, k: int, index: int) -> Array:
        """One entry's draws, (chains, draws), without converting all the others."""
        problem = self.post.problem
        kept = problem.features if self.name == "bases" else problem.samples
        draws = self.band.stored[self.post.chains, :, k, min(np.searchsorted(kept, index), len(kept) - 1)].astype(float)
        length = problem.kept_lengths(self.post.settings.rank)[k]
        return draws * (index in kept) * (length if self.name == "bases" else problem.scale / length)


def _overlays(visitor: Visitor, run: nmf.Run, factor: Factor) -> dict[str, dict[int, Array]]:
    """What the sidebar asks to have drawn with the bands: for each name, a row for each component."""
    post, view, overlays = factor.post, visitor.view, {}
    if matched := matches(run, post.bases.mean):
        if factor.name == "bases":
            overlays["Truth" if run.settings.known is None else "Known spectrum"] = {
                k: row / np.linalg.norm(row) for k, (_, row, _) in matched.items()
            }
        elif run.settings.known is None and post.data.truth:
            overlays["Truth"] = {k: post.data.truth.weights[:, i] for k, (i, _, _) in matched.items()}
    if view["point estimate"]:
        job = visitor.job("map", (run, run.steps, post.solution), lambda job: post.mode(job.report))
        if board.await_job("map", visitor, job, "Finding the MAP estimate…") and job.result:
            overlays["MAP estimate"] = dict(enumerate(factor.rows(job.result[factor.name == "bases"])))
    if view["draw"]:
        stored = factor.band.stored
        draw = stored[post.chains[view["draw"] % len(post.chains)], view["draw"] * stored.shape[1] // 51]
        overlays["One draw"] = dict(enumerate(factor.rows(factor.band.convert(draw))))
    return overlays


def _charts(
    factor: Factor,
    shown: list[int],
    overlays: dict[str, dict[int, Array]],
    outer: Range | None,
    centred: bool,
) -> dict[str, Figure]:
    post, data, figures = factor.post, factor.post.data, {}
    _, label, series = components.sample_axis(data)
    for k in shown:
        mean = factor.rows(factor.band.mean)[k]
        zero = mean if centred else 0
        inner, wide = factor.bounds(factor.band.range, k, zero), outer and factor.bounds(outer, k, zero)
        figures[f"c{k}"] = uncertainty.bands(
            k,
            text(post.settings.component_name(k), 32) + ", surplus" * (k in post.surplus) + ", held" * (k < post.held),
            factor.positions,
            (
                components.feature_axis(data) if factor.name == "bases" else label,
                "Value − mean" if centred else {"bases": "Basis", "weights": "Weight"}[factor.name],
            ),
            mean - zero,
            inner,
            wide,
            {name: rows[k] - zero for name, rows in overlays.items() if k in rows},
            post.level,
            provisional=not post.converged,
            legend=k == shown[0],
            joined=factor.name == "bases" or series or len(mean) > 150,
        )
    return figures


def _galleries(
    factor: Factor, shown: list[int], overlays: dict[str, dict[int, Array]], outer: Range | None
) -> dict[str, Figure]:
    post, note = factor.post, "" if factor.post.converged else " (provisional)"
    labels = [swatch(k, f"{k + 1}" + " surplus" * (k in post.surplus)) for k in shown]
    name = next((name for name in ("One draw", "MAP estimate") if name in overlays), None)
    first = np.array([overlays[name][k] for k in shown]) if name else factor.rows(factor.band.mean)[shown]
    figures = {
        "mean": mosaic(
            (name or "Posterior mean") + note,
            factor.pictures(first),
            labels,
            _ASPECT,
            "grey" if factor.name == "bases" else "heat",
        )
    }
    spreads = {"sd": ("Standard deviation", factor.band.sd)} | (
        {"range": ("Width of the range that fits equally well", outer.width)} if outer else {}
    )
    for key, (title, values) in spreads.items():
        rows = factor.rows(values)[shown]
        figures[key] = mosaic(title + note, factor.pictures(rows), labels, _ASPECT, "heat", (0, rows.max()), " ")
    return figures


def bands(visitor: Visitor, run: nmf.Run, post: nmf.Posterior, name: str) -> None:
    """The bands on the "bases" or the "weights", beside the draws of the entry last clicked."""
    factor, view, order = Factor(name, post), visitor.view, by_share(run)
    size = _TILES if factor.is_pictures else _PANELS
    with st.sidebar:
        pages = {i: ", ".join(str(k + 1) for k in order[i : i + size]) for i in range(0, len(order), size)}
        first = (
            widgets.choose(st.selectbox, "Components, largest first", view, "components", pages)
            if len(pages) > 1
            else 0
        )
        for label, key, default in [
            ("Ambiguity band", "ambiguity", True),
            ("Point estimate (MAP)", "point estimate", False),
        ] + [("Subtract the mean", "centred", False)] * (not factor.is_pictures):
            view.setdefault(key, default)
            widgets.bound(st.toggle, label, view, key)
        widgets.number(st.slider, "Flip through draws (0: none)", view, "draw", 0, 50, 0)
    shown, overlays = order[first : first + size], _overlays(visitor, run, factor)
    outer = getattr(post.ambiguity(), name) if view["ambiguity"] else None
    figures = (
        _galleries(factor, shown, overlays, outer)
        if factor.is_pictures
        else _charts(factor, shown, overlays, outer, view["centred"])
    )
    left, right = st.container(key="wide_pair").columns([5, 2])
    with left:
        height = f"max({(165 if factor.is_pictures and len(shown) <= 4 else 230) * len(figures)}px, 100vh - 290px)"
        click = board.show(f"bands_{name}", figures, " / ".join(figures), height, clickable=True)
    key = f"entry of {name}"
    if click and (entry := _clicked(factor, shown, click)):
        view[key] = entry
    mean = factor.rows(factor.band.mean)
    if key not in view or view[key][0] not in shown or view[key][1] >= mean.shape[1]:
        k = next((k for k in shown if k >= post.held or name == "weights"), shown[0])
        view[key] = k, int(mean[k].argmax())
    with right:
        _closer_look(factor, view[key][0], view[key][1], overlays.get("Truth", {}))


def _clicked(factor: Factor, shown: list[int], click: dict[str, Any]) -> tuple[int, int] | None:
    if not factor.is_pictures:
        return int(click["figure"][1:]), int(np.abs(factor.positions - click["x"]).argmin())
    indices = factor.pictures(np.arange(len(factor.positions))[None])[0]
    place = Layout.of((len(shown), *indices.shape), _ASPECT).locate(click["x"], click["y"])
    return place and (shown[place[0]], int(np.ravel(indices[place[1], place[2]])[0]))


def _closer_look(factor: Factor, k: int, index: int, truth: dict[int, Array]) -> None:
    post, data = factor.post, factor.post.data
    if factor.is_pictures:
        row, column = np.argwhere(factor.pictures(np.arange(len(factor.positions))[None])[0] == index)[0][:2]
        where = f"row {row + 1}, column {column + 1}"
    else:
        where = f"{data.axis_label} {data.positions[index]:.5g}" if factor.name == "bases" else data.sample_name(index)
    st.markdown(f"**Component {k + 1} at {widgets.plain(where)}**  \nClick on the bands to look elsewhere.")
    sweeps = post.bases_sweeps if factor.name == "bases" else post.weights_sweeps
    figures = uncertainty.entry(factor.draws(k, index), sweeps, k, float(truth[k][index]) if k in truth else None)
    board.show("entry", figures, " / ".join(figures), "max(480px, 100vh - 350px)")
