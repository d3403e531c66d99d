"""The two charts and the line of text that show what is in focus."""

import numpy as np

from nmf_core import locating
from nmf_core.analysis.bands import Range
from nmf_core.analysis.inspection import highest, peaks
from nmf_core.dataset import Array
from nmf_core.matching import unit
from nmf_ui.charts import components, uncertainty
from nmf_ui.charts.figure import INK, Figure, axis, line, swatch, text
from nmf_ui.charts.mosaic import mosaic
from nmf_ui.inspector import choosers, maps
from nmf_ui.inspector.focus import Focus, Pane, Subject, stepping
from nmf_ui.state.labels import counted

_MOST_USERS, _MOST_PARTS = 9, 9
_LABEL = 0.14, 0.14  # the share of a small chart's width and height that a peak's label takes
_ASPECT, _WIDE = 0.8, 2.0  # width over height: of the charts for pictures, and of the others


def panes(subject: Subject, focus: Focus) -> dict[str, Pane]:
    if focus.on == "sample":
        whole, detail = (_sample_as_picture if subject.data.image_shape else _sample_as_curve)(subject, focus.sample)
        return {"focus": whole, "detail": detail}
    k, noun = focus.basis, "pixels" if subject.data.map_shape else "samples"
    users = highest(subject.values[:, k], _MOST_USERS)
    title, large = (
        f"The {noun} that use it most",
        _picture if subject.data.image_shape else _swatch if subject.data.is_colours else _curve,
    )
    detail = choosers.samples(subject, title, users, subject.values[:, k], subject.noun, _ASPECT, subject.ink(k))
    return {"focus": Pane(large(subject, k)), "detail": detail}


def status(subject: Subject, focus: Focus) -> str:
    data = subject.data
    if focus.region:
        (top, bottom), (left, right) = focus.region
        size = counted((bottom - top + 1) * (right - left + 1), "pixel")
        return f"Rows {top} to {bottom} and columns {left} to {right}: {size}."
    if focus.on == "basis":
        found = data.positions[peaks(subject.bases[focus.basis])] if _has_peaks(subject) else np.zeros(0)
        places = (
            f" Peaks at {', '.join(f'{x:.5g}' for x in found)} {data.axis_unit}".rstrip() + "." if len(found) else ""
        )
        return f"{subject.parts[focus.basis].name} carries {subject.shares[focus.basis]:.0%} of the signal.{places}"
    seen = subject.seen(focus.sample)
    pixel = " at row {}, column {}".format(*subject.pixel_of(focus.sample)) if data.map_shape else ""
    name = ("The pixel" if pixel and not data.sample_names else data.sample_name(focus.sample)) + pixel
    if not (size := np.nansum(seen**2)):
        return f"{name} is blank or excluded."
    misfit = np.nansum((seen - subject.weights[focus.sample] @ subject.bases) ** 2)
    return f"{name} is fitted with a relative error of {np.sqrt(misfit / size):.1%}."


def _has_peaks(subject: Subject) -> bool:
    return not (subject.data.image_shape or subject.data.feature_names)


def _picture(subject: Subject, k: int) -> Figure:
    tiles = {"The basis": subject.bases[k]}
    if reference := choosers.compared_with(subject.parts[k]):
        tiles[f"{text(reference.name, 16)}, {reference.angle:.1f}° off"] = unit(reference.basis)
    if subject.ambiguity:
        band, level = subject.ambiguity.bases, subject.ambiguity.level
        excess = float(band.upper[k].max() / subject.bases[k].max())
        high = (
            {f"High end, dimmed {excess:.1f}×": band.upper[k] / excess} if excess > 1.1 else {"High end": band.upper[k]}
        )
        tiles |= {f"Band's low end ({level:.0%})": band.lower[k]} | high
    pictures = components.as_images(subject.data, np.array(list(tiles.values())))
    limits = 0, float(subject.bases[k].max())
    title = swatch(subject.ink(k), text(subject.parts[k].name))
    return mosaic(title, pictures, list(tiles), _ASPECT, subject.palette, limits)


def _swatch(subject: Subject, k: int) -> Figure:
    alone, shade = maps.alone(subject, k), subject.shades[k]
    tiles, title = (
        np.array([np.broadcast_to(shade, alone.shape), alone]),
        swatch(subject.ink(k), text(subject.parts[k].name)),
    )
    return mosaic(title, tiles, ["Its colour", "Alone"], _WIDE, limits=(0, 1))


