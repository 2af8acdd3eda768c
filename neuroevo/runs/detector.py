"""A detector's network with its calibration, applied to a table's rows in the user's terms."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from neuroevo import files
from neuroevo.backend import Array
from neuroevo.components.stack import Stack
from neuroevo.components.verdict import fill, judge
from neuroevo.data.preparation import Block, RawData
from neuroevo.data.rows import Rows
from neuroevo.data.tables.filling import Fills, filled_block, filled_frame
from neuroevo.data.tables.watching import TableBlock, Watch
from neuroevo.errors import DataWarning
from neuroevo.runs.calibration import FALSE_ALARMS, Calibration, check_false_alarms
from neuroevo.runs.culprits import CULPRITS, culprits
from neuroevo.runs.folder import CALIBRATION, DETECTOR

NEVER_SEEN = 1e-4
"""The chance that is allowed for a new value in a column that showed no sign of having more."""
GRAVE = 12.0
"""The blame of a value that is about five deviations from what was expected."""
MANY_ROWS = 20


class Findings(NamedTuple):
    rows: Rows
    """As the network took them."""
    anomaly: Array
    """NaN for a row whose cells are all blank."""
    error: Array
    blame: Array
    """For each row and each of the watched columns."""
    expected: Array


@dataclass(frozen=True)
class Detector:
    network: Stack
    calibration: Calibration
    watch: Watch

    def save(self, folder: Path, with_network: bool) -> None:
        files.write_text(folder / CALIBRATION, self.calibration.model_dump_json())
        if with_network:
            with files.replacing(folder / DETECTOR) as draft:
                self.network.as_model().save(draft)

    def examine(self, block: Block) -> Findings:
        rows = self.watch.rows(block.rows)
        verdict = judge(self.network, rows)
        anomaly, blame = verdict.anomaly.astype(float), self._by_column(verdict.blame)
        for place, novel in self._novelties(cast(TableBlock, block)).items():
            # Such a row is at least as strange as new values are rare. Doubling their chance
            # leaves room among the false alarms for the rows that the network flags.
            chance = min(2 * self._novelty_chances[place], 0.5)
            level = self.calibration.threshold(chance)
            if chance <= 2 * NEVER_SEEN:
                level = max(level, self.calibration.scores[0])
            outranks = level > verdict.anomaly[novel]
            blame[novel, place] = outranks * blame[novel].sum(axis=1) - np.log(chance)
            anomaly[novel] = np.logaddexp(4 * anomaly[novel], 4 * level) / 4
        error = rows.residuals(verdict.expected).sum(axis=1)
        if block.rows.present is not None:
            empty = ~block.rows.present.any(axis=1)
            anomaly[empty], error[empty], blame[empty] = np.nan, np.nan, 0
        return Findings(rows, anomaly, error, blame, verdict.expected)

    def scores(
        self, block: Block, error: Array | None = None, false_alarms: float = FALSE_ALARMS
    ) -> dict[str, Array]:
        """The columns of `score`. `error` is an autoencoder's, to give in place of its own."""
        check_false_alarms(false_alarms)
        prepared, anomaly, own_error, blame, matrix = self.examine(block)
        columns = {
            "error": own_error if error is None else np.where(np.isnan(anomaly), np.nan, error),
            "anomaly": anomaly.round(4),
            "percentile": self.calibration.percentiles(anomaly),
            "flagged": anomaly > self.calibration.threshold(false_alarms),
        }
        if (flagged := columns["flagged"]).any():
            blame[flagged], matrix[flagged] = self._in_turn(
                prepared[flagged], blame[flagged], matrix[flagged]
            )
        for rank, worst, shares in culprits(blame):
            places = np.where(np.take_along_axis(blame, worst[:, None], 1)[:, 0] > 0, worst, -1)
            observed, expected = self._values(cast(TableBlock, block), places, matrix)
            columns[f"column_{rank}"] = np.array([*self._names, None], object)[places]
            columns[f"share_{rank}"] = np.where(places >= 0, shares, np.nan)
            columns |= {f"observed_{rank}": observed, f"expected_{rank}": expected}
        return columns

    def imputed(self, block: Block) -> pd.DataFrame:
        return filled_block(*self._fills(block))

    def impute(self, blocks: Iterable[Block], data: RawData) -> pd.DataFrame:
        """The whole of the data, which these blocks come from, with its blanks filled."""
        if isinstance(data, pd.DataFrame):
            return filled_frame(data, list(map(self._fills, blocks)))
        return pd.concat(map(self.imputed, blocks), ignore_index=True)

    def _fills(self, block: Block) -> tuple[TableBlock, Fills]:
        assert isinstance(block, TableBlock)
        means = fill(self.network, self.watch.tame_rows(block))[:, self.network.inputs :]
        return block, self.watch.fills(block, means)

    def _in_turn(self, rows: Rows, blame: Array, expected: Array) -> tuple[Array, Array]:
        """Blank each row's worst column and judge the rest again, as one fault implicates many."""
        owners = np.repeat(np.arange(len(self.watch.spans)), rows.widths or 1)
        present = np.ones(rows.x.shape, bool) if rows.present is None else rows.present.copy()
        # A column that the network did not see keeps the blame that it has.
        settled, numbers = self._by_column(present) == 0, np.arange(len(rows))
        for _ in range(CULPRITS - 1):
            worst = np.where(settled, -1, blame).argmax(axis=1)
            settled[numbers, worst] = True
            present &= owners != worst[:, None]
            verdict = judge(self.network, replace(rows, present=present))
            # What was expected of earlier culprits rested on this one, which may be wrong too.
            mattered = blame[numbers, worst, None] > GRAVE
            renewed = present | (mattered & (owners != worst[:, None]))
            expected = np.where(renewed, verdict.expected, expected)
            blame = np.where(settled, blame, self._by_column(verdict.blame))
        return blame, expected

    def _by_column(self, cells: Array) -> Array:
        starts = [span.start for span in self.watch.spans]
        sums = np.add.reduceat(cells, starts, axis=1, dtype=float)
        return np.pad(sums, [(0, 0), (0, len(self._names) - len(starts))])

    def _values(self, block: TableBlock, places: Array, matrix: Array) -> tuple[Array, Array]:
        """For each row, the observed and the expected value of the column at its place."""
        observed: Array = np.full(len(places), np.nan, self._value_type)
        expected = observed.copy()
        for place in np.unique(places[places >= 0]).tolist():
            rows = np.flatnonzero(places == place)
            values = self.watch.observed(block, place, rows)
            if values.dtype == object:
                observed, expected = (
                    part.astype(object, copy=False) for part in (observed, expected)
                )
            observed[rows] = values
            expected[rows] = self.watch.expected(place, matrix[rows])
        return observed, expected

    def _novelties(self, block: TableBlock) -> dict[int, Array]:
        found = self.watch.novelties(block)
        for place, novel in found.items():
            if self.watch.columns[place].is_idle and len(novel) >= MANY_ROWS and novel.all():
                warnings.warn(
                    f"Column '{self._names[place]}' never varied in training and now has other "
                    "values throughout, so these rows are all strange. If that is to be expected, "
                    "leave the column out.",
                    DataWarning,
                    stacklevel=2,
                )
        return found

    @cached_property
    def _names(self) -> Array:
        return np.array([column.name for column in self.watch.columns], object)

    @cached_property
    def _value_type(self) -> type:
        return object if any(column.categories for column in self.watch.columns) else float

    @cached_property
    def _novelty_chances(self) -> Array:
        """For each column, that of a new value in it or in any column that has them more rarely."""
        rates = np.array([column.novelty for column in self.watch.columns])
        rising = np.sort(rates)
        return np.asarray(
            np.cumsum(rising)[np.searchsorted(rising, rates, "right") - 1] + NEVER_SEEN
        )
