"""How often a normal row is as strange as a given one, estimated from held-out rows."""

from functools import cached_property
from typing import Self

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat

from neuroevo.backend import Array
from neuroevo.errors import NeuroevoError

FALSE_ALARMS = 0.01
MAX_SCORES = 10_000
TAIL_ROWS = 10
ROUNDING = 1e-3
"""Scores this close are ties, as the same row's score can differ in its last digits."""


def check_false_alarms(share: object) -> None:
    if not (isinstance(share, int | float | np.floating) and 0 < share < 1):
        raise NeuroevoError(
            f"The share of false alarms must be between 0 and 1, such as 0.01 for 1%, not {share}."
        )


class Calibration(BaseModel):
    """A score's rank among held-out ones, and past the last few of those, an exponential tail.

    The tail's rate is itself uncertain. Averaging over that gives Lomax's distribution, so that
    a small table gets no more false alarms than a large one.

    >>> calibration = Calibration.of(np.arange(999) / 10)
    >>> round(calibration.threshold(0.05), 1)
    94.9
    >>> calibration.percentiles(np.array([49.95])).tolist()
    [50.0]
    """

    scores: list[FiniteFloat] = Field(min_length=1)
    """From the highest down."""

    @classmethod
    def of(cls, scores: Array) -> Self:
        return cls(scores=np.sort(scores[:MAX_SCORES].astype(float))[::-1].round(4).tolist())

    def threshold(self, share: float) -> float:
        """The score that this share of new normal rows exceed."""
        (count, start, total), rank = self._tail, share * (len(self.scores) + 1)
        if rank >= count + 1:
            return self.scores[min(int(rank + 1e-9), len(self.scores)) - 1] + ROUNDING
        return float(start + total * ((rank / (count + 1)) ** (-1 / max(count, 1)) - 1))

    def percentiles(self, scores: Array) -> Array:
        """The percentage of normal rows that are less strange."""
        count, start, total = self._tail
        higher = len(self.scores) - np.searchsorted(self._rising, scores - ROUNDING)
        beyond = (count + 1) * (1 + np.maximum(scores - start, 0) / total) ** -max(count, 1)
        ranks = np.where(scores <= start, higher + 1, beyond)
        return np.asarray((100 - 100 * ranks.astype(float) / (len(self.scores) + 1)).round(4))

    @cached_property
    def _rising(self) -> Array:
        return np.array(self.scores[::-1])

    @cached_property
    def _tail(self) -> tuple[int, float, float]:
        """How many scores are in the tail, where it starts, and the sum of their excesses."""
        count = min(TAIL_ROWS, len(self.scores) // 2)
        excesses = np.array(self.scores[: max(count, 1)]) - self.scores[count]
        # One gross anomaly among them should not hide all lesser ones.
        capped = np.minimum(excesses, 8 * np.median(excesses))
        return count, self.scores[count] + ROUNDING, max(float(capped.sum()), 0.1)
