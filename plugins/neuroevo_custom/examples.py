"""The fitness function of the recipe `xor`."""

import numpy as np

from neuroevo import Network


def xor(network: Network) -> float:
    """The worst of the four answers, which has no useful gradient."""
    answers = network.predict(np.array([[0, 0], [0, 1], [1, 0], [1, 1]]))[:, 0]
    return float(np.abs(answers - [0, 1, 1, 0]).max())
