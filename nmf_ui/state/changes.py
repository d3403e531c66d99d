"""Changes that read or prepare data. Each makes a new set-up from the old one, and may take a while."""

import io
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

import nmf_core as nmf
from nmf_core import naming, references
from nmf_core.prepare import Progress
from nmf_ui import engine
from nmf_ui.controls import SETTINGS
from nmf_ui.state.experiment import Arrays, Experiment, Longer, References, Step
from nmf_ui.state.labels import step_name
from nmf_ui.state.setup import Prepared, Setup, allowed_ranks, known_for, prepared_for
from nmf_ui.state.sources import BuiltIn, File, Loaded, Source, Upload, suggested_rank


@dataclass(frozen=True)
class Outcome:
    """A new set-up, what the user must be told about it, and the run that came with it, if any."""

    setup: Setup
    notices: Sequence[str] = field(default_factory=list)
    run: nmf.Run | None = None


def open_source(old: Setup, source: Source, progress: Progress = None) -> Outcome:
    """Other data. The settings come along; the preparation and the known spectra stay with the old data."""
    wanted = None if isinstance(source, BuiltIn) else old.experiment.wanted_rank
    experiment = _portable(old.experiment).but(references=None, wanted_rank=wanted)
    return Outcome(Setup.of(experiment, Prepared.read(source)), _left_behind(old))


def return_to(old: Setup, earlier: Setup, progress: Progress = None) -> Outcome:
    """Data that were open earlier, with the preparation, known spectra and rank that they had then."""
    then = earlier.experiment
    experiment = _portable(old.experiment).with_settings(use_known=then["use_known"], rank=then["rank"])
    experiment = experiment.but(references=then.references, wanted_rank=then.wanted_rank)
    return Outcome(Setup.of(experiment, earlier.prepared), _left_behind(old))


def _portable(experiment: Experiment) -> Experiment:
    """Without what only a saved run can bring, since that was chosen for its data."""
    settings = experiment.settings.items()
    return experiment.without([name for name, v in settings if name not in SETTINGS or not SETTINGS[name].offers(v)])


def _left_behind(old: Setup) -> list[str]:
    return (
        [f"The known spectra are not used here. They stay with the data that you had before, {old.data.name}."]
        if old.known
        else []
    )


def reread(old: Setup, source: Source, progress: Progress = None) -> Outcome:
    """The same files or generator with other options. The preparation is repeated where it still makes sense."""
    experiment, prepared, notices = old.experiment, Prepared.read(source), []
    if suggested_rank(source, prepared.data) != suggested_rank(experiment.source, old.data):
        experiment = experiment.but(wanted_rank=None)
    for step, names in zip(old.prepared.steps, old.prepared.dropped, strict=True):
        try:
            prepared = prepared.then(_dropping(names, prepared) if names else step, progress)
        except nmf.InputError as error:
            notices.append(f"The step “{step_name(step, names)}” was not repeated. {error}")
    return _keeping_references(experiment, prepared, notices)


def remove_last_step(old: Setup, earlier: Sequence[Prepared], progress: Progress = None) -> Outcome:
    prepared = prepared_for(old.prepared.source, old.prepared.steps[:-1], earlier, progress)
    return _keeping_references(old.experiment, prepared, [])


def add_step(old: Setup, step: Step, progress: Progress = None) -> Outcome:
    return _keeping_references(old.experiment, old.prepared.then(step, progress), [])


def _dropping(names: Sequence[str], prepared: Prepared) -> Step:
    """The step that drops these samples from another reading. "Sample 3" is a place, and may be another there."""
    unwanted = set(names)
    indices = [index for index, name in enumerate(naming.samples(prepared.data)) if name in unwanted]
    if not prepared.raw.sample_names or len(indices) != len(names):
        raise nmf.InputError("Those samples cannot be found by name in the data as they are now.")
    return {"step": "drop_samples", "indices": indices}


