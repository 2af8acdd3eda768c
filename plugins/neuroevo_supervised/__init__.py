"""Tasks that predict a label, and a plain network to predict it with."""

import neuroevo
from neuroevo_supervised.mlp import Mlp
from neuroevo_supervised.prediction import Prediction
from neuroevo_supervised.tasks import Classification, Regression


@neuroevo.hookimpl
def register_genomes(register: neuroevo.Register) -> None:
    register("mlp", Mlp)


@neuroevo.hookimpl
def register_tasks(register: neuroevo.Register) -> None:
    register("classification", Classification)
    register("regression", Regression)
    register("prediction", Prediction)
