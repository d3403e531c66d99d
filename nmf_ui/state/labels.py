"""An experiment in words. Every label that names one is made here, from the set-up that the result carries."""

from collections.abc import Sequence

from nmf_core.naming import Component
from nmf_core.references import value_steps
from nmf_core.words import listing
from nmf_ui.controls import METHODS, SETTINGS, in_words
from nmf_ui.state import amounts, overrides
from nmf_ui.state.experiment import Step
from nmf_ui.state.setup import Setup
from nmf_ui.state.sources import BuiltIn, Upload

STEPS = {
    "crop": "Crop to a range",
    "exclude": "Exclude a range",
    "remove_baseline": "Remove a baseline",
    "bin_channels": "Bin channels",
    "absorbance": "Transmittance to absorbance",
    "optical_density": "Optical density (for stains)",
    "resize": "Resize",
    "normalise": "Normalise each sample",
    "drop_samples": "Drop samples",
    "mask_region": "Exclude a region",
}
NOT_USED = "–"
_USES = {"hold": "held fixed", "start": "as the start", "match": "for comparison"}


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def step_name(step: Step, dropped: Sequence[str] = ()) -> str:
    """Such as "crop to a range (400 to 1200)". Dropped samples are named, where their names are still known."""
    if step["step"] == "mask_region":
        return "exclude a region (rows {} to {}, columns {} to {})".format(*step["rows"], *step["columns"])
    details = [
        (listing(dropped, 12) or f"{len(value)} of them") if name == "indices" else in_words(value)
        for name, value in step.items()
        if name not in ("step", "percent", "white")
    ]
    return STEPS[step["step"]].lower() + (f" ({' to '.join(details)})" if details else "")


def preparation(setup: Setup) -> list[str]:
    prepared = setup.prepared
    return [*map(step_name, prepared.raw.preparation), *map(step_name, prepared.steps, prepared.dropped, strict=False)]


def known_spectra(setup: Setup) -> str:
    """Such as "3 known spectra held fixed"; empty if none are in use."""
    if setup.known is None:
        return ""
    nouns = ("known basis", "known bases") if setup.data.image_shape else ("known spectrum", "known spectra")
    count, use = len(setup.known.matrix), setup.experiment["use_known"]
    some = ", the best matches" if use != "match" and count > setup.experiment["rank"] else ""
    return f"{counted(count, *nouns)}{some} {_USES[use]}"


def known_amounts(setup: Setup) -> str:
    """Such as "12 given amounts (component 2)"; empty if none are in use."""
    used, kept = amounts.in_use(setup.experiment.amounts), set(setup.prepared.kept.tolist())
    cells = {(row, k) for k, column in used for row, _ in column.cells if row in kept}
    numbers = listing([str(k + 1) for k in sorted({k for _, k in cells})])
    return f"{counted(len(cells), 'given amount')} (component{'s' * (' ' in numbers)} {numbers})" if cells else ""


def runs(setup: Setup) -> str:
    chosen = setup.experiment.runs
    if isinstance(chosen, tuple):
        return f"runs of {listing(list(map(str, chosen)))} sample{'s' * (chosen != (1,))}"
    return f"runs by {chosen}" if chosen else ""


def components(setup: Setup) -> dict[int, str]:
    """Their names before there is a fit."""
    names = {k: column.title for k, column in amounts.in_use(setup.experiment.amounts)}
    if setup.known and setup.known.sample_names:
        names |= dict(enumerate(setup.spectra_used.values()))
    parts = [Component(k, names.get(k, "")) for k in range(setup.experiment["rank"])]
    return {part.index: part.label if part.nickname else part.name for part in parts}


def steps_for_known(setup: Setup) -> list[str]:
    """The steps that change values, of those that the known spectra have yet to take."""
    references = setup.experiment.references
    return list(map(step_name, value_steps(setup.data, references.steps_taken))) if references else []


def title(setup: Setup) -> str:
    """One line: the data, the method, the rank, and whatever else differs from the defaults."""
    experiment, steps = setup.experiment, len(setup.data.preparation)
    changed = [
        _lowered(control.label) + ("" if control.is_switch else f": {_lowered(control.describe(experiment[name]))}")
        for name, control in SETTINGS.items()
        if name in experiment.active_settings.keys() - {"method", "rank", "use_known"}
        and experiment[name] != control.default
    ]
    parts = [
        setup.data.name,
        counted(steps, "preparation step") if steps else "",
        METHODS[experiment["method"]],
        f"rank {experiment['rank']}",
        known_spectra(setup),
        known_amounts(setup),
        runs(setup),
        *changed,
        from_python(setup),
        f"run longer, to {experiment.longer.limit:,} steps" if experiment.longer else "",
    ]
    return " · ".join(filter(None, parts))


def _lowered(words: str) -> str:
    return words[0].lower() + words[1:] if words[1:2].islower() and "–" not in words else words


def from_python(setup: Setup) -> str:
    return ", ".join(f"{name}: {in_words(value)}" for name, value in setup.experiment.from_python.items())


def details(setup: Setup) -> dict[str, str]:
    """Each part of the experiment, for a table that sets several side by side."""
    experiment, source, known = setup.experiment, setup.experiment.source, setup.known
    options = (
        ", ".join(f"{name} {value}" for name, value in source.options.items()) if isinstance(source, BuiltIn) else ""
    )
    options = f"({overrides.described(source.options)})" if isinstance(source, Upload) and source.options else options
    names = f" ({listing(known.sample_names)})" if known and known.sample_names else ""
    as_given = known and experiment.references and not experiment.references.prepared and steps_for_known(setup)
    parts = {
        "Data": f"{setup.data.name} {options}".strip(),
        "Preparation": "; ".join(preparation(setup)) or "none",
        "Known spectra": known_spectra(setup) + names + (", not prepared" if as_given else "") or "none",
        "Known amounts": known_amounts(setup) or "none",
        "Runs": runs(setup) or "none",
        "Set in Python": from_python(setup) or "none",
    }
    return parts | {
        control.label: control.describe(experiment[name]) if name in experiment.active_settings else NOT_USED
        for name, control in SETTINGS.items()
        if name != "use_known"
    }


def differences(one: Setup, other: Setup) -> list[str]:
    """The parts in which ``one`` differs from ``other``, such as "Rank: 4"."""
    theirs = details(other)
    return [f"{name}: {own}" for name, own in details(one).items() if theirs[name] != own != NOT_USED]
