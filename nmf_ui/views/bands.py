"""The bands on the bases, the weights or the amounts, beside a closer look at one entry."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

import nmf_core as nmf
from nmf_core.analysis.bands import Range
from nmf_core.dataset import Array
from nmf_core.matching import unit
from nmf_core.naming import Component
from nmf_ui import board, widgets
from nmf_ui.charts import components, uncertainty
from nmf_ui.charts.figure import Figure, swatch, text
from nmf_ui.charts.mosaic import Layout, marked, mosaic
from nmf_ui.runtime.jobs import Job
from nmf_ui.state.bands import Bands, Factor
from nmf_ui.state.visitor import Visitor
from nmf_ui.views import results

_PANELS, _TILES, _ASPECT = 4, 12, 3.2  # components at a time as charts and as pictures, and a gallery's shape
_NOUNS = {"bases": "Basis", "weights": "Weight", "amounts": "Amount"}
_MOST_BARS = 150  # separate samples, beyond which they are joined as a series is
Overlays = dict[str, dict[int, Array]]


def job_for(visitor: Visitor, run: nmf.Run, level: float, solution: int = 0) -> Job:
    """The one job that works out the bands, which the Bases and Uncertainty pages share."""
    return visitor.summary("bands", (level, solution), partial(Bands.of, visitor.player, run, level, solution))


def worked_out(visitor: Visitor, run: nmf.Run, level: float, solution: int) -> Bands:
    """The bands, once they are ready. Until then, shows their progress and ends the page."""
    job = job_for(visitor, run, level, solution)
    if not board.await_job("summarising", job, "Exploring the solutions that fit equally well…"):
        st.stop()
    if job.result is None:
        widgets.button("Work out the bands", partial(visitor.discard_summary, "bands"), type="primary")
        st.stop()
    return job.result


def on_show(visitor: Visitor, factor: Factor, by_share: bool) -> Sequence[Component]:
    """The components to draw, with the controls that choose them."""
    run, stability = factor.bands.run, factor.bands.outer.stability
    parts = run.components(factor.bands.solution, by_share)
    parts = [part for part in parts if factor.name != "amounts" or run.amount_units[part.index]]
    hint = "How closely fits from other starts find the same basis: 1 is exactly."
    steady = widgets.slot(visitor.view, "by stability", False)
    if stability is not None and widgets.value(st.toggle, "Most stable first", steady, help=hint):
        parts.sort(key=lambda part: -stability[part.index])
    return results.page_of(visitor, parts, _TILES if factor.is_pictures else _PANELS + (len(parts) == _PANELS + 1))


def _overlays(visitor: Visitor, factor: Factor, shown: Sequence[Component]) -> Overlays:
    """What the sidebar asks to have drawn with the bands: for each name, a row for each component."""
    run, post, view, overlays = factor.bands.run, factor.bands.post, visitor.view, Overlays()
    paired, is_truth = {part.index: part.reference for part in shown if part.reference}, run.settings.known is None
    if factor.name == "bases":
        overlays["Truth" if is_truth else "Known spectrum"] = {
            k: unit(own.basis) for k, own in paired.items() if own.angle
        }
    elif factor.name == "amounts":
        known = run.model.knowledge.amounts
        return {} if known is None else {"Known": dict(enumerate(known.T))}
    elif is_truth and run.data.truth:
        overlays["Truth"] = {k: run.data.truth.weights[:, own.index] for k, own in paired.items()}
    if post is None:
        return overlays
    with st.sidebar:
        widgets.value(st.toggle, "Most probable fit", widgets.slot(view, "point estimate", False))
        widgets.number(st.slider, "Flip through draws (0: none)", widgets.slot(view, "draw", 0), 0, 50)
    if view["point estimate"]:
        job = visitor.summary("map", post.solution, lambda job: post.mode(job.report))
        if board.await_job("map", job, "Finding the most probable fit…") and job.cancelled.is_set():
            visitor.discard_summary("map")
            view["point estimate"] = False
            st.rerun()
        if job.result:
            overlays["Most probable fit"] = dict(enumerate(factor.rows(job.result[factor.name == "bases"])))
    if view["draw"]:
        stored = factor.posterior.stored
        draw = stored[post.chains[view["draw"] % len(post.chains)], view["draw"] * stored.shape[1] // 51]
        overlays["One draw"] = dict(enumerate(factor.rows(factor.posterior.convert(draw))))
    return overlays


def _title(factor: Factor, part: Component, is_tile: bool) -> str:
    outer, k = factor.bands.outer, part.index
    grade, name = outer.findings[k].grade, text(part.label, 24) if is_tile else text(part.name, 40)
    details = [grade] if grade in ("held", "dead") and factor.name == "bases" else []
    details += [str(factor.bands.run.amount_units[k])] if factor.name == "amounts" and not is_tile else []
    details += [] if outer.stability is None else [f"{'' if is_tile else 'stability '}{outer.stability[k]:.2f}"]
    return swatch(k, " · ".join([name, *details]))


def _charts(factor: Factor, shown: Sequence[Component], overlays: Overlays, view: dict[str, Any]) -> dict[str, Figure]:
    bands, data, figures = factor.bands, factor.data, {}
    is_series = components.sample_axis(data).is_series
    is_series = is_series or bands.run.settings.unimodal or bands.run.settings.groups is not None
    for part in shown:
        k, estimate = part.index, factor.estimate[part.index]
        zero = estimate if view["centred"] else 0
        outer, inner = (
            own and Range(own.lower[k] - zero, own.upper[k] - zero)
            for own in (factor.outer if view["ambiguity"] or not factor.credible else None, factor.credible)
        )
        figures[f"c{k}"] = uncertainty.bands(
            k,
            _title(factor, part, is_tile=False),
            x=factor.positions,
            axes=(
                components.feature_axis(data) if factor.name == "bases" else components.sample_axis(data).axis,
                "Value − estimate" if view["centred"] else _NOUNS[factor.name],
            ),
            estimate=estimate - zero,
            credible=inner,
            outer=outer,
            overlays={name: rows[k] - zero for name, rows in overlays.items() if k in rows},
            level=bands.outer.level,
            provisional=bool(bands.post and not bands.post.converged),
            is_lower_limit=not bands.outer.is_complete,
            legend=part is shown[0],
            joined=not components.has_bars(data) if factor.name == "bases" else is_series or len(estimate) > _MOST_BARS,
        )
        if part is not shown[-1]:  # they share one axis
            figures[f"c{k}"]["layout"]["xaxis"]["title"]["text"] = ""
            figures[f"c{k}"]["layout"]["margin"]["b"] = 22
        if factor.name != "bases":
            figures[f"c{k}"] = components.with_runs(figures[f"c{k}"], factor.positions, *bands.run.runs)
    return figures


def _galleries(
    factor: Factor, parts: Sequence[Component], overlays: Overlays, view: dict[str, Any]
) -> dict[str, Figure]:
    post, shown = factor.bands.post, components.indices(parts)
    labels, note = (
        [_title(factor, part, is_tile=True) for part in parts],
        " (provisional)" * bool(post and not post.converged),
    )
    name = next((name for name in ("One draw", "Most probable fit") if name in overlays), None)
    first = np.array([overlays[name][k] for k in shown]) if name else factor.estimate[shown]
    stability = "" if factor.bands.outer.stability is None else ", each with its stability"
    rows = {"mean": ((name or factor.name.title()) + stability + note, first)}
    if view["ambiguity"] or not factor.credible:
        limit = "" if factor.bands.outer.is_complete else " (a lower limit)"
        rows["range"] = f"Width of the range that fits equally well{limit}", factor.outer.width[shown]
    if factor.credible:
        rows["sd"] = f"Posterior standard deviation{note}", factor.rows(factor.posterior.sd)[shown]
    figures = {}
    for key, (title, values) in rows.items():
        palette, top = "grey" if (key, factor.name) == ("mean", "bases") else "heat", np.fmax(values, 0).max()
        figures[key] = mosaic(title, factor.pictures(values), labels, _ASPECT, palette, (0, top), " ", hover=True)
    return figures


def show(visitor: Visitor, factor: Factor, parts: Sequence[Component]) -> None:
    view, shown, key = visitor.view, components.indices(parts), f"entry of {factor.name}"
    with st.sidebar:
        with_outer, centred = widgets.slot(view, "ambiguity", True), widgets.slot(view, "centred", False)
        if factor.credible:
            widgets.value(st.toggle, "Ambiguity band", with_outer)
        if not factor.is_pictures:
            widgets.value(st.toggle, "Subtract the estimate", centred)
    overlays = _overlays(visitor, factor, parts)
    figures = (_galleries if factor.is_pictures else _charts)(factor, parts, overlays, view)
    subject, own = (factor.bands.solution, shown), visitor.entry.view
    if key not in own or own[key][0] not in shown:
        k = next((k for k in shown if k >= factor.bands.run.model.held or factor.name != "bases"), shown[0])
        own[key] = k, int(np.nan_to_num(factor.estimate[k]).argmax())
    if click := board.last_click(f"bands_{factor.name}", figures, subject):
        own[key] = _chosen(factor, shown, click, *own[key])
    k, index = own[key]
    if factor.is_pictures:
        layout = Layout.of((len(shown), *factor.pixels.shape), _ASPECT)
        figures = {
            name: marked(chart, layout, [shown.index(k)], *factor.pixel_of(index)) for name, chart in figures.items()
        }
    else:
        figures[f"c{k}"] = uncertainty.with_mark(figures[f"c{k}"], float(factor.positions[index]))
    left, right = st.container(key="wide_pair").columns([5, 2])
    with left:
        least, most = (140, 190) if not factor.is_pictures else (165, 260) if len(shown) <= 4 else (230, 260)  # pixels
        height = f"clamp({least * len(figures)}px, 100vh - 330px, {most * max(len(figures), 2)}px)"
        board.show(
            f"bands_{factor.name}", figures, " / ".join(figures), height, clickable="and by keys", subject=subject
        )
    with right:
        _closer_look(factor, parts[shown.index(k)], index, overlays.get("Truth", {}))


def _chosen(factor: Factor, shown: list[int], click: dict[str, Any], k: int, index: int) -> tuple[int, int]:
    """The entry after a click or a key, given the one before."""
    if "keys" in click:
        right, down, turn = click["keys"]
        k = shown[(shown.index(k) + turn) % len(shown)]
        return k, factor.stepped(index, right, down)
    if not factor.is_pictures:
        return int(click["figure"][1:]), int(np.abs(factor.positions - click["x"]).argmin())
    place = Layout.of((len(shown), *factor.pixels.shape), _ASPECT).locate(click["x"], click["y"])
    return (shown[place[0]], int(factor.pixels[place[1], place[2], 0])) if place else (k, index)


def figures_of(value: float, lower: float, upper: float) -> tuple[str, str]:
    """A value and its range, to two digits of the range's width."""
    if np.isnan(value):
        return "unknown", ""
    digits = int(np.clip(2 + np.ceil(np.log10(max(upper, 1e-300) / max(upper - lower, 1e-7 * upper, 1e-300))), 3, 7))
    number, low, high = (f"{float(f'{own:.{digits}g}'):,.7g}" for own in (value, lower, upper))
    return number, f"{low} to {high}" if low != high else ""


