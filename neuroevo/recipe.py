"""What a recipe may say."""

from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BeforeValidator, Field, SerializeAsAny, ValidationInfo, model_validator

from neuroevo.errors import RecipeError
from neuroevo.genome import Genome
from neuroevo.observer import Observer
from neuroevo.options import Options, option
from neuroevo.source import DataOptions
from neuroevo.strategy import Strategy
from neuroevo.task import Task
from neuroevo.trainer import Trainer

DataSchedule: TypeAlias = Literal["full", "mini-batch", "evo-batch"]
PostTraining: TypeAlias = Literal["none", "full", "batch"]

MAX_WIDTH = 100_000
DEFAULT_NAMES = {"strategy": "truncation", "trainer": "gradient", "task": "reconstruction"}


def as_table(choice: Any) -> Any:
    """Spell out the short form `genome = "NAME"`."""
    return {"name": choice} if isinstance(choice, str) else choice


def _plugin(kind: str) -> BeforeValidator:
    """Validate a table with the options of the component that it names."""

    def build(choice: Any, info: ValidationInfo) -> Any:
        table = as_table(choice)
        if not isinstance(table, dict):
            raise ValueError(f"expected the name of a {kind}, or a table of its name and options")
        name = table.get("name", DEFAULT_NAMES.get(kind))
        if not isinstance(name, str):
            raise ValueError(f"needs a name; 'neuroevo plugins' lists each {kind}")
        assert info.context is not None, "recipes are validated by load_recipe"
        try:
            return info.context.find(kind, name).model_validate(table | {"name": name})
        except RecipeError as error:
            raise ValueError(str(error)) from error

    return BeforeValidator(build)


_DEFAULTED: Any = Field({}, validate_default=True)


class Stage(Options):
    """One search, whose winner joins the network."""

    genome: Annotated[SerializeAsAny[Genome], _plugin("genome")]
    strategy: Annotated[SerializeAsAny[Strategy], _plugin("strategy")] = _DEFAULTED
    trainer: Annotated[SerializeAsAny[Trainer], _plugin("trainer")] = _DEFAULTED
    task: Annotated[SerializeAsAny[Task], _plugin("task")] = _DEFAULTED

    width: int | None = option(None, "Hidden nodes of the new layer.", ge=1, le=MAX_WIDTH)
    max_width: int = option(MAX_WIDTH, "Wider members lose their last nodes.", ge=1, le=MAX_WIDTH)
    tolerance: float = option(
        0.0, "Extra error, as a share, that a narrower winner may have.", ge=0
    )
    generations: int = option(10, "The most generations to run.", ge=1)
    patience: int = option(0, "Stop after this many without a better mean; 0 never does.", ge=0)
    variation: bool = option(True, "If false, children are copies of their parents.")
    data_schedule: DataSchedule = option("full", "Which rows a member trains on.")
    shards: int = option(0, "Parts that a schedule cuts the rows into; 0 is one a trainee.", ge=0)
    post_training: PostTraining = option("none", "Training after the last generation.")

    @model_validator(mode="after")
    def _check_width(self) -> Self:
        genome = self.genome.name
        if self.genome.replaces_stack and self.width is not None:
            raise ValueError(f"'{genome}' takes its widths from the stages before it; remove width")
        if self.width is None and not (self.genome.replaces_stack or self.genome.sizes_itself):
            raise ValueError(f"needs a width: the number of hidden nodes of the '{genome}' layer")
        if self.width is not None and self.width > self.max_width:
            raise ValueError(f"width {self.width} is above max_width {self.max_width}")
        if self.tolerance and len(self.strategy.objectives) == 1:
            raise ValueError("tolerance needs a strategy that keeps a front of error against width")
        return self

    @property
    def shard_count(self) -> int:
        return self.shards or self.strategy.trainees


class CompareOptions(Options):
    controls: list[str] = option([], "The controls to run; all of them if empty.")
    restarts: int = option(10, "Independent runs in a control of restarts.", ge=1)


class Recipe(Options):
    description: str = ""
    seed: int = option(0, "Decides every random draw.", ge=0, lt=2**63)
    time: float | None = option(None, "Seconds that `run` may take.", gt=0)
    data: DataOptions = DataOptions()
    compare: CompareOptions = CompareOptions()
    observers: list[Annotated[SerializeAsAny[Observer], _plugin("observer")]] = Field([])
    stages: list[Stage] = Field(min_length=1)

    @model_validator(mode="after")
    def _check_first_stage(self) -> Self:
        if (genome := self.stages[0].genome).replaces_stack:
            raise ValueError(f"'{genome.name}' needs an earlier stage to build its network")
        for number, stage in enumerate(self.stages[1:], start=2):
            if stage.width is None and not stage.genome.replaces_stack:
                raise ValueError(
                    f"stages.{number}: needs a width; only the first is sized by the data"
                )
        return self
