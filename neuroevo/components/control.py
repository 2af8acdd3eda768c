"""The control seam: a simpler method that a recipe has to beat."""

from abc import abstractmethod
from typing import TYPE_CHECKING

from neuroevo.components.component import Component
from neuroevo.components.stack import Stack

if TYPE_CHECKING:
    from neuroevo.evolution.trial import Trial
    from neuroevo.recipe.schema import Recipe


class Control(Component):
    def objection(self, recipe: "Recipe") -> str | None:
        """Why it makes no sense beside this recipe, if it does not."""
        return None

    @abstractmethod
    def fit(self, trial: "Trial") -> Stack:
        """Build a network from the trial's data."""
