"""Ray Tune's population-based training over the PyTorch loop, with a core for each trial."""

import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from neuroevo.components.genes import freeze
from neuroevo.training.plan import Plan
from sides.peers import Torch
from sides.work import RATE, Timing, Work


def tune_pbt(work: Work) -> Timing:
    """The first stage's members, rows and generations. It copies the best, and zeroes nothing."""
    import ray
    from ray import tune

    place = work.first_stage()
    stage, data, founder, shape = place.stage, place.data, place.sample, place.round

    class Trial(tune.Trainable):  # type: ignore[misc]
        def setup(self, config: Any, data: Any) -> None:
            self.peer, self.member = Torch(stage.learner, data, Plan()), founder

        def step(self) -> dict[str, float]:
            self.peer.learner = replace(
                stage.learner, trainer=stage.trainer.replace(learning_rate=self.config["rate"])
            )
            [batches] = shape.batches(0, range(1), np.random.default_rng())
            self.member = self.peer.train_one(self.member, batches, shape.clock(0, 1))
            return {"error": self.peer.score([self.member])[0]}

        def save_checkpoint(self, folder: str) -> None:
            np.savez(Path(folder) / "genes.npz", **self.member.genes)

        def load_checkpoint(self, folder: str) -> None:
            self.member = replace(founder, genes=freeze(np.load(Path(folder) / "genes.npz")))

        def reset_config(self, config: Any) -> bool:
            self.member = founder
            return True

    ray.init("local", include_dashboard=False, log_to_driver=False, logging_level="error")
    # PBT must mutate something, and a wider range would make it other work than neuroevo's.
    rates = {"rate": tune.uniform(0.999 * RATE, 1.001 * RATE)}
    scheduler = tune.schedulers.PopulationBasedTraining(
        "training_iteration",
        perturbation_interval=1,
        hyperparam_mutations=rates,
        perturbation_factors=(1.001, 0.999),
        synch=True,
    )
    search = {"scheduler": scheduler, "num_samples": stage.strategy.trainees, "reuse_actors": True}
    firsts: list[float] = []

    class Clock(tune.Callback):  # type: ignore[misc]
        def on_trial_result(self, result: dict[str, Any], **others: Any) -> None:
            if result["training_iteration"] == 1:
                firsts.append(time.perf_counter())

    with TemporaryDirectory() as folder:
        stop, started = {"training_iteration": stage.generations}, time.perf_counter()
        results = tune.Tuner(
            tune.with_parameters(Trial, data=data),
            param_space=rates,
            tune_config=tune.TuneConfig(metric="error", mode="min", **search),
            run_config=tune.RunConfig(
                storage_path=folder, stop=stop, verbose=0, callbacks=[Clock()]
            ),
        ).fit()
        later = time.perf_counter() - firsts[-1]
    ray.shutdown()
    return Timing(firsts[-1] - started, later, results.get_best_result().metrics["error"])
