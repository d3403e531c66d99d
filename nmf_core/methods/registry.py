"""Every method and every option, each declared once."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from nmf_core.errors import InputError
from nmf_core.model.options import KNOWLEDGE, LIKELIHOOD
from nmf_core.options import MAX_RANK, MAX_STEPS, Option, non_negative

#: Ends the remark of a rule whose equations use these two letters.
PRODUCTS = r"With $C = HH^\top$ and $D = VH^\top$, and likewise for $H$."


@dataclass(frozen=True)
class Rule:
    """How a method steps under one likelihood: a sentence, LaTeX equations and a remark, and the lesson on it."""

    about: str
    equations: tuple[str, ...]
    remark: str
    lesson: str = "kkt"


@dataclass(frozen=True, eq=False)
class Method:
    """
    Attributes:
        use: what it is good for, to follow its title in a sentence.
        place: where it comes in lists.
        solver: its subclass of ``Solver``.
        options: those it takes besides the ones that every method takes.
        rules: by loss, "squared" and, if it fits counts, "kl".
    """

    name: str
    title: str
    use: str
    place: int
    solver: Any
    options: tuple[Option, ...]
    rules: Mapping[str, Rule]

    @property
    def samples(self) -> bool:
        """Whether it draws from the posterior, as opposed to lowering a cost."""
        return bool(self.solver.samples)

    def takes(self, name: str) -> bool:
        return any(option.name == name for option in (*_common(), *self.options))


@cache
def methods() -> dict[str, Method]:
    """Found on first use, since each method's file imports this one."""
    folder = Path(__file__).parent
    paths = sorted([*folder.glob("[!_]*.py"), *folder.glob("*/method.py")])
    modules = [
        import_module(".".join([__package__, *path.relative_to(folder).with_suffix("").parts])) for path in paths
    ]
    found = sorted((module.METHOD for module in modules if hasattr(module, "METHOD")), key=lambda method: method.place)
    return {method.name: method for method in found}


def _given_start(value: Any) -> Any:
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise InputError(
            f"init must be one of auto, random, nndsvd, spa, or a pair (weights, bases); got {value!r:.60}."
        )
    return tuple(non_negative(part, "A starting factor") for part in value)


@cache
def _common() -> tuple[Option, ...]:
    uses = " ".join(f"{method.title}: {method.use}." for method in methods().values())
    titles = {name: method.title for name, method in methods().items()}
    return (
        Option("method", "Method", "mu", uses, choices=titles, panel="main", sweep=True),
        Option(
            "rank",
            "Rank",
            3,
            "How many components to find; the Rank page helps you choose.",
            limits=(1, MAX_RANK),
            panel="main",
            sweep=True,
        ),
        Option(
            "seed",
            "Seed",
            0,
            "Another seed gives another random start, and the same seed the same result.",
            limits=(0, 2**63 - 1),
            panel="main",
            span=(0, 10**9),
            sweep=True,
        ),
        Option(
            "init",
            "Start",
            "auto",
            "Where the factors begin. Minimum volume usually starts from the purest samples, and the others at random.",
            choices={
                "auto": "The method's usual one",
                "random": "Random",
                "nndsvd": "Main patterns (NNDSVD)",
                "spa": "Purest samples (SPA)",
            },
            convert=_given_start,
            panel="more",
            sweep=True,
        ),
        Option(
            "max_iter",
            "Most steps",
            None,
            "The run ends here if it has not converged; leave it empty for a limit that suits the data.",
            limits=(0, MAX_STEPS),
            panel="main",
            span=(1, MAX_STEPS),
            sweep=(10, 30, 100, 300, 1000),
        ),
        *LIKELIHOOD,
        Option(
            "tol",
            "Stop early",
            1e-6,
            "Whether the run ends once it has converged, or takes all its steps.",
            limits=(0.0, 1.0),
            panel="more",
            offered={1e-6: "When converged", 1e-9: "When tightly converged", 0.0: "Never"},
        ),
        *KNOWLEDGE,
    )


@cache
def options() -> dict[str, Option]:
    own = (option for method in methods().values() for option in method.options)
    return {option.name: option for option in (*_common(), *own)}