def _closer_look(factor: Factor, part: Component, index: int, truth: dict[int, Array]) -> None:
    post, k = factor.bands.post, part.index
    entries = factor.pixels[factor.pixel_of(index)].tolist() if factor.is_pictures else [index]
    lines = [f"**{widgets.plain(f'{part.name} at {factor.place(index)}')}**"]
    for entry, name in zip(
        entries, ["Red", "Green", "Blue"] if len(entries) == 3 else [_NOUNS[factor.name]], strict=True
    ):
        value, (outer, inner) = factor.estimate[k, entry], (factor.outer, factor.credible)
        number, span = figures_of(value, outer.lower[k, entry], outer.upper[k, entry])
        credible = f"; credible: {figures_of(value, inner.lower[k, entry], inner.upper[k, entry])[1]}" if inner else ""
        lines.append(f"{name} **{number}**" + f" (fits equally well: {span}{credible})" * bool(span))
    st.markdown("  \n".join(lines))
    st.caption("Click elsewhere, or use the arrow keys on a chart. Page Up and Page Down change the component.")
    if post and factor.credible:
        sweeps = post.bases_sweeps if factor.name == "bases" else post.weights_sweeps
        draws = [factor.draws(k, entry) for entry in entries]
        figures = uncertainty.entry(draws, sweeps, k, float(truth[k][index]) if k in truth else None)
        subject = post.solution, factor.name, k, index
        board.show("entry", figures, " / ".join(figures), "max(440px, 100vh - 450px)", subject=subject)
