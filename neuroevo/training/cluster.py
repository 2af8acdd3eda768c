"""Training members on the long-lived workers of a Ray cluster."""

import logging
import os
import re
import socket
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from neuroevo.backend import device, map_arrays, ops
from neuroevo.components.attribution import attributing_errors
from neuroevo.components.member import Member
from neuroevo.components.task import Batch
from neuroevo.data.rows import Splits
from neuroevo.errors import NeuroevoError
from neuroevo.recipe.schema import Stage
from neuroevo.training.batches import Round
from neuroevo.training.engine import Call, Engine
from neuroevo.training.plan import Plan

ATTEMPTS = 4
"""Rounds of dead workers that one generation survives."""
PATIENCE = 300
"""Seconds to wait for a cluster to have room for a first worker."""
STRAGGLING = 30
"""Seconds more to wait for the others, which join later if they must."""

CLUSTERING = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"
ONE_THREAD = dict.fromkeys(("TF_NUM_INTRAOP_THREADS", "OMP_NUM_THREADS", "NPROC"), "1")


class Training(NamedTuple):
    call: Call
    shards: list[Any]
    """References to the shared rows that the call's row numbers count through."""


Order: TypeAlias = Training | Sequence[Member]
"""A call to train, or members to score."""


@contextmanager
def connected(address: str) -> Iterator["Cluster"]:
    """Start Ray if the address is `local`, or else join that cluster."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")  # it would upload this folder
    if address == "local":
        # Ray has no password by default, so one machine's must listen on loopback only.
        os.environ.setdefault(CLUSTERING, "0")
    try:
        import ray
    except ImportError as error:
        raise NeuroevoError("--ray needs the 'ray' extra to be installed.") from error

    if ours := not ray.is_initialized():
        if os.environ.get(CLUSTERING) == "0":
            # Ray reads that at import, which may have been earlier.
            ray._private.ray_constants.ENABLE_RAY_CLUSTER = False
        options = {"include_dashboard": False} if address == "local" else {}
        try:
            if match := re.fullmatch(r"([^:/]+):(\d+)", address):  # Ray would retry for minutes
                socket.create_connection((match[1], int(match[2])), timeout=10).close()
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR, **options)
        except (OSError, ValueError, RuntimeError) as error:
            raise NeuroevoError(f"Cannot reach a Ray cluster at '{address}': {error}") from error
    cluster = Cluster()
    try:
        yield cluster
    finally:
        for hand in cluster.hands:
            ray.kill(hand.actor)
        if ours:
            ray.shutdown()


class Worker:
    """Lives in a Ray actor. It holds one stage's compiled engine and the shards it has met."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        os.environ.update(environment)
        device()

    @attributing_errors()
    def work(self, stage: list[Any], orders: list[Order]) -> tuple[list[Any], int]:
        """`stage` is a reference to a shared object, in a list so that Ray does not fetch it."""
        import ray

        if stage != getattr(self, "stage", None):
            self.engine: Engine = Engine(*ray.get(stage[0]))
            self.stage, self.shards = stage, dict[tuple[Any, ...], Batch]()
        return list(map(self._do, orders)), self.engine.compilations

    def _do(self, order: Order) -> list[Any]:
        if isinstance(order, Training):
            return self.engine.run(order.call, self._rows(order.shards))
        return self.engine.score(order)

    def _rows(self, shards: list[Any]) -> Batch:
        import ray

        if (key := tuple(shards)) not in self.shards:
            joined = map_arrays(lambda *parts: np.concatenate(parts), *ray.get(shards))
            self.shards[key] = map_arrays(ops.convert_to_tensor, joined)
        return self.shards[key]


@dataclass
class Hand:
    actor: Any
    started: Any
    """A reference that resolves once the worker is up."""


