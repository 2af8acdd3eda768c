"""Other ways to train a member. Each takes the engine's place in the same DEAP loop."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from neuroevo import Array, Clock, Genes, Member, Stage, is_kernel
from neuroevo.components.genes import freeze
from neuroevo.data.rows import Splits
from neuroevo.training.engine import Engine
from neuroevo.training.plan import Plan


def layers_of(genes: Genes) -> list[tuple[Any, Any]]:
    """The kernel and bias of each layer of a tied, an EvoAE or a fine-tuned member."""
    if "kernel" in genes:
        kernel = genes["kernel"]
        return [(kernel, genes["code_bias"]), (None, genes["output_bias"])]
    if "incoming" in genes:
        return [(genes["incoming"], genes["code_bias"]), (genes["outgoing"], genes["output_bias"])]
    kernels = sorted((name for name in genes if name.endswith("_0")), key=_depth)
    return [(genes[name], genes[f"{name[:-1]}1"]) for name in kernels]


def _depth(name: str) -> tuple[bool, int]:
    return name.startswith("decoder"), int(name[len("encoder") : -2])


class Peer(Engine):
    @classmethod
    def engine(cls, stage: Stage, data: Splits, plan: Plan) -> Engine:
        return cls(stage.learner, data, plan)

    @cached_property
    def options(self) -> dict[str, Any]:
        return self.learner.trainer.model_dump() | self.learner.task.model_dump()

    def train(
        self, members: Sequence[Member], batches: Sequence[Array], clock: Clock, seed: int = 0
    ) -> list[Member]:
        pairs = zip(members, batches, strict=True)
        trained = [self.train_one(member, numbers, clock) for member, numbers in pairs]
        return [
            replace(member, error=error, fitness=None, steps=member.steps + len(clock.progress))
            for member, error in zip(trained, self.score(trained), strict=True)
        ]

    def train_one(self, member: Member, batches: Array, clock: Clock) -> Member:
        raise NotImplementedError


@dataclass
class Compiled:
    model: Any
    genes: dict[str, Any]
    mask: Any


class KerasDefault(Peer):
    """`fit` at its defaults. A model is compiled for each shape and reused, which is a kindness."""

    tuned = False

    @cached_property
    def models(self) -> dict[int, Compiled]:
        return {}

    def train_one(self, member: Member, batches: Array, clock: Clock) -> Member:
        steps, x = len(clock.progress), self.data.train.x
        loaded, epochs = self._loaded(member), steps * batches.shape[1] // len(x)
        for variable in loaded.model.optimizer.variables:
            if variable.name != "learning_rate":
                variable.assign(np.zeros(variable.shape))
        if self.tuned and epochs > 1:  # each epoch of `fit` has a fixed cost
            x, epochs = np.tile(x, (epochs, 1)), 1
        shuffle = len(batches) > 1
        loaded.model.fit(x, x, batches.shape[1], epochs, verbose=0, shuffle=shuffle)
        return replace(member, genes=freeze({k: gene.numpy() for k, gene in loaded.genes.items()}))

    def score(self, members: Sequence[Member]) -> list[float]:
        x = self.data.validation.x
        logits = (self._loaded(member).model.predict_on_batch(x) for member in members)
        outputs = (1 / (1 + np.exp(-z.reshape(x.shape))) for z in logits)  # a tuned model flattens
        return [float(np.square(output - x).sum(axis=1).mean()) for output in outputs]

    def _loaded(self, member: Member) -> Compiled:
        if member.width not in self.models:
            self.models[member.width] = self._compile(member.genes)
        loaded = self.models[member.width]
        for name, variable in loaded.genes.items():
            variable.assign(member.genes[name])
        if loaded.mask is not None:
            loaded.mask.assign(member.genes["kernel"] != 0)
        return loaded

    def _compile(self, genes: Genes) -> Compiled:
        import keras
        from keras import ops

        class Autoencoder(keras.Model):  # type: ignore[misc]
            def __init__(self) -> None:
                super().__init__()
                self.genes = {name: keras.Variable(array) for name, array in genes.items()}
                self.mask = None
                if "kernel" in genes:
                    self.mask = keras.Variable(np.ones_like(genes["kernel"]), trainable=False)

            def call(self, x: Any) -> Any:
                (first, code_bias), (second, bias) = layers_of(self.genes)
                if second is None:
                    first = first * self.mask
                    second = ops.transpose(first)
                return ops.matmul(ops.sigmoid(ops.matmul(x, first) + code_bias), second) + bias

        def loss(x: Any, z: Any) -> Any:
            if self.options["loss_function"] == "cross_entropy":
                return ops.sum(ops.softplus(z) - z * x, axis=1)
            return ops.sum(ops.square(ops.sigmoid(z) - x), axis=1) / 2

        model, rate, rows = Autoencoder(), self.options["learning_rate"], len(self.data.train)
        adam = self.options["optimizer"] == "adam"
        optimizer = keras.optimizers.Adam(rate) if adam else keras.optimizers.SGD(rate, 0.9)
        steps = round(self.options["epochs"] * rows / (self.options["batch_size"] or rows))
        best = {"jit_compile": True, "steps_per_execution": min(steps, 32)} if self.tuned else {}
        model.compile(optimizer, loss, **best)
        return Compiled(model, model.genes, model.mask)


class KerasTuned(KerasDefault):
    tuned = True


class Torch(Peer):
    """A plain loop with PyTorch's fused optimisers, on rows that are tensors already."""

    autocast = False

    @cached_property
    def x(self) -> Any:
        import torch

        return torch.from_numpy(self.data.rows.x)

    def train_one(self, member: Member, batches: Array, clock: Clock) -> Member:
        import torch

        genes = {
            name: torch.tensor(gene, requires_grad=True) for name, gene in member.genes.items()
        }
        sparse = [
            genes[name] for name, gene in member.genes.items() if is_kernel(gene) and not gene.all()
        ]
        masks = [(kernel != 0).float() for kernel in sparse]
        if self.options["optimizer"] == "adam":
            optimizer: Any = torch.optim.Adam(genes.values(), eps=1e-7, fused=True)
        else:
            optimizer = torch.optim.SGD(genes.values(), momentum=0.9, fused=True)
        if member.carried and not self.options["restart"]:
            for name, gene in genes.items():
                optimizer.state[gene] = {
                    k: moment.clone() for k, moment in member.carried[name].items()
                }

        rates = self.learner.at(member.settings).trainer.settings(clock)["learning_rate"]
        numbers = torch.from_numpy(batches).long()
        for step, rate in enumerate(np.broadcast_to(rates, len(clock.progress)).tolist()):
            x = self.x[numbers[step % len(numbers)]]
            optimizer.param_groups[0]["lr"] = rate
            optimizer.zero_grad()
            with torch.autocast("cpu", torch.bfloat16) if self.autocast else nullcontext():
                logits = torch_logits(genes, x)
            torch_loss(logits.float(), x, self.options["loss_function"]).backward()
            optimizer.step()
            with torch.no_grad():
                for kernel, mask in zip(sparse, masks, strict=True):
                    kernel.mul_(mask)
        carried = {name: optimizer.state[gene] for name, gene in genes.items()}
        trained = freeze({name: gene.detach().numpy() for name, gene in genes.items()})
        return replace(member, genes=trained, carried=carried)

    def score(self, members: Sequence[Member]) -> list[float]:
        import torch

        x = self.x[-len(self.data.validation) :]
        each = ({name: torch.tensor(gene) for name, gene in m.genes.items()} for m in members)
        return [2 * float(torch_loss(torch_logits(genes, x), x, "squared_error")) for genes in each]


class TorchAutocast(Torch):
    autocast = True


def torch_logits(genes: Genes, x: Any) -> Any:
    *hidden, (last, bias) = layers_of(genes)
    for kernel, code_bias in hidden:
        x = code_bias.addmm(x, kernel).sigmoid()
    return bias.addmm(x, hidden[0][0].T if last is None else last)


def torch_loss(logits: Any, x: Any, name: str) -> Any:
    from torch.nn import functional

    if name == "cross_entropy":
        return functional.binary_cross_entropy_with_logits(logits, x, reduction="sum") / len(x)
    return functional.mse_loss(logits.sigmoid(), x, reduction="sum") / (2 * len(x))
