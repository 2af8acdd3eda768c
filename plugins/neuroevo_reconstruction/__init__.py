"""The autoencoder's task: give back the input."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal, cast

import numpy as np
from pydantic import model_validator

import neuroevo
from neuroevo import (
    Array,
    AutoencoderGenome,
    Batch,
    Genes,
    Genome,
    Rows,
    Stack,
    Tensor,
    activate,
    ops,
    option,
)
from neuroevo_reconstruction.contrast import contrastive_loss
from neuroevo_reconstruction.probes import LABELS, Probe, run_probes

OUTPUT_RANGES = {"sigmoid": (0, 1), "tanh": (-1, 1), "relu": (0, np.inf)}
MOVED = {
    "warp": 'warp = {{ affine = {0}, elastic = {0}, share = 0.5, target = "warped" }}',
    "code_noise": "code-noise = {{ deviation = {0} }}",
}


class Reconstruction(neuroevo.Task):
    """Reconstruct each row. The error is its squared error, summed over features."""

    loss_function: Literal["squared_error", "cross_entropy"] = option(
        "squared_error", "What training lowers: half the squared error, or the cross-entropy."
    )
    contrast: float = option(
        0.0, "Weight of a loss that gives two corruptions of a row codes nearer than others'.", ge=0
    )
    temperature: float = option(0.25, "Of that loss; lower minds the nearest rows more.", gt=0)
    probes: list[Probe] = option(["svm"], "Classifiers that test the finished network.")
    probe_rows: int = option(60_000, "The most rows that a probe is fitted on.", ge=10)

    percentages: ClassVar[Mapping[str, str]] = LABELS

    @model_validator(mode="before")
    @classmethod
    def _refuse_moved_options(cls, table: Any) -> Any:
        steps = [
            f"{name} is now a corruption. Remove it"
            + (f", and give the stage corruptions.{new.format(table[name])}" if table[name] else "")
            for name, new in MOVED.items()
            if isinstance(table, dict) and name in table
        ]
        if steps:
            raise ValueError("; ".join(steps))
        return table

    def arrays(self, rows: Rows) -> Mapping[str, Array]:
        return {"x": rows.x} | ({} if rows.present is None else {"present": rows.present})

    def check(self, genome: Genome, rows: Rows) -> None:
        if self.contrast and not isinstance(genome, AutoencoderGenome):
            raise neuroevo.RecipeError(f"contrast needs a code, and '{genome.name}' has none.")
        activation = genome.output_activation
        if self.loss_function == "cross_entropy" and activation != "sigmoid":
            raise neuroevo.RecipeError(
                f"cross_entropy needs genome.output_activation = 'sigmoid', not '{activation}'. "
                "Change that, or set task.loss_function = 'squared_error'."
            )
        low, high = OUTPUT_RANGES.get(activation, (-np.inf, np.inf))
        if rows.x.min() < low - 1e-6 or rows.x.max() > high + 1e-6:
            raise neuroevo.RecipeError(
                f"its input can leave the range {low} to {high}, which a "
                f"{activation} output cannot. Set genome.output_activation = 'linear'."
            )

    def loss(self, genome: Genome, genes: Genes, batch: Batch) -> Tensor:
        if isinstance(self.contrast, float) and not self.contrast:  # an evolved one is a tensor
            return self._misfit(genome, genome.apply(genes, batch["x"]), batch)
        coder = cast(AutoencoderGenome, genome)
        code, other = (view.encode(genes, batch["x"]) for view in (coder, coder.redrawn()))
        misfit = self._misfit(genome, coder.decode(genes, code), batch)
        return misfit + self.contrast * contrastive_loss(code, other, self.temperature)

    def _misfit(self, genome: Genome, output: Tensor, batch: Batch) -> Tensor:
        if self.loss_function == "squared_error":
            return ops.mean(_squared_errors(genome, output, batch)) / 2
        return ops.mean(_sum_present(ops.softplus(output) - output * batch["x"], batch))

    def errors(self, genome: Genome, genes: Genes, batch: Batch) -> Tensor:
        return _squared_errors(genome, genome.apply(genes, batch["x"]), batch)

    def evaluate(self, stack: Stack, train: Rows, test: Rows) -> dict[str, float]:
        probed = run_probes(self.probes, stack, train[: self.probe_rows], test)
        return {"squared_error": self.error(stack, test)} | probed


def _squared_errors(genome: Genome, output: Tensor, batch: Batch) -> Tensor:
    return _sum_present(ops.square(activate(genome.output_activation, output) - batch["x"]), batch)


def _sum_present(values: Tensor, batch: Batch) -> Tensor:
    """Sum each row, leaving out the cells that were missing."""
    return ops.sum(
        ops.where(batch["present"], values, 0.0) if "present" in batch else values, axis=1
    )


@neuroevo.hookimpl
def register_tasks(register: neuroevo.Register) -> None:
    register("reconstruction", Reconstruction)
