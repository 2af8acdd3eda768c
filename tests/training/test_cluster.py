"""Runs on a real Ray cluster of several nodes, all on loopback."""

import os
from pathlib import Path

import numpy as np
import pytest

import neuroevo
from neuroevo.cli.scaffold import write_plugin
from neuroevo.training.cluster import Cluster as Workers
from support import on_event, outcome, recipe, run

os.environ.update(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_USAGE_STATS_ENABLED="0")
os.environ.update(RAY_ENABLE_UV_RUN_RUNTIME_ENV="0", RAY_worker_niceness="0")
ray = pytest.importorskip("ray")

OWN_TASK = """

class Own(neuroevo.Task):
    def loss(self, genome, genes, batch):
        return ops.mean(self.errors(genome, genes, batch))

    def errors(self, genome, genes, batch):
        return ops.sum(ops.square(genome.apply(genes, batch["x"]) - batch["x"]), axis=1)

    def error(self, stack, rows):
        return float(rows.residuals(stack.predict(rows.x)).sum(axis=1).mean())

    def evaluate(self, stack, train, test):
        return {"error": self.error(stack, test)}


@neuroevo.hookimpl
def register_tasks(register):
    register("own", Own)
"""


def test_results_do_not_depend_on_workers_even_if_a_node_dies(images, monkeypatch):
    from ray.cluster_utils import Cluster

    source = write_plugin(Path("third-party")) / "third_party.py"
    source.write_text(source.read_text() + OWN_TASK)
    table = recipe(
        {"width": 6, "genome": "third-party", "task": "own", "data_schedule": "evo-batch"},
        {"genome": "fine-tune", "generations": 1, "members_per_call": 0},
        strategy={"name": "tournament", "population": 4},
        trainer={"batch_size": 8, "learning_rate": [0.003, 0.03]},
        members_per_call=1,
    ) | {"plugins": [str(source)]}

    clusters, engine = [], Workers.engine
    monkeypatch.setattr(
        Workers, "engine", lambda *given: clusters.append(given[0]) or engine(*given)
    )
    small = {"object_store_memory": 80_000_000}
    nodes = Cluster(True, head_node_args={"num_cpus": 1, "include_dashboard": False} | small)
    try:
        assert nodes.address.startswith("127.0.0.1:")
        alone = run(table, images, ray=nodes.address)
        second, held = nodes.add_node(num_cpus=1, **small), []

        def kill():
            for hand in clusters[-1].hands:
                held.append(
                    ray.get(
                        hand.actor.__ray_call__.remote(
                            lambda worker: sorted(len(one["x"]) for one in worker.shards.values())
                        )
                    )
                )
            nodes.remove_node(second, allow_graceful=False)

        shared = run(table, images, ray=nodes.address, plugins=[on_event(2, kill)])
    finally:
        nodes.shutdown()

    assert held == [[24, 24], [24, 24]]  # each has two of the four shards of 96 rows
    np.testing.assert_equal(outcome(shared), outcome(alone))
    assert run(table, images).metrics["test"] == pytest.approx(alone.metrics["test"], rel=1e-4)


def test_a_bad_address_is_refused_and_nothing_is_written(images):
    with pytest.raises(neuroevo.NeuroevoError, match="Cannot reach a Ray cluster"):
        neuroevo.run(recipe(), data=images, ray="127.0.0.1:1")
    assert not Path("runs").exists()
