"""Restricted Boltzmann machines under the tied-weight GA, trained by contrastive divergence."""

from typing import Literal, cast

import neuroevo
from neuroevo import Batch, Genes, Genome, Objective, Task, fork, ops, option, uniform
from neuroevo_gradient import GradientDescent
from neuroevo_tied_ga import Tied


class Rbm(Tied):
    """A machine of binary nodes. Its mean activations are those of a tied sigmoid layer."""

    activation: Literal["sigmoid"] = option("sigmoid", "Of the hidden nodes.")
    output_activation: Literal["sigmoid"] = option("sigmoid", "Of the visible nodes.")


class ContrastiveDivergence(GradientDescent):
    """Hinton's CD-k for an 'rbm' genome. The task judges members, and its loss is not used."""

    gibbs_steps: int = option(1, "The k of CD-k.", ge=1, le=25)

    def check(self, genome: Genome, task: Task) -> None:
        if not isinstance(genome, Rbm):
            raise neuroevo.RecipeError(f"{self.name} trains an 'rbm' genome, not '{genome.name}'.")

    def slopes(self, objective: Objective, genes: Genes, batch: Batch) -> Genes:
        machine, visible = cast(Rbm, objective.genome), batch["x"]
        hidden = dreamt_hidden = machine.encode(genes, visible)
        for step in range(self.gibbs_steps):
            states = ops.cast(
                uniform(hidden.shape, fork(batch["seed"], -step)) < dreamt_hidden, "float32"
            )
            # Visible nodes keep their probabilities, which removes noise and suits grey pixels.
            dreamt = ops.sigmoid(machine.decode(genes, states))
            dreamt_hidden = machine.encode(genes, dreamt)
        pairs = ops.concatenate([dreamt, visible]), ops.concatenate([dreamt_hidden, -hidden])
        return {
            "kernel": ops.matmul(ops.transpose(pairs[0]), pairs[1]) / visible.shape[0],
            "code_bias": ops.mean(dreamt_hidden - hidden, axis=0),
            "output_bias": ops.mean(dreamt - visible, axis=0),
        }


@neuroevo.hookimpl
def register_genomes(register: neuroevo.Register) -> None:
    register("rbm", Rbm)


@neuroevo.hookimpl
def register_trainers(register: neuroevo.Register) -> None:
    register("contrastive-divergence", ContrastiveDivergence)
