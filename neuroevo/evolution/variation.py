"""Making new members: founders and children."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from numpy.random import Generator

from neuroevo.components import ranges
from neuroevo.components.genes import Genes, freeze, same_shapes
from neuroevo.components.genome import Genome, Mating
from neuroevo.components.member import Member
from neuroevo.components.ranges import Settings
from neuroevo.randomness import private_random
from neuroevo.recipe.schema import Stage
from neuroevo.training.padding import cut, width_of


@dataclass(frozen=True)
class Species:
    """The size of a stage's members, once it is placed on the stack."""

    inputs: int
    width: int


@dataclass
class Breeder:
    """The births of one generation."""

    stage: Stage
    species: Species
    generation: int
    progress: float
    population: Sequence[Member]
    rng: Generator
    children: list[Member] = field(default_factory=list)
    births: int = 0

    def __post_init__(self) -> None:
        self.learner, self.spans = self.stage.learner, self.stage.ranges
        self.places = {member.id: place for place, member in enumerate(self.population)}
        self.pool = [member.genes for member in self.population]

    @private_random()
    def create(self, count: int, same_width: bool = False) -> list[Member]:
        def founder(settings: Settings, rng: Generator) -> Genes:
            genome, central = self._genome(settings), self.species.width
            width = central if same_width else genome.draw_width(central, rng)
            return freeze(genome.create(self.species.inputs, min(width, self.stage.max_width), rng))

        drawn = ranges.spread(self.spans, count, self.rng)
        if self.stage.strategy.common_ancestor:
            genes = [founder(drawn[0], self.rng.spawn(1)[0])] * count
        else:
            genes = list(map(founder, drawn, self.rng.spawn(count)))
        return list(map(self._born, genes, drawn))

    def breed(self, pairs: Iterable[Sequence[Member]], count: int) -> list[Member]:
        couples, earlier = list(itertools.islice(pairs, count)), len(self.children)
        fresh = iter(ranges.spread(self.spans, count, self.rng))
        broods = (self._brood(mother, father, fresh) for mother, father in couples)
        with private_random():
            for child in itertools.islice(itertools.chain.from_iterable(broods), count):
                self.children.append(child)
        return self.children[earlier:]

    def adopt(self, genes: Genes, parents: Sequence[Member]) -> Member:
        settings = ranges.blend(self.spans, [one.settings for one in parents], 0, self.rng)
        return self._born(genes, settings, parents[0], [one.id for one in parents])

    def _brood(self, mother: Member, father: Member, fresh: Iterator[Settings]) -> list[Member]:
        if not self.stage.variation:
            return [replace(one, id=self._next_id(), parents=(one.id,)) for one in (mother, father)]
        if self.generation <= 1 and self.stage.trainer.epochs and not mother.steps:
            settings = next(fresh, mother.settings)  # untrained parents say nothing about theirs
        else:
            # A generation's first child is not mutated, so that a lone lineage does not drift.
            step = self.stage.strategy.settings_step if self.children else 0
            parents = [mother.settings, father.settings]
            settings = ranges.blend(self.spans, parents, step, self.rng)
        ids, others = (mother.id, father.id), self.pool.copy()
        for place in sorted({self.places[one] for one in ids if one in self.places}, reverse=True):
            del others[place]
        mating = Mating(mother.genes, father.genes, others, self.progress)
        brood = self._genome(settings).vary(mating, self.rng.spawn(1)[0])
        parents_in_turn = itertools.cycle((mother, father))
        return [self._born(genes, settings, next(parents_in_turn), ids) for genes in brood]

    def _born(
        self, genes: Genes, settings: Settings, like: Member | None = None, ids: Sequence[str] = ()
    ) -> Member:
        """A member that carries on the training of `like`, and has the parents with these ids."""
        axes, widest = self.stage.genome.width_axes, self.stage.max_width
        width = width_of(genes, axes) if axes else self.species.width
        if axes and width > widest:
            genes, width = cut(genes, axes, widest), widest
        genes = freeze(genes)
        inherited: dict[str, Any] = {"settings": settings}
        if like:
            carried = like.carried if same_shapes(genes, like.genes) else None
            inherited |= {"carried": carried, "steps": like.steps, "schedule": like.schedule}
        return Member(self._next_id(), genes, width, tuple(ids), **inherited)

    def _genome(self, settings: Settings) -> Genome:
        return self.learner.at(settings).genome

    def _next_id(self) -> str:
        self.births += 1
        return f"{self.generation}.{self.births}"
