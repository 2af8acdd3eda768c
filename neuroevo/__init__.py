"""Neuroevolution with gradient descent inside the loop. These names are the public API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from neuroevo.backend import Tensor, noise, ops
from neuroevo.comparison import compare
from neuroevo.control import Control, Trial
from neuroevo.data import Rows
from neuroevo.errors import DataError, DivergedError, NeuroevoError, RecipeError
from neuroevo.genome import Activation, AutoencoderGenome, Genome, Mating, activate, keep_zeros
from neuroevo.hookspecs import Register, hookimpl
from neuroevo.images import ImagePreparation, holds_images, load_images
from neuroevo.inspection import inspect
from neuroevo.member import Array, Carried, Genes, Member, is_kernel, zero_fraction
from neuroevo.model import Model
from neuroevo.observer import Event, Generation, Listener, Observer, RunInfo, StageSummary
from neuroevo.options import option
from neuroevo.recipe import Recipe, Stage
from neuroevo.results import Run, load
from neuroevo.runner import resume, run
from neuroevo.source import Data, DataOptions, DataSource, data_home
from neuroevo.stack import Layer, Layers, Stack, dense
from neuroevo.strategy import Strategy
from neuroevo.task import Batch, Task
from neuroevo.trainer import Clock, Objective, Trainer

if TYPE_CHECKING:
    from neuroevo.estimator import EvolvedAutoencoder
    from neuroevo.tables.loading import load_table

_SLOW_TO_IMPORT = {"EvolvedAutoencoder": "estimator", "load_table": "tables.loading"}


def __getattr__(name: str) -> Any:
    if name not in _SLOW_TO_IMPORT:
        raise AttributeError(f"module 'neuroevo' has no attribute '{name}'")
    return getattr(import_module(f"neuroevo.{_SLOW_TO_IMPORT[name]}"), name)


__all__ = [
    "Activation",
    "Array",
    "AutoencoderGenome",
    "Batch",
    "Carried",
    "Clock",
    "Control",
    "Data",
    "DataError",
    "DataOptions",
    "DataSource",
    "DivergedError",
    "Event",
    "EvolvedAutoencoder",
    "Generation",
    "Genes",
    "Genome",
    "ImagePreparation",
    "Layer",
    "Layers",
    "Listener",
    "Mating",
    "Member",
    "Model",
    "NeuroevoError",
    "Objective",
    "Observer",
    "Recipe",
    "RecipeError",
    "Register",
    "Rows",
    "Run",
    "RunInfo",
    "Stack",
    "Stage",
    "StageSummary",
    "Strategy",
    "Task",
    "Tensor",
    "Trainer",
    "Trial",
    "activate",
    "compare",
    "data_home",
    "dense",
    "holds_images",
    "hookimpl",
    "inspect",
    "is_kernel",
    "keep_zeros",
    "load",
    "load_images",
    "load_table",
    "noise",
    "ops",
    "option",
    "resume",
    "run",
    "zero_fraction",
]
