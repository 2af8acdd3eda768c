"""Neuroevolution with gradient descent inside the loop. These names are the public API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from neuroevo.backend import Tensor, fork, noise, ops, uniform
from neuroevo.comparison import compare
from neuroevo.control import Control, Trial
from neuroevo.corruption import Corruption
from neuroevo.data import Rows
from neuroevo.errors import DataError, DivergedError, NeuroevoError, PluginError, RecipeError
from neuroevo.genes import (
    Array,
    Carried,
    Genes,
    average,
    inherit_zeros,
    is_kernel,
    is_mask,
    keep_zeros,
    ravel,
    same_shapes,
    unravel,
    zero_fraction,
)
from neuroevo.genome import Activation, AutoencoderGenome, Genome, Mating, activate
from neuroevo.hookspecs import Register, hookimpl
from neuroevo.images import ImagePreparation, holds_images, load_images
from neuroevo.inspection import inspect
from neuroevo.measure import Measure
from neuroevo.member import Member
from neuroevo.model import Model
from neuroevo.network import Network
from neuroevo.observer import Event, Generation, Listener, Observer, RunInfo, StageSummary
from neuroevo.options import option
from neuroevo.preparation import Output
from neuroevo.randomness import seeded_random
from neuroevo.ranges import Range
from neuroevo.recipe import Recipe, Stage
from neuroevo.results import Run, load
from neuroevo.runner import resume, run
from neuroevo.source import Data, DataOptions, DataSource, data_home
from neuroevo.stack import Layer, Layers, Stack, dense, require_loadable
from neuroevo.strategy import Strategy
from neuroevo.task import Act, Batch, Simulation, Task
from neuroevo.trainer import Clock, Objective, Trainer
from neuroevo.user_code import Function

if TYPE_CHECKING:
    from neuroevo.estimator import EvolvedAutoencoder
    from neuroevo.tables.loading import load_table

_SLOW_TO_IMPORT = {"EvolvedAutoencoder": "estimator", "load_table": "tables.loading"}


def __getattr__(name: str) -> Any:
    if name not in _SLOW_TO_IMPORT:
        raise AttributeError(f"module 'neuroevo' has no attribute '{name}'")
    return getattr(import_module(f"neuroevo.{_SLOW_TO_IMPORT[name]}"), name)


__all__ = [
    "Act",
    "Activation",
    "Array",
    "AutoencoderGenome",
    "Batch",
    "Carried",
    "Clock",
    "Control",
    "Corruption",
    "Data",
    "DataError",
    "DataOptions",
    "DataSource",
    "DivergedError",
    "Event",
    "EvolvedAutoencoder",
    "Function",
    "Generation",
    "Genes",
    "Genome",
    "ImagePreparation",
    "Layer",
    "Layers",
    "Listener",
    "Mating",
    "Measure",
    "Member",
    "Model",
    "Network",
    "NeuroevoError",
    "Objective",
    "Observer",
    "Output",
    "PluginError",
    "Range",
    "Recipe",
    "RecipeError",
    "Register",
    "Rows",
    "Run",
    "RunInfo",
    "Simulation",
    "Stack",
    "Stage",
    "StageSummary",
    "Strategy",
    "Task",
    "Tensor",
    "Trainer",
    "Trial",
    "activate",
    "average",
    "compare",
    "data_home",
    "dense",
    "fork",
    "holds_images",
    "hookimpl",
    "inherit_zeros",
    "inspect",
    "is_kernel",
    "is_mask",
    "keep_zeros",
    "load",
    "load_images",
    "load_table",
    "noise",
    "ops",
    "option",
    "ravel",
    "require_loadable",
    "resume",
    "run",
    "same_shapes",
    "seeded_random",
    "uniform",
    "unravel",
    "zero_fraction",
]
