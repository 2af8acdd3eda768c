"""A run's preparation and split: stored when it starts, so that no later reader can strand it."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from neuroevo import files
from neuroevo.components.registry import Registry
from neuroevo.data.preparation import Preparation, RawData
from neuroevo.data.stored_split import StoredSplit
from neuroevo.errors import DataError
from neuroevo.recipe.schema import Recipe
from neuroevo.runs.folder import SPLIT
from neuroevo.runs.hints import restart_command
from neuroevo.runs.job import IN_MEMORY, Job, read_data, scaled_for
from neuroevo.runs.model import PREPARATION, read_preparation

ELSEWHERE = "If the run's data is elsewhere, pass --data PATH."


def store_data(folder: Path, job: Job) -> None:
    files.write_text(folder / PREPARATION, job.preparation.model_dump_json(indent=1))
    with files.replacing(folder / SPLIT) as draft:  # last, as it says that both are there
        StoredSplit.of(job.data, job.test).save(draft)


def restore_job(
    folder: Path, recipe: Recipe, registry: Registry, given: RawData, fingerprint: str
) -> Job:
    """The job whose prepared rows are the very ones that the stopped run trained on."""
    if not (folder / SPLIT).exists():
        return _restore_older(folder, recipe, registry, given, fingerprint)
    with files.reading(folder / SPLIT):
        split = StoredSplit.load(folder / SPLIT)
    preparation = read_preparation(folder / PREPARATION)
    try:
        for job in _readings(recipe, registry, given, preparation, split):
            if job.fingerprint() == fingerprint and _means_the_same(job, preparation):
                return job
    except DataError as error:
        raise DataError(f"{error}\n{ELSEWHERE}") from error
    raise DataError(f"{_source(recipe)} has changed since the run began.\n{ELSEWHERE}")


def _means_the_same(job: Job, stored: Preparation) -> bool:
    """A table in other units, or with its classes renamed, has the same prepared rows."""
    rows = job.data.rows.x[:100]
    same_values = np.array_equal(job.preparation.restore(rows), stored.restore(rows))
    return same_values and job.preparation.classes == stored.classes


def _readings(
    recipe: Recipe, registry: Registry, given: RawData, preparation: Preparation, split: StoredSplit
) -> Iterator[Job]:
    """Each way to read the data: by the stored preparation, and then as its source does today."""
    source = recipe.data.source
    path = Path(source).expanduser()
    raw = given if source == IN_MEMORY else path.resolve() if source and path.exists() else None
    if preparation.kind == "table" and raw is not None:
        from neuroevo.data.tables.loading import reread_table
        from neuroevo.data.tables.preparation import TablePreparation

        assert isinstance(preparation, TablePreparation)
        options = scaled_for(recipe).replace(source=str(raw) if isinstance(raw, Path) else source)
        # A plugin's source may read a file that the table reader cannot.
        with suppress(DataError, OSError):
            data = reread_table(raw, options, preparation)
            yield Job.of(recipe.replace(data=options), registry, data, split)
    recipe, data = read_data(recipe, registry, given)
    yield Job.of(recipe, registry, data)
    yield Job.of(recipe, registry, data, split)


def _restore_older(
    folder: Path, recipe: Recipe, registry: Registry, given: RawData, fingerprint: str
) -> Job:
    """Formats 1 and 2 stored neither, so their migrated recipe must give the same rows again."""
    from neuroevo.data.tables.changes import read_differently

    command = restart_command(folder, recipe.data.source, registry.code)
    restart = f"The folder is intact. To start again:\n  {command}"
    try:
        job = Job.load(recipe, registry, given)
    except DataError as error:
        if not Path(recipe.data.source).exists():
            raise DataError(f"{error}\n{ELSEWHERE}") from error
        raise DataError(
            f"{error}\nThe version that began this run did not notice that, unless the data has "
            f"changed. {restart}"
        ) from error
    if job.fingerprint() == fingerprint:
        return job
    if columns := read_differently(job.preparation, job.recipe.data):
        named = f"column{'s' * (len(columns) > 1)} {', '.join(map(repr, columns[:12]))}"
        raise DataError(
            f"This run cannot go on: the version that began it misread the {named} of "
            f"{_source(recipe)}.\n{restart}"
        )
    changed = f"{_source(recipe)} has changed since the run began, or was misread then."
    passed_over = getattr(job.preparation, "passed_over", [])
    raise DataError("\n".join([changed, *passed_over, f"{ELSEWHERE} {restart}"]))


def _source(recipe: Recipe) -> str:
    return "The data" if recipe.data.source in ("", IN_MEMORY) else recipe.data.source
