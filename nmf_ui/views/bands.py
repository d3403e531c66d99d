"""The Uncertainty page's verdict and bands, and the closer look at one entry."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import streamlit as st

import nmf_core as nmf
from nmf_core import naming
from nmf_core.analysis.bands import Range
from nmf_core.dataset import Array
from nmf_core.matching import unit
from nmf_core.naming import Component
from nmf_ui import board, widgets
from nmf_ui.charts import components, uncertainty
from nmf_ui.charts.figure import Figure, swatch, text
from nmf_ui.charts.mosaic import Layout, mosaic
from nmf_ui.state.visitor import Visitor
from nmf_ui.views.results import page_of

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
    if run.check_residuals().findings:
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


def _overlays(visitor: Visitor, factor: Factor, shown: Sequence[Component]) -> dict[str, dict[int, Array]]:
    """What the sidebar asks to have drawn with the bands: for each name, a row for each component."""
    post, view, overlays = factor.post, visitor.view, {}
    paired, is_truth = {part.index: part.reference for part in shown if part.reference}, post.settings.known is None
    if factor.name == "bases":
        overlays["Truth" if is_truth else "Known spectrum"] = {k: unit(own.basis) for k, own in paired.items()}
    elif is_truth and post.data.truth:
        overlays["Truth"] = {k: post.data.truth.weights[:, own.index] for k, own in paired.items()}
    if view["point estimate"]:
        job = visitor.summary("map", post.solution, lambda job: post.mode(job.report))
        if board.await_job("map", job, "Finding the MAP estimate…") and job.cancelled.is_set():
            visitor.discard_summary("map")
            view["point estimate"] = False
            st.rerun()
        if job.result:
            overlays["MAP estimate"] = dict(enumerate(factor.rows(job.result[factor.name == "bases"])))
    if view["draw"]:
        stored = factor.band.stored
        draw = stored[post.chains[view["draw"] % len(post.chains)], view["draw"] * stored.shape[1] // 51]
        overlays["One draw"] = dict(enumerate(factor.rows(factor.band.convert(draw))))
    return overlays


def _charts(
    factor: Factor,
    shown: Sequence[Component],
    overlays: dict[str, dict[int, Array]],
    outer: Range | None,
    centred: bool,
) -> dict[str, Figure]:
    post, data, figures = factor.post, factor.post.data, {}
    _, label, series = components.sample_axis(data)
    for part in shown:
        k = part.index
        mean = factor.rows(factor.band.mean)[k]
        zero = mean if centred else 0
        inner, wide = factor.bounds(factor.band.range, k, zero), outer and factor.bounds(outer, k, zero)
        figures[f"c{k}"] = uncertainty.bands(
            k,
            text(part.name, 40) + ", surplus" * (k in post.surplus) + ", held" * (k < post.held),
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
            legend=part is shown[0],
            joined=factor.name == "bases" or series or len(mean) > 150,
        )
    return figures


def _galleries(
    factor: Factor, parts: Sequence[Component], overlays: dict[str, dict[int, Array]], outer: Range | None
) -> dict[str, Figure]:
    post, note = factor.post, "" if factor.post.converged else " (provisional)"
    shown = components.indices(parts)
    labels = [swatch(part.index, text(part.label, 24) + " surplus" * (part.index in post.surplus)) for part in parts]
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


def bands(visitor: Visitor, post: nmf.Posterior, name: str, by_share: bool) -> None:
    """The bands on the "bases" or the "weights", beside the draws of the entry last clicked."""
    factor, view = Factor(name, post), visitor.view
    with st.sidebar:
        parts = page_of(visitor, post.components(by_share), _TILES if factor.is_pictures else _PANELS)
        widgets.value(st.toggle, "Ambiguity band", widgets.slot(view, "ambiguity", True))
        widgets.value(st.toggle, "Point estimate (MAP)", widgets.slot(view, "point estimate", False))
        if not factor.is_pictures:
            widgets.value(st.toggle, "Subtract the mean", widgets.slot(view, "centred", False))
        widgets.number(st.slider, "Flip through draws (0: none)", widgets.slot(view, "draw", 0), 0, 50)
    shown, overlays = components.indices(parts), _overlays(visitor, factor, parts)
    outer = getattr(post.ambiguity(), name) if view["ambiguity"] else None
    figures = (
        _galleries(factor, parts, overlays, outer)
        if factor.is_pictures
        else _charts(factor, parts, overlays, outer, view["centred"])
    )
    left, right = st.container(key="wide_pair").columns([5, 2])
    with left:
        height = f"max({(165 if factor.is_pictures and len(shown) <= 4 else 230) * len(figures)}px, 100vh - 315px)"
        subject = post.solution, shown
        click = board.show(f"bands_{name}", figures, " / ".join(figures), height, clickable=True, subject=subject)
    key, own = f"entry of {name}", visitor.entry.view
    if click and (entry := _clicked(factor, shown, click)):
        own[key] = entry
    if key not in own or own[key][0] not in shown:
        k = next((k for k in shown if k >= post.held or name == "weights"), shown[0])
        own[key] = k, int(factor.rows(factor.band.mean)[k].argmax())
    k, index = own[key]
    with right:
        _closer_look(factor, parts[shown.index(k)], index, overlays.get("Truth", {}))


def _clicked(factor: Factor, shown: list[int], click: dict[str, Any]) -> tuple[int, int] | None:
    if not factor.is_pictures:
        return int(click["figure"][1:]), int(np.abs(factor.positions - click["x"]).argmin())
    indices = factor.pictures(np.arange(len(factor.positions))[None])[0]
    place = Layout.of((len(shown), *indices.shape), _ASPECT).locate(click["x"], click["y"])
    return place and (shown[place[0]], int(np.ravel(indices[place[1], place[2]])[0]))


def _closer_look(factor: Factor, part: Component, index: int, truth: dict[int, Array]) -> None:
    post, k = factor.post, part.index
    where = (naming.feature_place if factor.name == "bases" else naming.sample_place)(post.data, index)
    st.markdown(f"**{widgets.plain(f'{part.name} at {where}')}**  \nClick on the bands to look elsewhere.")
    sweeps = post.bases_sweeps if factor.name == "bases" else post.weights_sweeps
    figures = uncertainty.entry(factor.draws(k, index), sweeps, k, float(truth[k][index]) if k in truth else None)
    board.show(
        "entry",
        figures,
        " / ".join(figures),
        "max(480px, 100vh - 375px)",
        subject=(post.solution, factor.name, k, index),
    )
