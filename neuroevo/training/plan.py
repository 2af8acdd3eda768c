"""How a stage computes. Shapes and the device decide, never timing, so that runs repeat."""

from dataclasses import dataclass
from typing import Self

from neuroevo.backend import device
from neuroevo.recipe.schema import Stage
from neuroevo.training.threads import lanes

SCORING_ROWS = 512
CPU_BATCHING_LIMIT = 10_000_000
"""Multiplications in a member's step past which it keeps a CPU busy by itself."""
FEWEST_IN_A_LANE = 5
FLOATS_PER_CALL = {"cpu": 2**24, "gpu": 2**27}


@dataclass(frozen=True)
class Plan:
    per_call: int = 1
    """Members that train at once."""
    precision: str = "float32"
    pad: bool = True
    """False if all members have one width."""

    @classmethod
    def of(cls, stage: Stage, parameters: int, inputs: int, batch_size: int) -> Self:
        kind = device().kind
        training_on_cpu = kind == "cpu" and stage.trainer.epochs > 0
        wide = training_on_cpu and parameters * batch_size > CPU_BATCHING_LIMIT
        fitting = FLOATS_PER_CALL[kind] // (parameters + inputs * max(batch_size, SCORING_ROWS))
        if training_on_cpu:
            fitting = min(fitting, _lane_size(stage.strategy.trainees) or fitting)
        alone = wide or not stage.genome.batchable
        per_call = stage.members_per_call or (1 if alone else max(1, fitting))
        precision: str = stage.precision
        if precision == "auto":
            quicker = wide and per_call == 1 and device().bfloat16
            precision = "bfloat16" if quicker else "float32"
        return cls(min(per_call, stage.strategy.population), precision, stage.strategy.breeds)


def _lane_size(trainees: int) -> int | None:
    """Small products do not spread over cores, so split the members: evenly, to compile once."""
    counts = range(min(lanes(), trainees // FEWEST_IN_A_LANE), 1, -1)
    return next((trainees // count for count in counts if trainees % count == 0), None)
