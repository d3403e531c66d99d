"""The names and the order of components. Every chart and every exported file takes them here."""

from dataclasses import dataclass

import numpy as np

from nmf_core.dataset import Array, Dataset
from nmf_core.matching import match, unit
from nmf_core.methods.settings import Settings

_SAME, _CLEARLY = 25, 0.7  # A refitted basis keeps its name within so many degrees, and this share of any rival's.


@dataclass(frozen=True, eq=False)
class Reference:
    """A known spectrum, or a true basis of generated data, that a component is ``angle`` degrees from."""

    index: int
    name: str
    basis: Array
    angle: float


@dataclass(frozen=True, eq=False)
class Component:
    """Row ``index`` of the bases. People count components from 1."""

    index: int
    nickname: str = ""
    reference: Reference | None = None

    @property
    def label(self) -> str:
        """Such as "2 (lactose)", where there is little room."""
        return f"{self.index + 1} ({self.nickname})" if self.nickname else str(self.index + 1)

    @property
    def name(self) -> str:
        return f"Component {self.label}"


def components(
    data: Dataset, settings: Settings, bases: Array, weights: Array | None = None, by_share: bool = False
) -> list[Component]:
    """Name ``bases`` (rank, features) after the known spectra that they are paired with.

    A held spectrum is its own component. Others are paired by their shape now, since a fit can move a
    component from the spectrum that it started at to another.

    Args:
        weights: (samples, rank); needed only for ``by_share``, which puts the largest component first.
    """
    paired = _references(data, settings, bases)
    order = np.argsort(-shares(weights, bases), kind="stable") if by_share and weights is not None else None
    return [
        Component(k, _nickname(settings, k, paired.get(k)), paired.get(k))
        for k in (range(len(bases)) if order is None else order.tolist())
    ]


def names_like(bases: Array, earlier: Array, names: tuple[str, ...]) -> tuple[str, ...]:
    """For each of ``bases``, the name of the ``earlier`` one that it plainly is, or an empty one."""
    if bases.shape[1] != earlier.shape[1]:
        return ()
    found = [""] * len(bases)
    angles = np.degrees(np.arccos((unit(earlier) @ unit(bases).T).clip(-1, 1)))
    for own, k, angle in zip(*match(bases, earlier), strict=True):
        rival = np.r_[np.delete(angles[own], k), np.delete(angles[:, k], own)].min(initial=90)
        found[k] = names[own] if own < len(names) and angle < min(_SAME, _CLEARLY * rival) else ""
    return tuple(found) if any(found) else ()


def used_references(settings: Settings) -> tuple[int, ...]:
    """The known spectra that the fit holds or starts from, in the order of their components."""
    if settings.known is None or settings.use_known == "match":
        return ()
    return tuple(range(len(settings.known))) if settings.use_only is None else settings.use_only


def reference_names(settings: Settings) -> tuple[str, ...]:
    return settings.known_names or tuple(f"known spectrum {i + 1}" for i in range(len(settings.known)))


def _nickname(settings: Settings, k: int, reference: Reference | None) -> str:
    if k < len(settings.names) and settings.names[k]:
        return settings.names[k]
    of_amounts = settings.amount_names[k] if k < len(settings.amount_names) else ""
    if reference is None or not settings.known_names:
        return of_amounts
    return reference.name if reference.index in used_references(settings) else of_amounts or f"like {reference.name}"


def _references(data: Dataset, settings: Settings, bases: Array) -> dict[int, Reference]:
    """By component index. The truth of generated data stands in where no spectra are known."""
    if settings.known is not None:
        rows, names = settings.known, reference_names(settings)
    elif data.truth and data.truth.bases.shape[1:] == bases.shape[1:] and np.isfinite(data.truth.bases).all():
        rows, names = data.truth.bases, ("the truth",) * len(data.truth.bases)
    else:
        return {}
    held = used_references(settings) if settings.use_known == "hold" else ()
    paired = {k: Reference(i, names[i], rows[i], 0.0) for k, i in enumerate(held)}
    if others := [i for i in range(len(rows)) if i not in held]:
        for place, k, angle in zip(
            *(column.tolist() for column in match(bases[len(held) :], rows[others])), strict=True
        ):
            paired[len(held) + k] = Reference(others[place], names[others[place]], rows[others[place]], angle)
    return paired


def shares(weights: Array, bases: Array) -> Array:
    """Each component's part of the model's total signal. They sum to one."""
    signal = weights.sum(axis=0) * bases.sum(axis=1)
    return signal / (signal.sum() or 1)
