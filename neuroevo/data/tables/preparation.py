"""A table's columns as a matrix: fitted on training rows, and applied to new ones."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import Field

from neuroevo.backend import Array
from neuroevo.data.options import DataOptions, data_options
from neuroevo.data.preparation import MAX_FEATURES, Block, Preparation, RawData
from neuroevo.data.rows import Rows
from neuroevo.data.tables.cells import CellReader, name_key, not_a_number
from neuroevo.data.tables.reading import Table, open_table
from neuroevo.data.tables.roles import MAX_CATEGORIES, Column
from neuroevo.errors import DataError, naming

LARGEST = 1e9  # its square still fits in float32


class TablePreparation(Preparation):
    kind: str = "table"
    columns: list[Column]
    reading: dict[str, Any] = Field(default_factory=dict)
    """The data options that say how cells are spelt."""
    decimal_commas: bool = False
    title_lines: int = 0

    @classmethod
    def identity(cls, width: int) -> Self:
        return cls(columns=[Column(name=f"column{n + 1}", role="number") for n in range(width)])

    def fit(self, values: pd.DataFrame, options: DataOptions) -> None:
        self.columns = [
            _fit(one, values[one.name], options) if one.is_feature else one for one in self.columns
        ]
        if not 0 < (width := sum(self.features().values())) <= MAX_FEATURES:
            problem = f"The columns make {width:,} features; a run needs 1 to {MAX_FEATURES:,}."
            raise DataError("\n".join([problem, *self.summary()]))

    @property
    def used(self) -> list[Column]:
        return [column for column in self.columns if column.is_feature]

    def features(self) -> dict[str, int]:
        return {column.name: len(column.categories) or 1 for column in self.used}

    def summary(self) -> list[str]:
        categories = [column.name for column in self.used if column.role == "category"]
        missing = sum(column.missing for column in self.used)
        lines = [f"Numeric columns: {len(self.used) - len(categories)}; missing cells: {missing:,}"]
        classes = f" ({len(self.classes)} classes)" if self.classes else ""
        for heading, names in {
            "Categories": categories,
            "Label": [one.name + classes for one in self.columns if one.role == "label"],
            "Ignored": [f"{one.name} ({one.reason})" for one in self.columns if one.reason],
        }.items():
            more = f" and {len(names) - 12} more" if len(names) > 12 else ""
            lines += [f"{heading}: {', '.join(names[:12])}{more}"] if names else []
        return lines + [f"Title lines skipped: {self.title_lines}"] * bool(self.title_lines)

    def matrix(self, values: Mapping[str, Any], count: int) -> Rows:
        """Prepare columns of floats and of folded words."""
        x = np.empty((count, sum(self.features().values())), np.float32, order="F")
        present = np.ones(x.shape, bool, order="F")
        for column, span in self._spans():
            known = np.asarray(pd.notna(values[column.name]))
            if column.categories:
                codes = pd.Index(list(column.categories)).get_indexer(values[column.name])
                x[:, span] = codes[:, None] == np.arange(len(column.categories))
                x[~known, span] = list(column.categories.values())
            else:
                numbers = np.where(known, values[column.name], column.fill)
                scaled = (numbers - column.subtract) / column.divide_by
                x[:, span.start] = np.clip(scaled, -LARGEST, LARGEST)
            present[:, span] = known[:, None]
        return Rows(np.ascontiguousarray(x), None, None if present.all() else present.copy("C"))

    def restore(self, x: Array) -> pd.DataFrame:
        restored = {}
        for column, span in self._spans():
            if column.categories:
                restored[column.name] = np.array(list(column.categories))[x[:, span].argmax(axis=1)]
            else:
                restored[column.name] = (
                    x[:, span.start].astype(float) * column.divide_by + column.subtract
                )
        return pd.DataFrame(restored)

    def blocks(self, data: RawData, reading: Mapping[str, Any]) -> Iterator[Block]:
        options = data_options(self.reading | dict(reading))
        with naming(data if isinstance(data, Path) else None):
            table = open_table(data, options, self.features())
            units = {column.name: column.unit for column in self.columns}
            reader = CellReader(options, units, expect_commas=self.decimal_commas)
            names = self._match(table)
            for frame in table.frames():
                frame = frame.rename(columns=names)
                identifiers = {
                    column.name: frame[column.name].array
                    for column in self.columns
                    if column.identifies and column.name in frame
                }
                yield Block(self.matrix(self._values(frame, reader), len(frame)), identifiers)

    def _values(self, frame: pd.DataFrame, reader: CellReader) -> dict[str, Any]:
        values = {one.name: reader.words(frame[one.name]) for one in self.used if one.categories}
        numeric = [column.name for column in self.used if not column.categories]
        for name, numbers in reader.numbers(frame[numeric]).items():
            if numbers.other.any():
                raise DataError(not_a_number(frame[name], numbers))
            values[name] = numbers.values
        return values

    def _match(self, table: Table) -> dict[str, str]:
        """The training column that each of the table's is: by name, or without names by place."""
        if table.named:
            known = {name_key(column.name): column.name for column in self.columns}
            names = {name: known[name_key(name)] for name in table.names if name_key(name) in known}
            if absent := [name for name in self.features() if name not in names.values()]:
                raise DataError(f"These columns are missing: {', '.join(absent)}.")
            return names
        given = [name for name in table.names if name != table.label]
        unlabelled = [column for column in self.columns if column.role != "label"]
        layouts = [self.columns, unlabelled, self.used]
        if len(self.columns) - 1 == len(unlabelled) == len(self.used) + 1:
            del layouts[1]  # as wide as the features with the label, so it cannot be told from them
        for columns in layouts:
            if len(columns) == len(given):
                return dict(zip(given, (column.name for column in columns), strict=True))
        raise DataError(
            f"There are {len(given)} columns without names, but the run needs these "
            f"{len(self.used)}: {', '.join(self.features())}."
        )

    def _spans(self) -> Iterator[tuple[Column, slice]]:
        start = 0
        for column, width in zip(self.used, self.features().values(), strict=True):
            yield column, slice(start, start + width)
            start += width


def _fit(column: Column, values: pd.Series, options: DataOptions) -> Column:
    filled = values.dropna()
    if column.role == "category":
        shares = filled.sort_values().value_counts(normalize=True).iloc[:MAX_CATEGORIES]
        return column.model_copy(update={"categories": shares.to_dict() or {"": 0.0}})
    numbers = filled.to_numpy() if len(filled) else np.zeros(1)
    if np.abs(numbers).max() > 1e150:
        raise DataError(f"Column '{column.name}' has numbers past the limit of 1e150.")
    mean, span = float(numbers.mean()), float(np.ptp(numbers))
    low, scale = (
        (float(numbers.min()), span) if options.scaling == "range" else (mean, float(numbers.std()))
    )
    fitted = {"fill": mean, "subtract": low, "divide_by": scale if span and scale else 1.0}
    return column.model_copy(update=fitted)