@dataclass
class Cluster:
    hands: list[Hand] = field(default_factory=list)

    def engine(self, stage: Stage, data: Splits, plan: Plan) -> Engine:
        return RemoteEngine(stage, data, plan, self)

    def share_out(self, stage: Any, orders: Sequence[Order]) -> tuple[list[Any], int]:
        """Each order's result, and the most that a worker has compiled.

        An order goes to the same worker in each generation, for as long as none joins or dies.
        """
        import ray

        results: dict[int, Any] = {}
        compilations = 0
        for _ in range(ATTEMPTS):
            left = [place for place in range(len(orders)) if place not in results]
            hands = self._ready(len(left))
            shares = [left[n :: len(hands)] for n in range(min(len(hands), len(left)))]
            replies = [
                hand.actor.work.remote([stage], [orders[place] for place in share])
                for hand, share in zip(hands, shares, strict=False)
            ]
            for hand, share, reply in zip(hands, shares, replies, strict=False):
                try:
                    done, compiled = ray.get(reply)
                    results |= zip(share, done, strict=True)
                    compilations = max(compilations, compiled)
                except ray.exceptions.RayTaskError as error:
                    raise _explained(error.cause) from error
                except ray.exceptions.RayError:
                    self.hands.remove(hand)
                    ray.kill(hand.actor)
            if len(results) == len(orders):
                return [results[place] for place in range(len(orders))], compilations
        raise NeuroevoError(
            f"Ray's workers died {ATTEMPTS} times in one generation; they may lack memory. "
            "'neuroevo resume' continues the run."
        )

    def _ready(self, wanted: int) -> list[Hand]:
        """Hire up to a worker for each GPU, or without any for each core."""
        import ray

        resources = ray.cluster_resources()
        kind = "GPU" if resources.get("GPU") else "CPU"
        actors = ray.remote(num_cpus=1, num_gpus=int(kind == "GPU"))(Worker)
        environment, first = ONE_THREAD | {"KERAS_BACKEND": device().backend}, not self.hands
        while len(self.hands) < max(1, min(wanted, int(resources.get(kind, 0)))):
            actor = actors.remote(environment)
            self.hands.append(Hand(actor, actor.__ray_ready__.remote()))
        starts = [hand.started for hand in self.hands]
        if not ray.wait(starts, timeout=PATIENCE)[0]:
            raise NeuroevoError(f"The Ray cluster had no free {kind} for {PATIENCE} seconds.")
        up, _ = ray.wait(starts, num_returns=len(starts), timeout=STRAGGLING if first else 0)
        return [hand for hand in self.hands if hand.started in up]


def _explained(error: BaseException) -> BaseException:
    if "ModuleNotFoundError" in f"{error!r}{error}":
        return NeuroevoError(f"A Ray worker lacks a module. Install it on every node.\n{error}")
    return error


class RemoteEngine(Engine):
    """Makes the calls that a local engine would, so the number of workers changes no result."""

    def __init__(self, stage: Stage, data: Splits, plan: Plan, cluster: Cluster) -> None:
        super().__init__(stage.learner, data, plan)
        self.cluster, self._shared = cluster, dict[range, Any]()
        shape = Round.of(stage, stage.data_schedule, data.training_rows)
        self.spans = [*map(shape.span, range(shape.shards)), range(data.training_rows)]

    @cached_property
    def _stage(self) -> Any:
        import ray

        for name, module in list(sys.modules.items()):
            if "@" in name:  # a recipe's own file, which other machines do not have
                ray.cloudpickle.register_pickle_by_value(module)
        return ray.put((self.learner, Splits(self.data.validation, 0), self.plan))

    def run_all(self, calls: Sequence[Call]) -> list[Member]:
        return list(map(Member.frozen, self._ask([self._located(call) for call in calls])))

    def score(self, members: Sequence[Member]) -> list[float]:
        return self._ask([members[places] for places in self.groups(members)])

    def _ask(self, orders: Sequence[Order]) -> list[Any]:
        if not orders:
            return []
        results, self.program.compilations = self.cluster.share_out(self._stage, orders)
        return [one for result in results for one in result]

    def _located(self, call: Call) -> Training:
        """The call with its rows numbered within the shards that it needs, and those shards."""
        import ray

        spans = [next(filter(_holding(numbers), self.spans)) for numbers in call.batches]
        distinct = list(dict.fromkeys(spans))
        starts = dict(zip(distinct, np.cumsum([0, *map(len, distinct)]).tolist(), strict=False))
        for span in distinct:
            if span not in self._shared:
                rows = self.data.rows[span.start : span.stop]
                self._shared[span] = ray.put(dict(self.learner.task.arrays(rows)))
        batches = [
            numbers + (starts[span] - span.start)
            for numbers, span in zip(call.batches, spans, strict=True)
        ]
        return Training(call._replace(batches=batches), [self._shared[span] for span in distinct])


def _holding(numbers: Any) -> Callable[[range], bool]:
    low, high = int(numbers.min()), int(numbers.max())
    return lambda span: low in span and high in span
