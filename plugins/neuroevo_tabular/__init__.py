"""Predicting a table's label with an ensemble of small networks whose settings and shape evolve."""

import neuroevo
from neuroevo_tabular.champions import Champions
from neuroevo_tabular.muon import Muon
from neuroevo_tabular.network import TableNetwork
from neuroevo_tabular.strategy import EarlyStopping


@neuroevo.hookimpl
def register_genomes(register: neuroevo.Register) -> None:
    register("table-network", TableNetwork)


@neuroevo.hookimpl
def register_trainers(register: neuroevo.Register) -> None:
    register("muon", Muon)


@neuroevo.hookimpl
def register_strategies(register: neuroevo.Register) -> None:
    register("early-stopping", EarlyStopping)


@neuroevo.hookimpl
def register_archives(register: neuroevo.Register) -> None:
    register("champions", Champions)
