"""Anomaly detection by a committee of evolved mixtures of linear autoencoders."""

import neuroevo
from neuroevo_anomalies.committee import Committee
from neuroevo_anomalies.density import Density
from neuroevo_anomalies.elites import Elites
from neuroevo_anomalies.mixture import Mixture
from neuroevo_anomalies.trimmed_em import TrimmedEM


@neuroevo.hookimpl
def register_genomes(register: neuroevo.Register) -> None:
    register("mixture", Mixture)


@neuroevo.hookimpl
def register_tasks(register: neuroevo.Register) -> None:
    register("density", Density)


@neuroevo.hookimpl
def register_trainers(register: neuroevo.Register) -> None:
    register("trimmed-em", TrimmedEM)


@neuroevo.hookimpl
def register_strategies(register: neuroevo.Register) -> None:
    register("elites", Elites)


@neuroevo.hookimpl
def register_archives(register: neuroevo.Register) -> None:
    register("committee", Committee)
