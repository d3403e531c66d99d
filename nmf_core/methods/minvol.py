"""Minimum-volume NMF: of the bases that fit, the tightest around the data.

    ‖V − WH‖² + λ log det(I + WᵀW/δ),        each column of W summing to one

Leplat, Ang & Gillis (2019), "Minimum-volume rank-deficient nonnegative matrix factorizations", ICASSP 2019.
"""

from nmf_core.methods.descent.volume import Tightening
from nmf_core.methods.registry import Method, Rule
from nmf_core.model.options import CONSTRAINTS, SPARSITY
from nmf_core.options import Option


class MinimumVolume(Tightening):
    default_start = "spa"
    passes = 2
    settling = 20
    leeway = 1.0  # none: under so strong a penalty, a drift of scale that has begun cannot be stopped

    @property
    def volume(self) -> float:
        return float(self.settings.volume)


_ABOUT = "Of the cones that hold the data, prefers the narrowest."
_VOLUME = r"\lambda \log\det(I + W^\top W / \delta)"

METHOD = Method(
    name="minvol",
    title="Minimum volume",
    use="seeks pure spectra",
    place=5,
    solver=MinimumVolume,
    options=(
        Option(
            "volume",
            "Volume penalty",
            1.0,
            "Larger values draw the bases more tightly around the samples.",
            limits=(0.0, 100.0),
            panel="more",
            offered=(0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0),
            sweep=True,
        ),
        *CONSTRAINTS,
        *SPARSITY,
    ),
    rules={
        "squared": Rule(
            _ABOUT,
            (rf"\min\ \lVert V - WH \rVert^2 + {_VOLUME}",),
            r"Each basis sums to one. The steps are those of the fastest fit (HALS), "
            r"with $C + \lambda (W^\top W + \delta I)^{-1}$ in place of $C = HH^\top$.",
            "geometry",
        ),
        "kl": Rule(
            _ABOUT,
            (rf"\min\ 2 \sum \big(WH - V \log WH\big) + {_VOLUME}",),
            "Each basis sums to one. The steps are those of the fastest fit (HALS) for counts.",
            "geometry",
        ),
    },
)
