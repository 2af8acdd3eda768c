"""The archive: the best mixture of each niche, and the detector that they make together."""

import math
from typing import Self, cast

import numpy as np
from pydantic import PrivateAttr
from threadpoolctl import threadpool_limits

import neuroevo
from neuroevo import Array, Export, Genes, Member, Splits, Stack, Stage, best_first, option
from neuroevo_anomalies.density import Density
from neuroevo_anomalies.gaussians import living
from neuroevo_anomalies.neighbours import Neighbours
from neuroevo_anomalies.network import filler, judge
from neuroevo_anomalies.trimmed_em import TrimmedEM

TRIM = "trainer.trim"
LENIENT_WIDTH, STRICT_WIDTH = 32, 12
"""Of the mixtures that fill and explain, which costs much more for each component than judging."""
HELD_OUT_CELLS, FILLER_CELLS = 30_000, 200_000


class Committee(neuroevo.Archive):
    """The best mixture for each band of width and of trimming. Together they are a detector.

    Fitness alone would keep only fine mixtures that trim little, which also fit the anomalies.

    >>> stage = Stage(genome="mixture", task="density", trainer="trimmed-em", width=63)
    >>> Committee(width_bands=3).given(stage).niche(Member("0.1", {}, width=8))
    (1, 0)
    """

    width_bands: int = option(4, "Niches along the number of components.", ge=1, le=20)
    trim_bands: int = option(3, "Niches along the range of `trainer.trim`.", ge=1, le=20)
    neighbours: int = option(
        3000, "Rows that the detector keeps, to judge by distance too.", ge=0, le=100_000
    )
    nearness: float = option(0.7, "The share of the score that their distance gives.", ge=0, le=1)

    _stage: Stage = PrivateAttr()

    def given(self, stage: Stage) -> Self:
        if not (isinstance(stage.task, Density) and isinstance(stage.trainer, TrimmedEM)):
            raise neuroevo.RecipeError(
                f"the archive '{self.name}' needs the task 'density' and the trainer 'trimmed-em'"
            )
        archive = self.replace()
        archive._stage = stage
        return archive

    def niche(self, member: Member) -> tuple[int, int]:
        width = math.log(member.width) / math.log((self._stage.width or 1) + 1)
        trims = self._stage.ranges.get(TRIM)
        trim = trims.position(member.settings[TRIM]) if trims else 0
        return _band(width, self.width_bands), _band(trim, self.trim_bands)

    def update(self, kept: list[Member], scored: list[Member]) -> list[Member]:
        elites: dict[tuple[int, int], Member] = {}
        for member in best_first(kept + scored):
            if member.genes["weight"].any():  # or it has not been trained
                elites.setdefault(self.niche(member), member)
        return list(elites.values())

    def export(self, kept: list[Member], network: Export, data: Splits) -> Stack:
        with threadpool_limits(1):  # small products lose more to threads than they gain
            return self._detector(kept, data)

    def _detector(self, kept: list[Member], data: Splits) -> Stack:
        task = cast(Density, self._stage.task)
        space, inputs = task.space, data.rows.x.shape[1]
        held_out = task.arrays(data.validation[: max(300, HELD_OUT_CELLS // inputs)])["x"]
        refitted = max(self._stage.trainer.batch_size, FILLER_CELLS // inputs)
        known = task.arrays(data.train[:refitted])["x"]

        lenient = self._refitted(_fittest(kept, LENIENT_WIDTH), known)
        strict = _fittest(
            [member for member in kept if self.niche(member)[1]] or kept, STRICT_WIDTH
        )
        neighbours = None
        if self.neighbours:
            # No row is its own neighbour, so validation rows can be among them and stay held out.
            kept_rows = task.arrays(data.rows[: self.neighbours])["x"]
            neighbours = Neighbours.of(kept_rows, space.variance, self.nearness)
        mixtures = [living(member.genes) for member in kept]
        first = filler(lenient, space)
        second = judge(mixtures, (lenient, strict.genes), neighbours, space, held_out)
        return Stack(inputs, (first,), (second,), output="anomaly")

    def _refitted(self, member: Member, x: Array) -> Genes:
        """On more rows and with next to no trimming, since blanks fall in unusual rows too."""
        stage, rng = self._stage.at(member.settings), np.random.default_rng(0)
        trainer = cast(TrimmedEM, stage.trainer)
        trainer = trainer.replace(trim=0.005, noise=3 * trainer.noise)
        fitting = trainer.fitting(cast(Density, stage.task).space)
        return fitting.fit(fitting.fit(member.genes, x, rng), x, rng)


def _band(position: float, bands: int) -> int:
    return min(int(position * bands), bands - 1)


def _fittest(kept: list[Member], widest: int) -> Member:
    return next((member for member in kept if member.width <= widest), kept[0])
