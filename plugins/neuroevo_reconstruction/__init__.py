"""The autoencoder's task: give back the input."""

from typing import Literal

import numpy as np

import neuroevo
from neuroevo import Batch, Genes, Genome, Rows, Stack, Tensor, activate, ops, option
from neuroevo_reconstruction.probes import Probe, run_probes

OUTPUT_RANGES = {"sigmoid": (0, 1), "tanh": (-1, 1), "relu": (0, np.inf)}
BLOCK_ROWS = 8192


class Reconstruction(neuroevo.Task):
    """Reconstruct each row. The error is its squared error, summed over features."""

    loss_function: Literal["squared_error", "cross_entropy"] = option(
        "squared_error", "What training lowers: half the squared error, or the cross-entropy."
    )
    probes: list[Probe] = option(["svm"], "Classifiers that test the finished network.")

    def check(self, genome: Genome, rows: Rows) -> None:
        activation = genome.output_activation
        if self.loss_function == "cross_entropy" and activation != "sigmoid":
            raise neuroevo.RecipeError(
                f"cross_entropy needs genome.output_activation = 'sigmoid', not '{activation}'. "
                "Change that, or set task.loss_function = 'squared_error'."
            )
        low, high = OUTPUT_RANGES.get(activation, (-np.inf, np.inf))
        if rows.x.min() < low - 1e-6 or rows.x.max() > high + 1e-6:
            raise neuroevo.RecipeError(
                f"its input runs from {rows.x.min():.3g} to {rows.x.max():.3g}, which a "
                f"{activation} output cannot reach. Set genome.output_activation = 'linear'."
            )

    def loss(self, genome: Genome, genes: Genes, batch: Batch) -> Tensor:
        if self.loss_function == "squared_error":
            return ops.mean(self.errors(genome, genes, batch)) / 2
        logits = genome.apply(genes, batch["x"])
        return ops.mean(ops.sum(ops.softplus(logits) - logits * batch["x"], axis=1))

    def errors(self, genome: Genome, genes: Genes, batch: Batch) -> Tensor:
        output = activate(genome.output_activation, genome.apply(genes, batch["x"]))
        return ops.sum(ops.square(output - batch["x"]), axis=1)

    def error(self, stack: Stack, rows: Rows) -> float:
        blocks = np.array_split(rows.x, -(-len(rows) // BLOCK_ROWS))
        total = sum(np.square(stack.predict(x) - x).sum(dtype=np.float64) for x in blocks)
        return float(total / len(rows))

    def evaluate(self, stack: Stack, train: Rows, test: Rows) -> dict[str, float]:
        return {"squared_error": self.error(stack, test)} | run_probes(
            self.probes, stack, train, test
        )


@neuroevo.hookimpl
def register_tasks(register: neuroevo.Register) -> None:
    register("reconstruction", Reconstruction)
