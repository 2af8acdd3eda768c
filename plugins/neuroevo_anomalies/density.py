"""The task: make the usual rows likely, whatever becomes of the rest."""

from collections.abc import Mapping
from typing import ClassVar, Self

import numpy as np
from pydantic import PrivateAttr
from threadpoolctl import threadpool_limits

import neuroevo
from neuroevo import Array, Batch, Genes, Genome, Output, Rows, Stack, ops, option
from neuroevo_anomalies.conditioning import Conditioning
from neuroevo_anomalies.gaussians import Fitting, log_density, unfitted
from neuroevo_anomalies.mixture import Mixture
from neuroevo_anomalies.space import Space

MAX_JUDGED = 5000
BLOCK_CELLS = 50_000
FILLER_WIDTHS = (1, 1, 1, 4, 12)
"""Components of the mixtures that fill the training rows' blanks, each from the last one's fill."""


class Density(neuroevo.Task):
    """Model the rows' distribution. The error is minus the log density of the likelier rows."""

    doubt: float = option(
        0.25, "Share of the validation rows, the least likely, whose error is capped.", ge=0, lt=1
    )

    output: ClassVar[Output] = "anomaly"
    _space: Space = PrivateAttr()
    _filler: Genes | None = PrivateAttr(None)

    @property
    def space(self) -> Space:
        return self._space

    def given(self, rows: Rows) -> Self:
        task = self.replace()
        task._space = Space.of(rows)
        if rows.present is not None:
            with threadpool_limits(1):  # small products lose more to threads than they gain
                task._filler = _fit_filler(rows, task._space)
        return task

    def usable(self, rows: Rows) -> Array | None:
        return None if rows.present is None else np.asarray(rows.present.any(axis=1))

    def output_size(self, inputs: int) -> int:
        return 1

    def check(self, genome: Genome, rows: Rows) -> None:
        if not isinstance(genome, Mixture) or rows.x.shape[1] != len(self.space.order):
            raise neuroevo.RecipeError(
                f"the task '{self.name}' needs the genome 'mixture', in a recipe's only stage."
            )

    def arrays(self, rows: Rows) -> Mapping[str, Array]:
        """The rows in the task's space, with a likely value in each blank cell."""
        return {"x": _filled(self.space.enter(rows.with_blanks(), np), self._filler, self.space)}

    def errors(self, genome: Genome, genes: Genes, batch: Batch) -> Array:
        # A member gains nothing by fitting the anomalies among these rows.
        surprise = -log_density(genes, np.asarray(batch["x"]))
        return surprise.clip(max=float(np.quantile(surprise, 1 - self.doubt)))

    def error(self, stack: Stack, rows: Rows) -> float:
        """For a whole detector, the squared error of what it expects of each cell."""
        if len(stack.decoder) != 1 or stack.decoder[0].name != "judge":
            raise neuroevo.RecipeError(f"The task '{self.name}' needs the archive 'committee'.")
        rows = rows[:MAX_JUDGED]
        return float(rows.residuals(neuroevo.judge(stack, rows).expected).sum(axis=1).mean())

    def evaluate(self, stack: Stack, train: Rows, test: Rows) -> dict[str, float]:
        """With a label of two classes, also how well the score finds the rarer one."""
        verdict = neuroevo.judge(stack, test)
        scores = {"squared_error": float(test.residuals(verdict.expected).sum(axis=1).mean())}
        if test.labels is not None and train.labels is not None:
            known = test.labels >= 0
            if set(train.labels) - {-1} == set(test.labels[known]) == {0, 1}:
                from sklearn.metrics import roc_auc_score

                rarer = np.bincount(train.labels[train.labels >= 0]).argmin()
                truth = test.labels[known] == rarer
                scores["auc"] = float(roc_auc_score(truth, verdict.anomaly[known]))
        return scores


def _fit_filler(rows: Rows, space: Space) -> Genes:
    sizes = Mixture().suggest(rows)
    blank = space.enter(rows[: 2 * sizes["trainer"]["batch_size"]].with_blanks(), np)
    fitting = Fitting(0.02, space.floor(0.01, 0), pooling=30, metric=1 / space.variance)
    rng, genes = np.random.default_rng(0), None
    for width in FILLER_WIDTHS:
        start = unfitted(min(width, sizes["width"]), blank.shape[1], sizes["genome"]["rank"])
        genes = fitting.fit(start, _filled(blank, genes, space), rng)
    assert genes is not None
    return genes


def _filled(x: Array, genes: Genes | None, space: Space) -> Array:
    """Without genes, a blank number is its column's median."""
    filled, places = np.nan_to_num(x), np.flatnonzero(np.isnan(x).any(axis=1))
    if genes and len(places):
        conditioning = Conditioning(genes, space)
        for block in np.array_split(places, min(len(places), x[places].size // BLOCK_CELLS + 1)):
            filled[block] = ops.convert_to_numpy(conditioning.fill(x[block])[0])
    return filled
