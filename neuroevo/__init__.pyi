from .backend import Tensor, fork, noise, ops, uniform
from .comparison import compare
from .control import Control, Trial
from .corruption import Corruption
from .data import Rows
from .errors import DataError, DivergedError, NeuroevoError, PluginError, RecipeError
from .estimator import EvolvedAutoencoder
from .genes import (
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
from .genome import Activation, AutoencoderGenome, Genome, Mating, activate
from .hookspecs import Register, hookimpl
from .images import ImagePreparation, holds_images, load_images
from .inspection import inspect
from .measure import Measure
from .member import Member
from .model import Model
from .network import Network
from .observer import Event, Generation, Listener, Observer, RunInfo, StageSummary
from .options import option
from .preparation import Output
from .randomness import seeded_random
from .ranges import Range
from .recipe import Recipe, Stage
from .results import Run, load
from .runner import resume, run
from .source import Data, DataOptions, DataSource, data_home
from .stack import Layer, Layers, Stack, dense, require_loadable
from .strategy import Strategy
from .tables.loading import load_table
from .task import Act, Batch, Simulation, Task
from .trainer import Clock, Objective, Trainer
from .user_code import Function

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