def _curve(subject: Subject, k: int) -> Figure:
    data, basis, part = subject.data, subject.bases[k], subject.parts[k]
    found = subject.ambiguity
    outer = Range(found.bases.lower[k], found.bases.upper[k]) if found else None
    known = {"Known spectrum": unit(reference.basis)} if (reference := choosers.compared_with(part)) else {}
    chart = uncertainty.bands(
        k,
        swatch(subject.ink(k), text(part.name)) + (f", with its {found.level:.0%} band" if found else ""),
        data.positions,
        (components.feature_axis(data), "Basis"),
        basis,
        credible=None,
        outer=outer,
        overlays=known,
        level=0,
        legend=False,
        joined=not components.has_bars(data),
    )
    if _has_peaks(subject):
        at = _apart(peaks(basis), basis)
        labels = {"type": "scatter", "mode": "text", "x": data.positions[at], "y": basis[at], "hoverinfo": "skip"}
        words = [f"{x:.5g}" for x in data.positions[at]]
        chart["data"].append(labels | {"text": words, "textposition": "top center", "cliponaxis": False})
    chart["layout"]["uirevision"] += str(k)
    return chart


def _apart(found: Array, basis: Array) -> Array:
    """The peaks whose labels have room beside those of higher ones, even on a phone."""
    kept: list[int] = []
    for peak in found[np.argsort(-basis[found])]:
        is_near = (np.abs(peak - np.array(kept)) < _LABEL[0] * len(basis)) & (
            basis[kept] - basis[peak] < _LABEL[1] * basis.max()
        )
        kept += [] if is_near.any() else [peak]
    return found[np.isin(found, kept)]


def _largest_parts(subject: Subject, sample: int) -> tuple[list[int], Array]:
    """The components that add most to the sample, and what each adds."""
    order = highest(subject.weights[sample] * subject.bases.sum(axis=1), _MOST_PARTS)
    return order.tolist(), subject.weights[sample, order, None] * subject.bases[order]


def _sample_as_picture(subject: Subject, sample: int) -> tuple[Pane, Pane]:
    data, seen, fitted = subject.data, subject.seen(sample), subject.weights[sample] @ subject.bases
    top = max(np.fmax(seen, 0).max(), fitted.max())
    tiles = components.as_images(data, np.array([seen, fitted, seen - fitted + top / 2]))
    labels = ["The sample", "Reconstruction", "Residual (grey is 0)"]
    whole = Pane(mosaic(text(data.sample_name(sample)), tiles, labels, _ASPECT, limits=(0, top)))
    order, parts = _largest_parts(subject, sample)
    if not order:
        return whole, Pane(mosaic("All its weights are zero", tiles[1:2], [], _ASPECT))
    labels = components.labels([subject.parts[k] for k in order])
    style = {"palette": subject.palette, "limits": (0, parts.max())}
    title = "Its largest components (weight × basis)"
    return whole, choosers.gallery(title, "basis", order, components.as_images(data, parts), labels, _ASPECT, **style)


def _sample_as_curve(subject: Subject, sample: int) -> tuple[Pane, Pane]:
    data, seen, fitted = subject.data, subject.seen(sample), subject.weights[sample] @ subject.bases
    (order, parts), x = _largest_parts(subject, sample), data.positions
    layers = [(subject.ink(k), text(subject.parts[k].label, 20), part) for k, part in zip(order, parts, strict=True)]
    if np.count_nonzero(subject.weights[sample]) > len(order):
        layers.append((INK, "Others", fitted - parts.sum(axis=0)))
    name = "The pixel" if data.map_shape else locating.sample_place(data, sample)
    whole = components.built_up(data, f"{text(name, 30)}, built up from the components", seen, layers)
    rest = components.over_features(data, "Residual", [line(x, seen - fitted, INK, width=1.2)], axis("Sample − model"))

    def click(focus: Focus, at: float, height: float) -> Focus:
        layer = int(np.searchsorted(np.cumsum(parts[:, np.abs(x - at).argmin()]), height))
        return focus.at("basis", order[layer]) if layer < len(order) else focus

    return Pane(whole, click, stepping("basis", order)), Pane(rest)
