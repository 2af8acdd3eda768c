"""A network and an amount of training that suit the data."""

import math
from typing import Any

import numpy as np

from neuroevo import Rows
from neuroevo_residual.components import principal_components

MAX_CODE = 128
WEIGHTS_FOR_FEW_ROWS = 1_100_000


def suggest_settings(rows: Rows, variance: float) -> dict[str, Any]:
    count, features = rows.x.shape
    shares = principal_components(rows.x, min(features, MAX_CODE))[1]
    needed = int(np.searchsorted(np.cumsum(shares), variance)) + 1
    # What tells classes apart often has little variance, so a code is never very narrow. But one
    # as wide as its input would copy every row, anomalies included.
    floor = min(math.ceil(0.55 * features), 12)
    width = max(1, min(max(needed, floor), len(shares), features - 1))

    # A few very wide rows cannot pay for, or teach, a full-sized layer on each of their features.
    hidden = 128 if features <= 64 else min(256, max(count // 4, WEIGHTS_FOR_FEW_ROWS // features))

    batch_size = int(np.clip(count // 8, 16, 256))
    steps = float(np.clip(count / 4, 20, 400)) + min(count // 1000, 1000)
    settings: dict[str, Any] = {
        "width": width,
        "genome": {"name": "residual", "hidden": hidden},
        "trainer": {
            "batch_size": batch_size,
            "epochs": round(steps * min(batch_size, count) / count, 4),
        },
    }
    if rows.image_shape:
        settings["genome"]["output_activation"] = "sigmoid"
        settings["task"] = {"loss_function": "cross_entropy"}
    return settings
