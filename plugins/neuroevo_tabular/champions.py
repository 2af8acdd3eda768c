"""The ensemble of each generation's best members."""

from dataclasses import replace
from typing import Any, Self

from pydantic import PrivateAttr

import neuroevo
from neuroevo import Export, Member, Splits, Stack, Stage, best_first, option
from neuroevo_archives.ensemble import averaged
from neuroevo_tabular.network import TableNetwork


class Champions(neuroevo.Archive):
    """The best of every generation, averaged. Under `folds`, errors compare only within one.

    >>> kept = [Member("1.4", {}, 8, steps=9)]
    >>> scored = [Member(f"2.{n}", {}, 8, steps=9) for n in (1, 1, 2, 3)]
    >>> [member.id for member in Champions(size=2).update(kept, scored)]
    ['2.1', '2.2', '1.4']
    """

    size: int = option(2, "Members kept from each generation.", ge=1, le=1000)

    _stage: Any = PrivateAttr()

    def given(self, stage: Stage) -> Self:
        archive = self.replace()
        archive._stage = stage
        return archive

    def update(self, kept: list[Member], scored: list[Member]) -> list[Member]:
        """The latest come first. Untrained founders stay only until the first generation."""
        best: dict[str, Member] = {}
        for member in best_first(scored):
            best.setdefault(member.id, member)
        champions = [member.replace(carried=None) for member in best.values()][: self.size]
        ids = {member.id for member in champions}
        return champions + [member for member in kept if member.steps and member.id not in ids]

    def export(self, kept: list[Member], network: Export, data: Splits) -> Stack:
        genome, learner = self._stage.genome, self._stage.learner
        if not isinstance(genome, TableNetwork):
            return averaged(list(map(network, kept)))
        encoder, decoder = genome.export_mean(
            [learner.genome_at(member.settings).weights(member.genes) for member in kept],
            classes=self._stage.task.output == "class",
        )
        alone = network(kept[0])  # it has the layers of earlier stages, and the task's ending
        encoders, decoders = (*alone.encoder[:-1], encoder), (decoder, *alone.decoder[1:])
        return replace(alone, encoder=encoders, decoder=decoders)
