"""The report's pictures, as data URLs. No text of the user's is drawn into them."""

import base64
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.image import imsave
from matplotlib.ticker import MaxNLocator, PercentFormatter

from neuroevo.backend import Array

COLOURS = [to_hex(colormaps["tab20"](n)) for n in [*range(0, 20, 2), *range(1, 20, 2)]]
BLUE, ORANGE = COLOURS[:2]
NO_METADATA: dict[str, Any] = {"Software": None}


def stage_history(lines: Sequence[dict[str, Any]]) -> str:
    """Error, width and zeros by generation, for one stage."""
    series = {key: np.array([line[key] for line in lines]) for key in lines[0]}
    generations, style = series["generation"], {"marker": "."} if len(lines) < 30 else {}
    figure, (error, width, zeros) = _figure(10, 2.7, width_ratios=[2, 1, 1])

    low = np.maximum(series["mean_error"] - series["error_spread"], series["best_error"])
    high = series["mean_error"] + series["error_spread"]
    error.fill_between(generations, low, high, color=ORANGE, alpha=0.2, lw=0, label="spread")
    error.plot(generations, series["median_error"], color=ORANGE, label="median", **style)
    error.plot(generations, series["best_error"], color=BLUE, label="best", **style)
    error.legend(frameon=False, reverse=True)
    width.plot(generations, series["mean_width"], color=ORANGE, label="mean", **style)
    width.plot(generations, series["width"], color=BLUE, label="best", **style)
    width.yaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
    width.legend(frameon=False, reverse=True)
    zeros.plot(generations, series["zeros"], color=BLUE, **style)
    zeros.set_ylim(-0.03, 1)
    zeros.yaxis.set_major_formatter(PercentFormatter(1))
    for axes, title in [(error, "Validation error"), (width, "Width"), (zeros, "Zeros")]:
        axes.set(title=title, xlabel="Generation")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    return _drawn(figure)


def schedule(entries: Sequence[dict[str, float]], name: str) -> str:
    """One setting in each generation that a lineage trained in."""
    figure, (axes,) = _figure(3.3, 2.2)
    generations, values = np.array([(one["generation"], one[name]) for one in entries]).T
    axes.step(generations, values, where="mid", color=BLUE, marker="." if len(entries) < 30 else "")
    axes.set(xlabel="Generation", ylim=(min(0, values.min()), 1.1 * max(0, values.max()) or 1))
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    return _drawn(figure)


def predictions(true: Array, predicted: Array) -> str:
    figure, (axes,) = _figure(6, 4.5)
    axes.scatter(true, predicted, c=BLUE, s=8 if len(true) > 300 else 24, lw=0, alpha=0.8)
    axes.axline((float(predicted[0]),) * 2, slope=1, color=ORANGE, lw=1)
    axes.set(xlabel="Label", ylabel="Prediction")
    return _drawn(figure)


def front(entries: Sequence[dict[str, Any]]) -> str:
    figure, (axes,) = _figure(6, 3.2)
    for stage in sorted({entry["stage"] for entry in entries}):
        points = sorted((one["width"], one["error"]) for one in entries if one["stage"] == stage)
        axes.step(*zip(*points, strict=True), where="post", marker="o", label=f"stage {stage}")
    axes.set(xlabel="Width", ylabel="Validation error")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(frameon=False)
    return _drawn(figure)


def code_map(points: Array, colours: Sequence[str] | None) -> str:
    figure, (axes,) = _figure(6, 4.5)
    axes.scatter(*points.T, c=colours or BLUE, s=8 if len(points) > 300 else 24, lw=0, alpha=0.8)
    axes.set(xlabel="First component", ylabel="Second component")
    return _drawn(figure)


def tiles(images: Array, signed: bool = False) -> list[str]:
    """Each image at its own size. Signed ones are scaled so that zero is mid-grey."""
    urls = []
    for image in images:
        if signed:
            image = 0.5 + image / (2 * np.abs(image).max() or 1)
        buffer = io.BytesIO()
        colour = np.broadcast_to(image.clip(0, 1), (*image.shape[:2], 3)).copy()
        imsave(buffer, colour, format="png", metadata=NO_METADATA)
        urls.append(_url(buffer))
    return urls


def _figure(width: float, height: float, width_ratios: Sequence[int] = (1,)) -> tuple[Figure, Any]:
    figure = Figure((width, height), dpi=150)
    row = figure.subplots(1, len(width_ratios), width_ratios=width_ratios, squeeze=False)[0]
    figure.subplots_adjust(0.8 / width, 0.55 / height, 0.99, 1 - 0.35 / height, wspace=0.25)
    for axes in row:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, row


def _drawn(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", metadata=NO_METADATA)
    return _url(buffer)


def _url(png: io.BytesIO) -> str:
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
