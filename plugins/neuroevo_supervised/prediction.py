"""Choosing between classification and regression by the label."""

from typing import ClassVar

import numpy as np

import neuroevo
from neuroevo import Batch, Genes, Genome, Output, Rows, Task, Tensor
from neuroevo_supervised.tasks import Classification, Regression

ROBUSTNESS = [0.2, 2.5]
"""It evolves, as discounting large misses steadies training but biases a skewed label."""
DOUBT = 2.0
"""It cannot evolve: a small fold often has no mistake in it, and so rewards the surest member."""
FEW_CLASSES = 10
RAREST_CODE = 0.2
"""Of the mean count. The values of a count or a measurement thin out, and codes seldom do."""


class Prediction(Task):
    """Classification if the label is words, two values or whole-number codes; else regression.

    >>> sizes = Rows(np.zeros((4, 1)), targets=np.array([1.5, 2.0, 2.5, 4.0]))
    >>> Prediction().given(sizes).name
    'regression'
    """

    output: ClassVar[Output] = "number"

    def given(self, rows: Rows) -> Task:
        if rows.labels is None and rows.targets is None:
            raise neuroevo.DataError(
                "Prediction needs a label: a column of numbers, or of up to 1,000 classes with "
                "three rows or more for each on average. Pass --label COLUMN; 'neuroevo inspect' "
                "shows how each column is read."
            )
        if _are_classes(rows):
            task = Classification(name="classification", judged_by="log_loss", doubt=DOUBT)
            return task.given(rows)
        return Regression.model_validate({"name": "regression", "robustness": ROBUSTNESS}).given(
            rows
        )

    def errors(self, genome: Genome, genes: Genes, batch: Batch) -> Tensor:
        raise NotImplementedError("given puts another task in this one's place")


def _are_classes(rows: Rows) -> bool:
    if rows.labels is None or rows.targets is None:
        return rows.targets is None
    values, counts = np.unique(rows.targets[np.isfinite(rows.targets)], return_counts=True)
    if len(values) <= 2 or (values % 1).any():
        return len(values) <= 2
    numbered = values[0] in (0, 1) and (np.diff(values) == 1).all()
    return len(values) <= FEW_CLASSES or (numbered and counts.min() >= RAREST_CODE * counts.mean())
