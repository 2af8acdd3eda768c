"""The scikit-learn estimators."""

from neuroevo.backend import configure

# Unpickling an estimator imports this package and then Keras, which must start quietly.
configure()
