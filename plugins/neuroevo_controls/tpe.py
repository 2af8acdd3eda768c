"""Optuna's TPE with median pruning, as a strategy, so that its trials use the compiled trainer."""

import random
from dataclasses import replace
from typing import Any

from pydantic import PrivateAttr

from neuroevo import Member, Range, Toolbox
from neuroevo_strategies import Independent

RANDOM_TRIALS = 3
"""Before TPE and pruning begin. Optuna's defaults, 10 and 5, would outlast most budgets."""


class Tpe(Independent):
    """One trial at a time, each from a new founder and on a schedule of its own."""

    spans: dict[str, Range]
    trials: int

    _study: Any = PrivateAttr(None)
    _trial: Any = PrivateAttr(None)
    _turn: int = PrivateAttr(0)
    _turns: int = PrivateAttr(0)

    def found(self, toolbox: Toolbox) -> list[Member]:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.WARNING)
        sampler = optuna.samplers.TPESampler(
            n_startup_trials=RANDOM_TRIALS, seed=random.getrandbits(32)
        )
        pruner = optuna.pruners.MedianPruner(n_startup_trials=RANDOM_TRIALS, n_warmup_steps=1)
        self._study = optuna.create_study(sampler=sampler, pruner=pruner)
        return super().found(toolbox)

    def renew(self, selected: list[Member], toolbox: Toolbox) -> list[Member]:
        from optuna.trial import TrialState

        member = selected[0] if self._trial else self._begin(toolbox)
        [member] = toolbox.train([member], at=(self._turn, self._turns))
        self._trial.report(member.error, self._turn)
        self._turn += 1
        if self._turn == self._turns and not member.diverged:
            self._study.tell(self._trial, member.error)
            self._trial = None
        elif member.diverged or self._trial.should_prune():
            self._study.tell(self._trial, state=TrialState.PRUNED)
            self._trial = None
        # A population that is all diverged would end the search.
        return super().found(toolbox) if member.diverged else [member]

    def _begin(self, toolbox: Toolbox) -> Member:
        length = max(1, toolbox.generations // self.trials)
        left = toolbox.generations - toolbox.generation + 1
        # The last trial takes all that is left, so that no work goes to one too short to win.
        self._turn, self._turns = 0, left if left < 2 * length else length
        self._trial = self._study.ask()
        settings = {
            name: self._trial.suggest_float(name, span.low, span.high, log=span.logarithmic)
            for name, span in self.spans.items()
        }
        return replace(super().found(toolbox)[0], settings=settings)