def _keeping_references(experiment: Experiment, prepared: Prepared, notices: list[str]) -> Outcome:
    """Known spectra that no longer fit the data go out of use. Their file stays at hand."""
    try:
        setup = Setup.of(experiment.but(), prepared)
    except nmf.InputError as error:
        assert experiment.references
        setup = Setup.of(experiment.but(references=replace(experiment.references, chosen=())), prepared)
        notices = [*notices, f"The known spectra are no longer in use. {error}"]
    return Outcome(setup.without_arrays(), notices)


def use_references(old: Setup, chosen: References | None, progress: Progress = None) -> Outcome:
    new = Setup.of(old.experiment.but(references=chosen), old.prepared)
    return Outcome(new if new.experiment["rank"] == old.experiment["rank"] else new.without_arrays())


def open_references(old: Setup, files: tuple[File, ...], progress: Progress = None) -> Outcome:
    """Known spectra from files, or the bases of a saved run."""
    if _is_saved_run(files):
        run = _load_run(files[0])
        names = tuple(component.nickname or f"saved {component.label}" for component in run.components())
        every = nmf.Dataset(
            run.bases, files[0].name, run.data.axis, image_shape=run.data.image_shape, sample_names=names
        )
    else:
        every = Upload(files).load()
    chosen = References(Loaded(every), tuple(range(len(every.matrix))))
    chosen = replace(chosen, prepared=not _is_saved_run(files) and not _looks_prepared(chosen, old.prepared))
    if allowed_ranks(old.data, known_for(chosen, old.prepared), old.experiment["use_known"]):
        return use_references(old, chosen)
    notice = (
        f"{len(every.matrix):,} known spectra are too many to be components of these data, so they are only compared."
    )
    return replace(use_references(old.with_settings(use_known="match"), chosen), notices=[notice])


def _looks_prepared(chosen: References, prepared: Prepared) -> bool:
    """Whether the references, as they are, explain the prepared data clearly better than after the same steps."""
    misfits = {True: np.inf, False: np.inf}
    for steps_taken in misfits if references.value_steps(prepared.data) else ():
        with suppress(nmf.InputError):
            if known := known_for(replace(chosen, prepared=steps_taken), prepared):
                misfits[steps_taken] = references.misfit(known, prepared.data)
    return misfits[False] < 0.5 * misfits[True]


def open_upload(old: Setup, upload: Upload, progress: Progress = None) -> Outcome:
    if not _is_saved_run(upload.files):
        return open_source(old, upload)
    run = _load_run(upload.files[0])
    return Outcome(_setup_of(run), [f"{upload.files[0].name} is open. See its run on the Fit page."], run)


def _is_saved_run(files: tuple[File, ...]) -> bool:
    return len(files) == 1 and files[0].name.lower().endswith(".nmf")


def _load_run(file: File) -> nmf.Run:
    engine.wait()
    try:
        return nmf.load(io.BytesIO(file.content))
    except nmf.InputError as error:
        raise nmf.InputError(f"{file.name}: {error}") from None


def _setup_of(run: nmf.Run) -> Setup:
    """The experiment that a saved run came from, with every one of its settings."""
    data, settings = run.data, run.settings.chosen()
    rows, names = settings.pop("known", None), settings.pop("known_names", ())
    known = None
    if rows is not None:
        known = nmf.Dataset(rows, "The saved run's", data.axis, image_shape=data.image_shape, sample_names=names)
    for name, value in settings.items():
        if isinstance(value, np.ndarray | tuple):
            settings[name] = float(value.item()) if isinstance(value, np.ndarray) and value.size == 1 else Arrays(value)
    first_limit = run.solver.budget() if run.settings.max_iter is None else run.settings.max_iter
    limit, every_row = max(run.max_iter, run.steps), tuple(range(0 if rows is None else len(rows)))
    experiment = Experiment(
        source=(source := Loaded(data)),
        references=References(Loaded(known), every_row, steps_taken=len(data.preparation)) if known else None,
        settings=settings,
        longer=Longer(limit, run.steps if run.finished else run.least) if limit != first_limit or run.least else None,
        wanted_rank=run.settings.rank,
    )
    return Setup(experiment, Prepared.read(source), known)
