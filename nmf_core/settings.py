"""Everything that can be chosen about a run, checked once."""

import difflib
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

import numpy as np

from nmf_core.dataset import as_matrix
from nmf_core.errors import InputError

MAX_RANK = 500
MAX_STEPS = 1_000_000

CHOICES = {
    "method": ("mu", "gibbs", "hals", "icm", "minvol"),
    "init": ("auto", "random", "nndsvd", "spa"),
    "loss": ("squared", "kl"),
    "moves": ("auto", "textbook"),
    "noise": ("single", "feature"),
    "use_known": ("hold", "start", "match"),
}
_WHOLE = {
    "rank": (1, MAX_RANK),
    "seed": (0, 2**63 - 1),
    "max_iter": (0, MAX_STEPS),
    "chains": (1, 16),
    "warmup": (0, MAX_STEPS),
}
_REAL = {
    "tol": (0, 1),
    "floor": (0, 1e-3),
    "bases_sparsity": (0, 1),
    "weights_sparsity": (0, 1),
    "volume": (0, 100),
    "prior_strength": (1e-6, 1e6),
    "noise_shape": (1e-3, 1e12),
    "noise_scale": (1e-300, 1e300),
}
_OPTIONAL = ("max_iter", "warmup", "noise_scale")


@dataclass(frozen=True, eq=False)
class Settings:
    """The options of :func:`nmf_core.fit`. docs/api.md describes each."""

    rank: int
    method: str = "mu"
    seed: int = 0
    init: Any = "auto"
    max_iter: int | None = None
    tol: float = 1e-6
    loss: str = "squared"
    floor: float = 1e-12
    bases_sparsity: float = 0.0
    weights_sparsity: float = 0.0
    volume: float = 1.0
    known: Any = None
    known_names: tuple[str, ...] = ()  # taken from a Dataset
    use_known: str = "hold"
    chains: int = 4
    moves: str = "auto"
    noise: str = "single"
    warmup: int | None = None
    prior_strength: float = 1.0
    bases_rate: Any = None
    weights_rate: Any = None
    noise_shape: float = 1.0
    noise_scale: float | None = None

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            value = getattr(self, name)
            if name == "init" and isinstance(value, tuple | list) and len(value) == 2:
                self._set(name, tuple(_non_negative(part, "A starting factor") for part in value))
            elif not isinstance(value, str) or value not in choices:
                given = ", or a pair (weights, bases)" if name == "init" else ""
                raise InputError(f"{name} must be one of {', '.join(choices)}{given}; got {value!r:.60}.")
        for name, (low, high) in (_WHOLE | _REAL).items():
            value, whole = getattr(self, name), name in _WHOLE
            if value is None and name in _OPTIONAL:
                continue
            is_number: bool = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
            if not (is_number and low <= value <= high):
                kind = "a whole number" if whole else "a number"
                raise InputError(f"{name} must be {kind} from {low:,} to {high:,}; got {value!r:.60}.")
            self._set(name, int(value) if whole else float(value))
        for name in ("bases_rate", "weights_rate"):
            if (value := getattr(self, name)) is not None:
                self._set(name, _non_negative(np.atleast_2d(value), name))
                if not getattr(self, name).all():
                    raise InputError(f"{name} must be above zero. Use a small rate for a weak prior.")
        self._check_combination()

    def _set(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)

    def _check_combination(self) -> None:
        if self.loss == "kl" and self.method != "mu":
            raise InputError('The Kullback–Leibler loss needs method="mu".')
        if self.noise == "feature" and self.method != "gibbs":
            raise InputError('One σ² for each feature needs method="gibbs".')
        if self.method == "gibbs" and (self.bases_sparsity or self.weights_sparsity):
            raise InputError("Gibbs takes its sparsity from its priors. Use prior_strength, or another method.")

    @classmethod
    def of(cls, **options: Any) -> "Settings":
        names = [field.name for field in fields(cls)]
        for name in options.keys() - names:
            close = difflib.get_close_matches(name, names, n=1)
            raise InputError(f"There is no option {name!r}. Use {' '.join(close) or 'one of ' + ', '.join(names)}.")
        return cls(**options)

    def chosen(self) -> dict[str, Any]:
        """The options that differ from their defaults: enough to make these settings again."""
        values = ((field.name, getattr(self, field.name), field.default) for field in fields(self))
        return {name: v for name, v, default in values if isinstance(v, np.ndarray) or v != default}


def _non_negative(values: Any, what: str) -> Any:
    matrix = as_matrix(values, what).copy()
    if not (np.isfinite(matrix).all() and (matrix >= 0).all()):
        raise InputError(f"{what} must be finite and non-negative.")
    return matrix
