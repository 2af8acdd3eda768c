"""The base of all that a plugin registers."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

from pydantic import (
    PrivateAttr,
    model_serializer,
    model_validator,
)

from neuroevo.components.ranges import Range
from neuroevo.options import Options


class Component(Options):
    """What a plugin registers and a recipe asks for by name."""

    name: str = ""

    evolvable: ClassVar[bool] = False
    """True if a float option may be a range, `[low, high]`. The option then holds its middle."""
    _ranges: Mapping[str, Range] = PrivateAttr({})

    @property
    def ranges(self) -> Mapping[str, Range]:
        return self._ranges

    @classmethod
    def unimplemented(cls) -> list[str]:
        """The required methods that the class lacks."""
        return sorted(cls.__abstractmethods__)

    def replace(self, **changes: Any) -> Self:
        copy = super().replace(**changes)
        copy._ranges = {key: span for key, span in self._ranges.items() if key not in changes}
        return copy

    @model_validator(mode="wrap")
    @classmethod
    def _read_ranges(cls, table: Any, validate: Callable[[Any], Self]) -> Self:
        ends = {
            key: table[key]
            for key, field in cls.model_fields.items()
            if cls.evolvable and field.annotation is float
            if isinstance(table, dict) and isinstance(table.get(key), list | tuple)
        }
        if not ends:
            return validate(table)
        for key, pair in ends.items():
            if len(pair) != 2 or not all(isinstance(end, int | float) for end in pair):
                raise ValueError(f"{key} should be a number or a range [low, high], not {pair}")
            if not pair[0] < pair[1]:
                raise ValueError(f"the range of {key} should run from low to high, not {pair}")
        for end in (0, 1):
            validate(table | {key: pair[end] for key, pair in ends.items()})
        ranges = {key: Range(*map(float, pair)) for key, pair in ends.items()}
        component = validate(table | {key: span.at(0.5) for key, span in ranges.items()})
        component._ranges = ranges
        return component

    @model_serializer(mode="wrap")
    def _write_ranges(self, serialise: Callable[[Self], dict[str, Any]]) -> dict[str, Any]:
        return serialise(self) | {key: [span.low, span.high] for key, span in self._ranges.items()}
