"""Mixtures as stock Keras layers."""

import numpy as np

from neuroevo import Array, Genes, Layer, Tensor, dense, ops
from neuroevo_anomalies.gaussians import log_height


def einsum_layer(equation: str, kernel: Array) -> Layer:
    """A `keras.layers.EinsumDense` that holds this kernel. Its rows are the first axis."""
    import keras

    given, own, result = equation.replace("->", ",").split(",")
    sizes = dict(zip(own, kernel.shape, strict=True))
    layer = keras.layers.EinsumDense(
        equation, [sizes[axis] for axis in result[1:]], kernel_initializer="zeros"
    )
    layer.build((None, *[sizes[axis] for axis in given[1:]]))
    layer.set_weights([kernel])
    return layer


def log_joint_of(genes: Genes, x: Tensor) -> Tensor:
    """`gaussians.log_joint`, through layers that hold the genes."""
    mean, precision, axes = (genes[name].astype(float) for name in ("mean", "precision", "axes"))
    count, inputs, rank = axes.shape
    shift = np.einsum("kd,kdr->kr", mean, axes)
    code = dense(axes.transpose(1, 0, 2).reshape(inputs, -1), -shift.ravel())(x)
    diagonal = dense(
        np.hstack([-precision / 2, precision * mean]).T,
        log_height(genes) - (precision * mean * mean).sum(axis=1) / 2,
    )(ops.concatenate([x * x, x], axis=1))
    return diagonal + ops.sum(ops.reshape(code * code, (-1, count, rank)), axis=2) * 0.5
