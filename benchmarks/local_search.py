"""Local search beside Keras's default `fit` on one model per member.

Both start from the same weights and take the same batches, so they must reach the same error.
Each side has its own process, so that `fit` gets TensorFlow's defaults and not neuroevo's.
"""

import multiprocessing
import os
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from neuroevo import Array, Clock, Genes, Member, Objective, Rows
from neuroevo.data import Splits
from neuroevo.engine import Engine, members_per_call
from neuroevo.member import freeze
from neuroevo_gradient import GradientDescent
from neuroevo_reconstruction import Reconstruction
from neuroevo_tied_ga import Tied

MEMBERS, ROWS, ROUNDS, RATE = 5, 25_600, 4, 1e-3


@dataclass(frozen=True)
class Work:
    inputs: int
    width: int
    batch_size: int

    def rows(self) -> Array:
        rng = np.random.default_rng(0)
        logits = rng.normal(size=(ROWS, 20)) @ rng.normal(size=(20, self.inputs))
        return np.asarray(1 / (1 + np.exp(-logits)), np.float32)

    def founders(self) -> list[Genes]:
        rngs = np.random.default_rng(1).spawn(MEMBERS)
        return [freeze(Tied().create(self.inputs, self.width, rng)) for rng in rngs]


@dataclass(frozen=True)
class Timing:
    first: float
    """Includes compiling."""
    later: float
    error: float


def timed(one_round: Callable[[], object], error: Callable[[], float]) -> Timing:
    seconds = []
    for _ in range(ROUNDS):
        started = time.perf_counter()
        one_round()
        seconds.append(time.perf_counter() - started)
    return Timing(seconds[0], statistics.median(seconds[1:]), error())


def compiled(work: Work) -> Timing:
    trainer = GradientDescent(learning_rate=RATE, schedule="constant")
    objective = Objective(Tied(), Reconstruction(loss_function="cross_entropy"))
    per_call = members_per_call(work.inputs * work.width, work.inputs, work.batch_size)
    engine = Engine(objective, trainer, Splits(Rows(work.rows()), ROWS), per_call)
    members = [Member("", genes, work.width) for genes in work.founders()]
    batches = np.arange(ROWS, dtype=np.int32).reshape(-1, work.batch_size)
    clock = Clock(np.zeros(len(batches)), np.zeros(len(batches)))

    def one_round() -> None:
        members[:] = engine.train(members, [batches] * MEMBERS, clock)

    return timed(one_round, lambda: statistics.fmean(engine.score(members)))


def keras_fit(work: Work) -> Timing:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    import keras
    from keras import ops

    class TiedModel(keras.Model):  # type: ignore[misc]
        def __init__(self, genes: Genes) -> None:
            super().__init__()
            self.genes = {name: keras.Variable(array) for name, array in genes.items()}

        def call(self, x: Any) -> Any:
            kernel = self.genes["kernel"]
            code = ops.sigmoid(ops.matmul(x, kernel) + self.genes["code_bias"])
            return ops.matmul(code, ops.transpose(kernel)) + self.genes["output_bias"]

    x, models = work.rows(), [TiedModel(genes) for genes in work.founders()]
    for model in models:
        model.compile(keras.optimizers.Adam(RATE), lambda x, z: ops.sum(ops.softplus(z) - z * x, 1))

    def one_round() -> None:
        for model in models:
            model.fit(x, x, batch_size=work.batch_size, shuffle=False, verbose=0)

    def error() -> float:
        outputs = (np.asarray(ops.sigmoid(model(x))) for model in models)
        return statistics.fmean(np.square(output - x).sum(axis=1).mean() for output in outputs)

    return timed(one_round, error)


def apart(side: Callable[[Work], Timing], work: Work) -> Timing:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(side, work).result()


if __name__ == "__main__":
    print("| Layer | Batch | `fit` | neuroevo | Ratio | First round: `fit` | neuroevo |")
    print("| --- " * 7 + "|")
    headline = [Work(784, 500, 256), Work(500, 250, 256), Work(250, 100, 256), Work(100, 50, 256)]
    for work in [*headline, Work(784, 500, 128)]:
        theirs, ours = apart(keras_fit, work), apart(compiled, work)
        np.testing.assert_allclose(ours.error, theirs.error, rtol=0.01)
        print(
            f"| {work.inputs}-{work.width} | {work.batch_size} | {theirs.later:.2f} "
            f"| {ours.later:.2f} | {theirs.later / ours.later:.1f} "
            f"| {theirs.first:.2f} | {ours.first:.2f} |",
            flush=True,
        )
