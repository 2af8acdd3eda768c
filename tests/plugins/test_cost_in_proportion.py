import numpy as np

from neuroevo import Rows, Stack
from neuroevo_reconstruction import Reconstruction
from neuroevo_residual import Residual


def test_a_thousand_classes_are_probed_by_nearest_neighbour():
    rng, labels = np.random.default_rng(0), np.tile(np.arange(1000), 4)
    x = rng.normal(size=(1000, 8))[labels] + rng.normal(0, 0.01, (4000, 8))
    rows = Rows(x.astype(np.float32), labels)
    scores = Reconstruction(probes=["svm", "linear_svm"]).evaluate(
        Stack(8), rows[:3000], rows[3000:]
    )
    assert scores == {"squared_error": 0, "nearest_neighbour_error": 0}


def test_a_few_very_wide_rows_get_a_small_network():
    x = np.random.default_rng(0).standard_normal((12, 50_000), np.float32)
    assert Residual().suggest(Rows(x))["genome"]["hidden"] < 32
    assert Residual().suggest(Rows(x[:, :784]))["genome"]["hidden"] == 256
