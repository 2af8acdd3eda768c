import itertools

import numpy as np
import pytest

from support import recipe, run

CD = {"name": "contrastive-divergence", "batch_size": 16, "learning_rate": 0.03, "epochs": 4}


def log_likelihood(kernel, code_bias, output_bias, rows):
    """Exactly, by summing over every state of the 16 visible nodes."""

    def log_weight(visible):
        return visible @ output_bias + np.logaddexp(0, visible @ kernel + code_bias).sum(axis=1)

    states = np.array(list(itertools.product([0.0, 1.0], repeat=16)))
    return log_weight(rows).mean() - np.logaddexp.reduce(log_weight(states))


@pytest.mark.backend
def test_contrastive_divergence_makes_the_data_likelier_than_independent_pixels_do():
    rng = np.random.default_rng(0)
    rows = rng.integers(2, size=(3, 16))[rng.integers(3, size=400)] ^ (rng.random((400, 16)) < 0.03)
    np.save("bits.npy", rows.reshape(-1, 4, 4).astype(float))
    result = run(recipe(genome="rbm", trainer=CD | {"gibbs_steps": 3}), "bits.npy")
    kernel, code_bias, _, output_bias = result.model.get_weights()
    on = rows.mean(axis=0)
    independent = (on * np.log(on) + (1 - on) * np.log(1 - on)).sum()
    assert log_likelihood(kernel, code_bias, output_bias, rows) > independent + 1
    assert result.metrics["zero_fraction"] == 0.5


def test_machines_stack_with_other_layers_and_fine_tune(images):
    machine = {"genome": "rbm", "trainer": CD}
    table = recipe(
        {"width": 8} | machine, {"width": 6}, {"width": 4} | machine, {"genome": "fine-tune"}
    )
    *_, stacked, tuned = run(table, images).metrics["stages"]
    assert tuned["stack_error"] < stacked["stack_error"]
