"""Several table networks as one stock Keras model, which computes their features once."""

from collections.abc import Sequence

import numpy as np

from neuroevo import Array, Genes, Layer, Tensor, dense, ops
from neuroevo_tabular.features import Features

TINY = 1e-12


def wave(t: Tensor) -> Tensor:
    """Parabolas that follow sin(2πt), which costs several times as much on a CPU."""
    t = t - ops.round(t)
    return 8 * t * (1 - 2 * ops.abs(t))


def swish(x: Tensor) -> Tensor:
    """A hard swish, for the same reason."""
    return x * ops.clip(x / 4 + 0.5, 0, 1)


def bend(x: Tensor, amount: Tensor) -> Tensor:
    """Steeper on one side of zero than on the other, as a skewed label needs."""
    return x + (ops.sqrt(1 + ops.square(x)) - 1) * amount


def side_by_side(
    features: Features, networks: Sequence[Genes], blocks: int, classes: bool
) -> tuple[Layer, Layer]:
    """An encoder that gives all the networks' codes, and a decoder that averages their outputs.

    The networks have their settings folded in, as `TableNetwork.weights` gives them.
    """
    import keras

    weights = {name: np.stack([network[name] for network in networks]) for name in networks[0]}
    count, width = weights["bias"].shape
    x = keras.Input(features.low.shape)
    linear, fixed, phase = features.encode(x)
    phases = ops.expand_dims(ops.tile(phase, (1, weights["shift"].shape[1] // phase.shape[1])), 1)
    waves = wave(phases * weights["frequency"] + weights["shift"])
    hidden = _each(fixed, weights["kernel"], weights["bias"]) + _each(waves, weights["wave_kernel"])
    hidden = swish(hidden) * weights["alive"]
    for n in range(blocks):
        change = swish(_each(hidden, weights[f"kernel{n}"], weights[f"bias{n}"]))
        gate = 1 + _each(hidden, weights[f"gate{n}"])
        hidden = hidden + change * gate * weights[f"alive{n}"]
    codes = ops.concatenate([ops.reshape(hidden, (-1, count * width)), linear], axis=1)

    code = keras.Input(codes.shape[1:])
    hidden = ops.reshape(code[:, : count * width], (-1, count, width))
    outputs = _each(hidden, weights["head"], weights["head_bias"])
    outputs = outputs + _each(code[:, count * width :], weights["skip"])
    outputs = bend(outputs, weights["bend"])
    if classes:
        # In a mean of logits, one member that is too sure would outvote the rest.
        mean = ops.log(ops.mean(ops.softmax(outputs), axis=1) + TINY)
    else:
        mean = ops.mean(outputs, axis=1)
    return keras.Model(x, codes), keras.Model(code, mean)


def _each(x: Tensor, kernels: Array, biases: Array | None = None) -> Tensor:
    """Each network's dense layer, on the same rows or on its own, as (rows, networks, units)."""
    import keras

    count, inputs, units = kernels.shape
    if len(x.shape) == 2:
        joined = dense(np.hstack(list(kernels)), None if biases is None else biases.ravel())
        return ops.reshape(joined(x), (-1, count, units))
    layer = keras.layers.EinsumDense(
        "rni,niu->rnu",
        (count, units),
        bias_axes=None if biases is None else "nu",
        kernel_initializer="zeros",
    )
    layer.build((None, count, inputs))
    layer.set_weights([kernels] if biases is None else [kernels, biases])
    return layer(x)
