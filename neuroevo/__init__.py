"""Neuroevolution with gradient descent inside the loop. These names are the public API."""

from neuroevo.backend import Tensor, ops
from neuroevo.comparison import compare
from neuroevo.control import Control, Trial
from neuroevo.data import Data, DataSource, Rows, data_home
from neuroevo.errors import DataError, DivergedError, NeuroevoError, RecipeError
from neuroevo.genome import Activation, AutoencoderGenome, Genome, Mating, activate, keep_zeros
from neuroevo.hookspecs import Register, hookimpl
from neuroevo.member import Array, Carried, Genes, Member, is_kernel, zero_fraction
from neuroevo.observer import Event, Generation, Listener, Observer, RunInfo, StageSummary
from neuroevo.options import option
from neuroevo.recipe import Recipe, Stage
from neuroevo.run_folder import Model, Run, load
from neuroevo.runner import run
from neuroevo.stack import Layer, Layers, Stack, dense
from neuroevo.strategy import Strategy
from neuroevo.task import Batch, Task
from neuroevo.trainer import Clock, Objective, Trainer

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
    "DataSource",
    "DivergedError",
    "Event",
    "Generation",
    "Genes",
    "Genome",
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
    "hookimpl",
    "is_kernel",
    "keep_zeros",
    "load",
    "ops",
    "option",
    "run",
    "zero_fraction",
]
