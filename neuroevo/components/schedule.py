"""The schedule seam: which part of the training rows a member trains on."""

from typing import ClassVar

from neuroevo.components.component import Component


class Schedule(Component):
    """All members train on the same shard, and the shards take turns.

    >>> class Backwards(Schedule):
    ...     def shard(self, turn, place):
    ...         return -turn
    >>> Backwards().shard(turn=1, place=0) % 4
    3
    """

    sharded: ClassVar[bool] = True
    """False if the rows are not cut into shards at all."""

    def shard(self, turn: int, place: int) -> int:
        """The shard of one round of training, as a number that is taken modulo their count.

        `turn` counts generations, and `place` all the rounds that members have had so far.
        """
        return turn
