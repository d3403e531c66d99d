"""One file a method. :class:`base.Solver` says what each must provide."""

from importlib import import_module

from nmf_core.settings import Settings
from nmf_core.solvers.base import Solver


def solver_class(settings: Settings) -> type[Solver]:
    """Import the method's module now: it brings in numba, which is slow to load."""
    name = "kl" if settings.loss == "kl" else settings.method
    return import_module(f"{__name__}.{name}").SOLVER
