"""A user's Keras model as a genome."""

from pathlib import Path

import numpy as np
import pytest

import neuroevo
from neuroevo.backend import load_keras
from support import outcome, pixels, recipe, resume, run, stopped

MODELS = """
import keras
from keras import layers

def normalised(shape, width):
    encoder = keras.Sequential([
        keras.Input(shape), layers.BatchNormalization(momentum=0.5), layers.Conv2D(2, 3),
        layers.Flatten(), layers.Dropout(0.1), layers.Dense(width),
    ])
    return encoder, layers.Dense(16)
"""


def with_model(build, stage=None, **defaults):
    return recipe(stage or {"width": 3}, genome={"name": "keras", "build": build}, **defaults)


def functional(ending):
    keras = load_keras()
    x = keras.Input((4, 4, 1))
    return keras.Model(x, keras.layers.Flatten()(ending(keras.layers.Dense(1)(x))))


def test_named_and_adapted_models_stack_and_report_their_true_width(images):
    keras = load_keras()

    def build(shape, width, outputs):
        scaler = keras.layers.Normalization()
        scaler.adapt(np.random.default_rng(0).normal(2, 3, (9, *shape)))
        encoder = [scaler, keras.layers.Flatten(), keras.layers.Dense(2 * width)]
        return keras.Sequential(encoder, name="encoder"), keras.layers.Dense(outputs, name="out")

    table = with_model(build, generations=1, trainer="none")
    result = run(table | {"stages": [{"width": 3}, {"width": 1}]}, images)
    assert [stage["width"] for stage in result.metrics["stages"]] == [6, 2]
    assert result.encode(pixels(3)).shape == (3, 2)


@pytest.mark.backend
def test_batch_statistics_follow_the_data_and_the_run_resumes_exactly(images):
    Path("models.py").write_text(MODELS)
    table = with_model("models.py:normalised", generations=2)
    table["stages"].append({"genome": "fine-tune", "strategy": "independent"})
    result = run(table, images)
    for stage in result.metrics["stages"]:
        assert stage["error"] == pytest.approx(stage["stack_error"], rel=1e-3)
    _, _, mean, variance, *_ = result.encoder.get_weights()
    assert (mean[0], variance[0]) == pytest.approx((pixels(120).mean(), pixels(120).var()), rel=0.1)
    resumed = resume(stopped(table, images, after=1), plugins=["models.py"])
    np.testing.assert_equal(outcome(resumed), outcome(result))


def test_regularisers_constraints_and_frozen_layers_are_obeyed(images):
    keras = load_keras()
    fixed = keras.initializers.Constant(0.25)

    def build(outputs):
        return keras.Sequential(
            [
                keras.layers.Flatten(),
                keras.layers.Dense(5, kernel_constraint="non_neg"),
                keras.layers.Dense(5, kernel_regularizer=keras.regularizers.L2(100.0)),
                keras.layers.Dense(outputs, kernel_initializer=fixed, trainable=False),
            ]
        )

    trainer = {"batch_size": 8, "learning_rate": 0.05, "epochs": 8, "weight_decay": 0.01}
    trained = {"custom": {"function": lambda network, rows: -float(network.weights[0].min() >= 0)}}
    table = with_model(build, {"generations": 1}, task="classification", trainer=trainer)
    table["defaults"]["fitness"] = trained  # or an untrained founder would win
    positive, _, decayed, _, frozen, _ = run(table, images).model.get_weights()
    assert positive.min() >= 0 and np.abs(decayed).max() < 0.02 and (frozen == 0.25).all()


@pytest.mark.filterwarnings("ignore:The object being serialized includes a `lambda`")
@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: 3, "should return a Keras model"),
        (lambda: 1 / 0, r"The function .* failed: ZeroDivisionError"),
        (lambda: load_keras().layers.Conv1D(1, 1), r"cannot take the shape \(4, 4, 1\)"),
        (lambda: load_keras().layers.Dense(2), "needs 16 outputs for a row, and .* gives 32"),
        (lambda: load_keras().layers.Dense(1, "softmax"), "ends in a softmax"),
        (lambda: functional(load_keras().ops.sigmoid), "ends in a sigmoid"),
        (lambda latent: None, "can take only shape, width, outputs"),
        (lambda: load_keras().layers.Lambda(lambda x: x), "could not be opened again"),
        ("json:lods", "has no function 'lods'. Did you mean 'loads'"),
        ("models.py", "should be 'FILE.py:FUNCTION'"),
    ],
)
def test_a_model_that_cannot_work_is_refused_before_training(images, build, message):
    with pytest.raises(neuroevo.NeuroevoError, match=message):
        neuroevo.run(with_model(build), data=images)
    assert not Path("runs").exists()
