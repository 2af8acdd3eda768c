"""Settings that evolve: where a recipe gives a range, each member has a value of its own."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from numpy.random import Generator

Settings: TypeAlias = Mapping[str, Any]
"""By dotted name, such as `trainer.learning_rate`. Inside a compiled call they are tensors."""


@dataclass(frozen=True)
class Range:
    low: float
    high: float

    @property
    def logarithmic(self) -> bool:
        return self.low > 0

    def at(self, position: float) -> float:
        """The value that far along, from 0 to 1."""
        if self.logarithmic:
            value = self.low * math.pow(self.high / self.low, position)
        else:
            value = self.low + (self.high - self.low) * position
        return min(max(float(value), self.low), self.high)

    def position(self, value: float) -> float:
        if self.logarithmic:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)


def spread(ranges: Mapping[str, Range], count: int, rng: Generator) -> list[Settings]:
    """Random settings, one from each of `count` equal parts of every range.

    A lone member has nothing to be compared with, so it takes the middle.
    """
    if count == 1:
        return [{name: span.at(0.5) for name, span in ranges.items()}]
    positions = {name: (rng.permutation(count) + rng.random(count)) / count for name in ranges}
    return [
        {name: span.at(positions[name][n]) for name, span in ranges.items()} for n in range(count)
    ]


def blend(
    ranges: Mapping[str, Range], parents: list[Settings], step: float, rng: Generator
) -> Settings:
    """The parents' mean, moved at random by about `step` of each range."""
    blended = {}
    for name, span in ranges.items():
        mean = sum(span.position(parent[name]) for parent in parents) / len(parents)
        blended[name] = span.at(mean + rng.normal(0, step))
    return blended
