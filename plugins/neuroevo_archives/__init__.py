"""What a stage keeps: its best member, a Pareto front, a grid of niches, or an ensemble."""

import neuroevo
from neuroevo_archives.ensemble import Ensemble
from neuroevo_archives.front import Best, Pareto
from neuroevo_archives.grid import Grid


@neuroevo.hookimpl
def register_archives(register: neuroevo.Register) -> None:
    register("best", Best)
    register("pareto", Pareto)
    register("grid", Grid)
    register("ensemble", Ensemble)
