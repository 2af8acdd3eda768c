from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec
from typing import Self

from pydantic import model_validator

from neuroevo import Event, Generation, Listener, Observer, RunInfo

SCALARS = (
    "best_error",
    "median_error",
    "mean_error",
    "error_spread",
    "width",
    "mean_width",
    "zeros",
)


class TensorBoard(Observer):
    """Writes each generation's figures to tensorboard/ in the run folder."""

    @model_validator(mode="after")
    def _check_installed(self) -> Self:
        if not find_spec("tensorboard"):
            raise ValueError("needs the 'tensorboard' extra to be installed")
        return self

    @contextmanager
    def watch(self, run: RunInfo) -> Iterator[Listener]:
        if run.folder is None:
            yield lambda event: None
            return
        from tensorboard.summary import Writer

        with closing(Writer(str(run.folder / "tensorboard"))) as writer:

            def record(event: Event) -> None:
                if isinstance(event, Generation):
                    for name in SCALARS:
                        tag = f"stage{event.stage}/{name}"
                        writer.add_scalar(tag, getattr(event, name), event.generation)
                    writer.flush()

            yield record
