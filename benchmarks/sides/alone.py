"""What is measured on neuroevo by itself: its use of the processor, its overhead and Ray."""

import time
from typing import Any

import numpy as np

from neuroevo.backend import jit, ops
from neuroevo.evolution import loop
from neuroevo.evolution.state import State
from neuroevo.training.cluster import connected
from neuroevo.training.engine import Engine
from neuroevo.training.program import Program
from sides.work import Timing, Work, evolve, quickest


def product_rate() -> float:
    """The machine's float32 GFLOP/s on large square matrices, in the best of three libraries."""
    import torch

    square = np.random.default_rng(0).random((2048, 2048), np.float32)
    tensor, held, product = torch.from_numpy(square), ops.convert_to_tensor(square), jit(ops.matmul)
    ways = [
        lambda: square @ square,
        lambda: tensor @ tensor,
        lambda: np.asarray(product(held, held)),
    ]
    return 2 * len(square) ** 3 / min(quickest(way, 10) for way in ways) / 1e9


def anatomy(work: Work) -> tuple[float, float]:
    """A tied layer's GFLOP/s in training, and the share of a generation outside of training."""
    place, spans = work.first_stage(), []

    class Watched(Engine):
        def _new_program(self, stacked: Any) -> Program:
            program = super()._new_program(stacked)

            def timed(*arguments: Any) -> Any:
                started, (genes, carried) = time.perf_counter(), program.round(*arguments)
                np.asarray(genes["code_bias"])  # JAX returns before it has finished
                spans.append((started, time.perf_counter()))
                return genes, carried

            return program._replace(round=timed)

    engine, state = Watched(place.learner, place.data, place.plan), State(place.stage.generations)
    records = (step.record for step in loop.evolve(place, engine, 0, state) if step.number)
    rows, started = next(records).rows_trained, time.perf_counter()
    spans.clear()
    rows = list(records)[-1].rows_trained - rows
    whole, training, reached = time.perf_counter() - started, 0.0, 0.0
    for start, end in sorted(spans):  # calls overlap
        training, reached = training + max(0, end - max(start, reached)), max(reached, end)
    products = 5  # two forwards, and three backwards as the input needs no gradient
    operations = 2 * products * rows * place.inputs * place.width
    return operations / training / 1e9, 1 - training / whole


def on_ray(work: Work, workers: int) -> Timing:
    import ray

    ray.init("local", num_cpus=workers, include_dashboard=False, logging_level="error")
    with connected("local") as cluster:
        timing = evolve(work, cluster)
    ray.shutdown()
    return timing
