"""Opening a saved run, and the set-up that made it."""

import io
from dataclasses import replace

import numpy as np

import nmf_core as nmf
from nmf_core.model.library import best_matches
from nmf_ui import engine
from nmf_ui.state import amounts
from nmf_ui.state.amounts import Column
from nmf_ui.state.experiment import Arrays, Experiment, Longer, References
from nmf_ui.state.setup import Prepared, Setup
from nmf_ui.state.sources import File, Loaded


def is_saved_run(files: tuple[File, ...]) -> bool:
    return len(files) == 1 and files[0].name.lower().endswith(".nmf")


def load_run(file: File) -> nmf.Run:
    engine.wait()
    try:
        return nmf.load(io.BytesIO(file.content))
    except nmf.InputError as error:
        raise nmf.InputError(f"{file.name}: {error}") from None


def _runs_of(run: nmf.Run) -> amounts.Runs:
    """A saved run's groups, if the panel can say them."""
    if not isinstance(groups := run.settings.groups, np.ndarray):
        return groups
    names, numbers = run.runs
    is_counted = names == [str(n + 1) for n in range(len(names))] and (np.diff(numbers) >= 0).all()
    return tuple(np.bincount(numbers).tolist()) if is_counted else None


def setup_of(run: nmf.Run) -> Setup:
    """The experiment that a saved run came from, with every one of its settings."""
    data, settings = run.data, run.settings.chosen()
    rows, names = settings.pop("known", None), settings.pop("known_names", ())
    settings.pop("names", None)  # They belong to this result, and the run holds them.
    table, titles = settings.pop("known_amounts", np.zeros((0, 0))), settings.pop("amount_names", ())
    titles = [titles[k] if k < len(titles) and titles[k] else f"column {k + 1}" for k in range(table.shape[1])]
    columns = [Column.of("the saved run", titles[k], k, values) for k, values in enumerate(table.T)]
    runs = _runs_of(run)
    if runs:
        del settings["groups"]
    if (
        rows is not None
        and len(rows) > run.settings.rank
        and settings.get("use_only") == best_matches(rows, data.matrix, run.settings.rank)
    ):
        del settings["use_only"]  # it is chosen again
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
        amounts=tuple(column for column in columns if column.cells),
        runs=runs,
        longer=Longer(limit, run.steps if run.finished else run.least) if limit != first_limit or run.least else None,
        wanted_rank=run.settings.rank,
    )
    setup = Setup(experiment, Prepared.read(source), known)
    return replace(
        setup, experiment=replace(experiment, amounts=amounts.tied(experiment.amounts, list(setup.spectra_used)))
    )
