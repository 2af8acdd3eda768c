"""The archive of MAP-Elites: Mouret and Clune, "Illuminating search spaces by mapping elites"."""

from typing import ClassVar, Self

from pydantic import field_validator

import neuroevo
from neuroevo import Member, Stage, best_first, option


class Grid(neuroevo.Archive):
    """The best member in each cell of a grid over any measures."""

    over: dict[str, list[float]] = option(
        ..., "For width, or a measure of the stage's fitness: [low, high].", min_length=1
    )
    cells: int = option(10, "Along each measure. The end cells take what lies beyond.", ge=1)

    saves_models: ClassVar[bool] = True

    @field_validator("over")
    @classmethod
    def _check_bounds(cls, over: dict[str, list[float]]) -> dict[str, list[float]]:
        for name, bounds in over.items():
            if len(bounds) != 2 or not bounds[0] < bounds[1]:
                raise ValueError(f"{name} should be [low, high], not {bounds}")
        return over

    def given(self, stage: Stage) -> Self:
        for name in self.over:
            stage.require_measure(name)
        return self

    def update(self, kept: list[Member], scored: list[Member]) -> list[Member]:
        ranked, elites = best_first(kept + scored), dict[tuple[int, ...], Member]()
        for member in ranked:
            if member.shortfall == ranked[0].shortfall:
                elites.setdefault(self.cell(member), member)
        return list(elites.values())

    def cell(self, member: Member) -> tuple[int, ...]:
        shares = (
            (member.value(name) - low) / (high - low) for name, (low, high) in self.over.items()
        )
        return tuple(min(max(int(share * self.cells), 0), self.cells - 1) for share in shares)
