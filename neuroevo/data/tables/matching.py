"""Which column of new rows is which column of the training table."""

from collections.abc import Iterable

from neuroevo.data.tables.roles import STORED_INDEX, Column
from neuroevo.data.tables.table import Table
from neuroevo.data.tables.words import name_key
from neuroevo.errors import DataError


def match_columns(table: Table, columns: list[Column]) -> dict[str, int]:
    """The place in the table of each training column that it has, with every feature among them."""
    features = [column.name for column in columns if column.is_feature]
    if not table.named and table.numbered is None:
        return _by_place(table, columns)
    places = _by_name(map(str, table.numbered) if table.numbered else table.names, columns)
    if table.numbered and not places.keys() >= set(features):
        # Unless the training table had these names too, they are places, as pandas gives them.
        shifted = _by_name((f"column{number + 1}" for number in table.numbered), columns)
        if table.named and shifted.keys() >= set(features):
            return shifted
        in_order = table.numbered == sorted(table.numbered)
        if not table.named or (in_order and not any(map(str.isdigit, features))):
            return _by_place(table, columns)
    names = [column.name for column in columns]
    unnamed = [f"column{number}" for number, _ in enumerate(columns, start=1)]
    if not places and len(table.names) == len(columns) and unnamed == names:
        table.notes.append("The training table had no column names, so these are matched by place")
        return _by_place(table, columns)
    if absent := [name for name in features if name not in places]:
        raise DataError(f"These columns are missing: {_listed(absent)}.")
    return places


def _by_name(names: Iterable[str], columns: list[Column]) -> dict[str, int]:
    places = {name_key(name): place for place, name in enumerate(names)}
    return {
        column.name: places[key] for column in columns if (key := name_key(column.name)) in places
    }


def _by_place(table: Table, columns: list[Column]) -> dict[str, int]:
    given = [place for place, name in enumerate(table.names) if table.roles.get(name) != "label"]
    used = [column for column in columns if column.is_feature]
    for stored in ([column for column in columns if column.reason != STORED_INDEX], columns):
        unlabelled = [column for column in stored if column.role != "label"]
        layouts = [stored, unlabelled, used]
        if len(stored) - 1 == len(unlabelled) == len(used) + 1:
            del layouts[1]  # as wide as the features with the label, so it cannot be told from them
        for layout in layouts:
            if len(layout) == len(given):
                return {column.name: place for column, place in zip(layout, given, strict=True)}
    raise DataError(
        f"There are {len(given)} columns without names, but the run needs these "
        f"{len(used)}: {_listed([column.name for column in used])}."
    )


def _listed(names: list[str]) -> str:
    return ", ".join(names[:40]) + (f" and {len(names) - 40:,} more" if names[40:] else "")
