"""What is measured on neuroevo by itself: its use of the processor, its overhead and Ray."""

import time
from typing import Any

import numpy as np

from neuroevo import Stack
from neuroevo.backend import jit, ops
from neuroevo.evolution.loop import State
from neuroevo.evolution.stages import Site
from neuroevo.training.cluster import connected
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
    job = work.job()
    site = Site(job.recipe.stages[0], 1, Stack(job.test.x.shape[1]), job.data)
    evolution, state, spans = site.evolution(0), State(site.stage.generations), []
    compiled = evolution.engine.program.round

    def watched(*arguments: Any) -> Any:
        started, (genes, carried) = time.perf_counter(), compiled(*arguments)
        np.asarray(genes["code_bias"])  # JAX returns before it has finished
        spans.append((started, time.perf_counter()))
        return genes, carried

    evolution.engine.program.round = watched
    generations = evolution.evolve(state)
    rows, started = next(generations).rows_trained, time.perf_counter()
    spans.clear()
    rows = list(generations)[-1].rows_trained - rows
    whole, training, reached = time.perf_counter() - started, 0.0, 0.0
    for start, end in sorted(spans):  # calls overlap
        training, reached = training + max(0, end - max(start, reached)), max(reached, end)
    products = 5  # two forwards, and three backwards as the input needs no gradient
    operations = 2 * products * rows * site.species.inputs * site.species.width
    return operations / training / 1e9, 1 - training / whole


def on_ray(work: Work, workers: int) -> Timing:
    import ray

    ray.init("local", num_cpus=workers, include_dashboard=False, logging_level="error")
    with connected("local") as cluster:
        timing = evolve(work, cluster)
    ray.shutdown()
    return timing
