"""Making new members: founders and children."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from numpy.random import Generator

from neuroevo import ranges
from neuroevo.genome import Genome, Mating, same_shapes
from neuroevo.member import Genes, Member, freeze
from neuroevo.padding import resize, width_of
from neuroevo.randomness import private_random
from neuroevo.ranges import Settings
from neuroevo.recipe import Stage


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

    @private_random()
    def create(self, count: int, same_width: bool = False) -> list[Member]:
        def founder(settings: Settings, rng: Generator) -> Genes:
            genome, central = self._genome(settings), self.species.width
            width = central if same_width else genome.draw_width(central, rng)
            return freeze(genome.create(self.species.inputs, min(width, self.stage.max_width), rng))

        drawn = ranges.spread(self.stage.ranges, count, self.rng)
        if self.stage.strategy.common_ancestor:
            genes = [founder(drawn[0], self.rng.spawn(1)[0])] * count
        else:
            genes = list(map(founder, drawn, self.rng.spawn(count)))
        return [self._born(one, [], settings) for one, settings in zip(genes, drawn, strict=True)]

    def breed(self, pairs: Iterable[Sequence[Member]], count: int) -> list[Member]:
        fresh = iter(ranges.spread(self.stage.ranges, count, self.rng))
        broods = (self._brood(mother, father, fresh) for mother, father in pairs)
        earlier = len(self.children)
        for child in itertools.islice(itertools.chain.from_iterable(broods), count):
            self.children.append(child)
        return self.children[earlier:]

    def adopt(self, genes: Genes, parents: Sequence[Member]) -> Member:
        settings = ranges.blend(self.stage.ranges, [one.settings for one in parents], 0, self.rng)
        return self._born(genes, parents, settings)

    @private_random()
    def _brood(self, mother: Member, father: Member, fresh: Iterator[Settings]) -> list[Member]:
        if not self.stage.variation:
            return [replace(one, id=self._next_id(), parents=(one.id,)) for one in (mother, father)]
        if self.generation <= 1 and self.stage.trainer.epochs and not mother.steps:
            settings = next(fresh, mother.settings)  # untrained parents say nothing about theirs
        else:
            # A generation's first child is not mutated, so that a lone lineage does not drift.
            step = self.stage.strategy.settings_step if self.children else 0
            parents = [mother.settings, father.settings]
            settings = ranges.blend(self.stage.ranges, parents, step, self.rng)
        others = [one.genes for one in self.population if one.id not in (mother.id, father.id)]
        mating = Mating(mother.genes, father.genes, others, self.progress)
        brood = self._genome(settings).vary(mating, self.rng.spawn(1)[0])
        ids = mother.id, father.id
        return [
            replace(self._born(genes, [parent], settings), parents=ids)
            for genes, parent in zip(brood, itertools.cycle((mother, father)))
        ]

    def _born(self, genes: Genes, parents: Sequence[Member], settings: Settings) -> Member:
        """A member that takes after its first parent, if it has any."""
        width = self.species.width
        if axes := self.stage.genome.width_axes:
            width = min(width_of(genes, axes), self.stage.max_width)
            genes = resize(genes, axes, width)
        ids = tuple(parent.id for parent in parents)
        member = Member(self._next_id(), freeze(genes), width, ids, settings=settings)
        if not parents:
            return member
        parent = parents[0]
        carried = parent.carried if same_shapes(member.genes, parent.genes) else None
        return replace(member, carried=carried, steps=parent.steps, schedule=parent.schedule)

    def _genome(self, settings: Settings) -> Genome:
        return self.stage.learner.at(settings).genome

    def _next_id(self) -> str:
        self.births += 1
        return f"{self.generation}.{self.births}"
