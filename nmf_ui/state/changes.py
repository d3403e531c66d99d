"""Changes that read or prepare data. Each makes a new set-up from the old one, and may take a while."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

import nmf_core as nmf
from nmf_core import locating, references
from nmf_core.prepare import Progress
from nmf_core.readers.spectra import RUN
from nmf_core.words import listing
from nmf_ui.controls import SETTINGS, in_panel
from nmf_ui.state import amounts
from nmf_ui.state.amounts import Column
from nmf_ui.state.experiment import Experiment, References, Step
from nmf_ui.state.labels import step_name
from nmf_ui.state.saved import is_saved_run, load_run, setup_of
from nmf_ui.state.setup import Prepared, Setup, known_for, prepared_for
from nmf_ui.state.sources import BuiltIn, File, Loaded, Source, Upload, suggested_rank

MOST_COLUMNS = 50  # of amounts from one file, each of which gets a control
_OF_DATA = in_panel("amounts")  # settings that state facts about one data set

_STAIN_SPARSITY = 0.1


@dataclass(frozen=True)
class Outcome:
    """A new set-up, what the user must be told about it, and the run that came with it, if any."""

    setup: Setup
    notices: Sequence[str] = field(default_factory=list)
    run: nmf.Run | None = None


def open_source(old: Setup, source: Source, progress: Progress = None) -> Outcome:
    """Other data. The settings come along; the preparation and all that is known stay with the old data."""
    wanted = None if isinstance(source, BuiltIn) else old.experiment.wanted_rank
    prepared = Prepared.read(source)
    experiment = _portable(old.experiment).but(
        references=None, amounts=(), runs=_own_runs(prepared.raw), wanted_rank=wanted
    )
    return Outcome(Setup.of(experiment, prepared), _left_behind(old))


def _own_runs(raw: nmf.Dataset) -> str | None:
    """The label by which stacked files keep their runs. A column of that name may just number the samples."""
    runs = raw.labels.get(RUN, ())
    return RUN if None not in runs and 1 < len(set(runs)) <= len(runs) / 2 else None


def return_to(old: Setup, earlier: Setup, progress: Progress = None) -> Outcome:
    """Data that were open earlier, with the preparation, knowledge and rank that they had then."""
    then = earlier.experiment
    experiment = _portable(old.experiment).with_settings(
        **{name: then[name] for name in ("use_known", "rank", *_OF_DATA)}, **_for_stains(then)
    )
    experiment = experiment.but(
        references=then.references, amounts=then.amounts, runs=then.runs, wanted_rank=then.wanted_rank
    )
    return Outcome(Setup.of(experiment, earlier.prepared), _left_behind(old))


def _portable(experiment: Experiment) -> Experiment:
    """Without what is known of the amounts, or only a saved run can bring, since that was chosen for its data."""
    settings = experiment.settings.items()
    own = [n for n, v in settings if n not in SETTINGS or not SETTINGS[n].offers(v) or n in _OF_DATA]
    return experiment.without(own + list(_for_stains(experiment)))


def _for_stains(experiment: Experiment) -> dict[str, float]:
    """The setting that came with optical density, if it is still in force."""
    is_stained = any(step["step"] == "optical_density" for step in experiment.preparation)
    return (
        {"weights_sparsity": _STAIN_SPARSITY}
        if is_stained and experiment["weights_sparsity"] == _STAIN_SPARSITY
        else {}
    )


def _left_behind(old: Setup) -> list[str]:
    stays = f"with the data that you had before, {old.data.name}."
    notices = [f"The known spectra are not used here. They stay {stays}"] if old.known else []
    return notices + [f"What you know of the amounts is not used here. It stays {stays}"] * bool(
        old.experiment.knowledge
    )


def reread(old: Setup, source: Source, progress: Progress = None) -> Outcome:
    """The same files or generator with other options. The preparation is repeated where it still makes sense."""
    experiment, prepared, notices = old.experiment, Prepared.read(source), []
    if suggested_rank(source, prepared.data) != suggested_rank(experiment.source, old.data):
        experiment = experiment.but(wanted_rank=None)
    is_same = amounts.is_of_same_samples(old.prepared.raw, prepared.raw)
    has_lost_label = isinstance(experiment.runs, str) and experiment.runs not in prepared.raw.labels
    has_own_runs = experiment.runs in (None, _own_runs(old.prepared.raw))
    if (not is_same and (experiment.amounts or not has_own_runs)) or has_lost_label:
        experiment = experiment.but(runs=None, amounts=experiment.amounts if is_same else ())
        notices.append(
            "The samples have changed, so their runs and known amounts are no longer in use. Undo brings them back."
        )
    if not is_same or (experiment.runs is None and not _own_runs(old.prepared.raw)):
        experiment = experiment.but(runs=_own_runs(prepared.raw))
    for step, names in zip(old.prepared.steps, old.prepared.dropped, strict=True):
        try:
            is_shifted = prepared.raw.feature_names != old.prepared.raw.feature_names
            if is_shifted and step["step"] in references.CHANNEL_STEPS:
                raise nmf.InputError("The variables have changed.")
            prepared = prepared.then(_repeated(step, names, old.prepared, prepared), progress)
        except nmf.InputError as error:
            notices.append(f"The step “{step_name(step, names)}” was not repeated. {error}")
    return _keeping_references(experiment, prepared, notices)


def remove_last_step(old: Setup, earlier: Sequence[Prepared], progress: Progress = None) -> Outcome:
    prepared = prepared_for(old.prepared.source, old.prepared.steps[:-1], earlier, progress)
    return _keeping_references(old.experiment, prepared, [])


def add_step(old: Setup, step: Step, progress: Progress = None) -> Outcome:
    return _keeping_references(old.experiment, old.prepared.then(step, progress), [])


def as_stains(old: Setup, progress: Progress = None) -> Outcome:
    """Optical density, and sparse weights (Vahadane et al. 2016). Without those, bases outrun the true colours."""
    outcome = add_step(old, {"step": "optical_density"}, progress)
    experiment = old.experiment
    if not experiment.method.takes("weights_sparsity") or experiment["weights_sparsity"]:
        return outcome
    notice = f"“Sparsity of the weights” is now {_STAIN_SPARSITY}, since most pixels hold mainly one stain."
    return Outcome(outcome.setup.with_settings(weights_sparsity=_STAIN_SPARSITY), [*outcome.notices, notice])


def _repeated(step: Step, names: Sequence[str], old: Prepared, new: Prepared) -> Step:
    """The step for another reading. Excluded pixels stay the same pixels, however the map is now turned."""
    if not names and step["step"] != "mask_region":
        return step
    before, now = (own.raw.pixels if own.raw.map_shape else None for own in (old, new))
    if step["step"] == "mask_region" and now is not None and np.array_equal(before, now):  # type: ignore[arg-type]
        return step
    is_resized = any(own["step"] == "resize" for own in old.steps)
    if (
        before is not None
        and now is not None
        and not is_resized
        and np.array_equal(old.raw.matrix, new.raw.matrix, equal_nan=True)
    ):
        if step["step"] == "mask_region":
            (top, bottom), (left, right) = step["rows"], step["columns"]
            return {"step": "drop_samples", "indices": before[top : bottom + 1, left : right + 1].ravel().tolist()}
        return step
    if not names:
        raise nmf.InputError("The map is now laid out differently. Draw the region again.")
    return _dropping(names, new)


def _dropping(names: Sequence[str], prepared: Prepared) -> Step:
    """The step that drops these samples from another reading. "Sample 3" is a place, and may be another there."""
    unwanted = set(names)
    indices = [index for index, name in enumerate(locating.samples(prepared.data)) if name in unwanted]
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
    pairs = zip(old.experiment.amounts, new.experiment.amounts, strict=True)
    notices = _waiting([now for before, now in pairs if before.component is not None])
    return Outcome(new if new.experiment["rank"] == old.experiment["rank"] else new.without_arrays(), notices)


def open_references(old: Setup, upload: Upload, progress: Progress = None) -> Outcome:
    """Known spectra from files, or the bases of a saved run."""
    files = upload.files
    if is_saved_run(files):
        run = load_run(files[0])
        names = tuple(component.nickname or f"saved {component.label}" for component in run.components())
        every = nmf.Dataset(
            run.bases,
            files[0].name,
            run.data.axis,
            image_shape=run.data.image_shape,
            sample_names=names,
            feature_names=run.data.feature_names,
        )
    else:
        every = upload.load()
    chosen = References(Loaded(every), tuple(range(len(every.matrix))), upload=None if is_saved_run(files) else upload)
    chosen = replace(chosen, prepared=not is_saved_run(files) and not _looks_prepared(chosen, old.prepared))
    if is_saved_run(files) and len(every.matrix) > old.experiment["rank"]:  # its bases are meant to be used together
        old = replace(old, experiment=old.experiment.but(wanted_rank=len(every.matrix)))
    try:
        return use_references(old, chosen)
    except nmf.InputError as error:
        error.offered = every.source.get("choices", {})  # another reading may fit the data
        raise


def open_amounts(old: Setup, files: tuple[File, ...], progress: Progress = None) -> Outcome:
    """Known amounts from a table, in place of any from an earlier one."""
    table, experiment = nmf.read_amounts(files, old.prepared.raw), old.experiment
    if len(table) > MOST_COLUMNS:
        raise nmf.InputError(f"{files[0].name} has {len(table):,} columns of amounts, and the limit is {MOST_COLUMNS}.")
    kept = [column for column in experiment.amounts if column.origin in (amounts.TYPED, "label")]
    most = experiment["rank"] if experiment.wanted_rank else old.ranks[-1]
    places = amounts.places(list(table), list(old.spectra_used.values()), most)
    new = old.knowing(
        amounts=(
            *kept,
            *(Column.of(files[0].name, name, k, table[name]) for name, k in zip(table, places, strict=True)),
        )
    )
    rank = new.experiment["rank"]
    raised = [f"The rank is now {rank}, one for each column. Set any that is no amount to “Not used”."]
    return Outcome(new, _waiting(new.experiment.amounts) + raised * (rank > experiment["rank"]))


def _waiting(columns: Sequence[Column]) -> list[str]:
    names = listing([f"“{column.name:.40}”" for column in columns if column.component is None])
    return [f"Not in use until you choose a component under “What you know”: the amounts {names}."] if names else []


def _looks_prepared(chosen: References, prepared: Prepared) -> bool:
    """Whether the references, as they are, explain the prepared data clearly better than after the same steps."""
    misfits = {True: np.inf, False: np.inf}
    for steps_taken in misfits if references.value_steps(prepared.data) else ():
        with suppress(nmf.InputError):
            if known := known_for(replace(chosen, prepared=steps_taken), prepared):
                misfits[steps_taken] = references.misfit(known, prepared.data)
    return misfits[False] < 0.5 * misfits[True]


def open_upload(old: Setup, upload: Upload, progress: Progress = None) -> Outcome:
    if not is_saved_run(upload.files):
        return open_source(old, upload)
    run = load_run(upload.files[0])
    return Outcome(setup_of(run), [f"{upload.files[0].name} is open. See its run on the Fit page."], run)
