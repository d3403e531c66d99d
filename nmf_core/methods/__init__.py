"""One file a method. :class:`base.Solver` says what each must provide."""

from importlib import import_module

from nmf_core.methods.base import Solver
from nmf_core.settings import Settings


def solver_class(settings: Settings) -> type[Solver]:
    """Import the method's module now: it brings in numba, which is slow to load."""
    name = (
        "descent.dense_counts"
        if settings.loss == "kl"
        else {"gibbs": "gibbs.method"}.get(settings.method, settings.method)
    )
    return import_module(f"{__name__}.{name}").SOLVER
