import numpy as np

from neuroevo import Array

MAX_CELLS = 20_000_000
"""Rows are shuffled, so the first of them stand for all."""


def principal_components(x: Array, count: int) -> tuple[Array, Array]:
    """The leading axes as columns, with zeros past the last, and their shares of the variance."""
    from sklearn.decomposition import PCA  # takes a second to import

    x = x[: max(1000, MAX_CELLS // x.shape[1])].astype(float)
    found = min(count, *x.shape)
    with np.errstate(invalid="ignore", divide="ignore"):  # rows that are all alike have no variance
        pca = PCA(found, random_state=0).fit(x)
    return np.pad(pca.components_.T, [(0, 0), (0, count - found)]), pca.explained_variance_ratio_
