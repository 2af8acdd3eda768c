"""The model of the recipe `conv_autoencoder`."""

import math

import keras
from keras import layers

CHANNELS = 16, 32


def conv_autoencoder(shape: tuple[int, ...], width: int) -> tuple[keras.Model, keras.Model]:
    """For images of any size. The decoder gives logits, as the recipe adds the sigmoid."""
    if len(shape) != 3:
        raise ValueError(f"this model needs images, and the rows have the shape {shape}")
    height, across, colours = shape
    small = math.ceil(height / 4), math.ceil(across / 4), CHANNELS[1]

    def block(convolution: type[keras.Layer], channels: int) -> list[keras.Layer]:
        step = convolution(channels, 3, strides=2, padding="same", use_bias=False)
        return [step, layers.BatchNormalization(momentum=0.9), layers.ReLU()]

    encoder = keras.Sequential(
        [
            keras.Input(shape),
            *block(layers.Conv2D, CHANNELS[0]),
            *block(layers.Conv2D, CHANNELS[1]),
            layers.Flatten(),
            layers.Dense(width),
        ]
    )
    decoder = keras.Sequential(
        [
            keras.Input((width,)),
            layers.Dense(math.prod(small), activation="relu"),
            layers.Reshape(small),
            *block(layers.Conv2DTranspose, CHANNELS[0]),
            layers.Conv2DTranspose(colours, 4, strides=2, padding="same"),
            layers.Cropping2D(((0, -height % 4), (0, -across % 4))),
        ]
    )
    return encoder, decoder
