"""The members that a stage starts from, if they are not to be random."""

from collections.abc import Mapping
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any, Self

from pydantic_core import core_schema

from neuroevo.components.genes import frozen_copy
from neuroevo.components.member import Member


@dataclass(frozen=True)
class Founders:
    """An option that takes a run's folder or, from Python, a run, members or genes."""

    source: str = ""
    """A path, whose members are read once the recipe is known to be valid."""
    members: tuple[Member, ...] = ()

    @classmethod
    def of(cls, given: Any) -> Self:
        if isinstance(given, cls):
            return given
        if isinstance(given, str | Path):
            return cls(str(given))
        given = getattr(given, "population", given)
        listed = given if isinstance(given, list | tuple) else [given]
        if not listed or not all(isinstance(item, Member | Mapping) for item in listed):
            raise ValueError("should be a run's folder or, from Python, a list of members or genes")
        members = [item if isinstance(item, Member) else Member("", item, 0) for item in listed]
        sound = [member for member in members if not member.diverged] or members
        return cls("", tuple(member.replace(genes=frozen_copy(member.genes)) for member in sound))

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> core_schema.CoreSchema:
        as_text = core_schema.plain_serializer_function_ser_schema(attrgetter("source"))
        return core_schema.no_info_plain_validator_function(cls.of, serialization=as_text)
