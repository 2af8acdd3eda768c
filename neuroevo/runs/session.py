"""One sitting of a run in its folder, whether it is new or continued."""

import math
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path

from neuroevo import files
from neuroevo.backend import device
from neuroevo.components.attribution import attributing_errors
from neuroevo.components.observer import Generation, Listener, Outline
from neuroevo.components.stack import Stack
from neuroevo.errors import DivergedError
from neuroevo.evolution.loop import State
from neuroevo.evolution.stages import Outcome, Site
from neuroevo.runs.checkpoint import FORMAT
from neuroevo.runs.folder import METRICS
from neuroevo.runs.job import Job
from neuroevo.runs.journal import Journal
from neuroevo.runs.model import PREPARATION
from neuroevo.runs.report import save_samples, write_report
from neuroevo.runs.results import Run, load
from neuroevo.training.cluster import Cluster

TRAINING_SHARE = 0.85
"""Of a time budget. The rest is for evaluating and saving."""
STAGE_OVERHEAD = 0.05
"""What a stage costs whatever its size, as a share of all the arithmetic."""


@dataclass(frozen=True)
class Session:
    job: Job
    title: str
    outlines: list[Outline]
    journal: Journal
    held: ExitStack
    """The folder's lock, and the connection to any cluster."""
    cluster: Cluster | None

    @property
    def folder(self) -> Path:
        return self.journal.folder

    @attributing_errors()
    def finish(self, quiet: bool = False, report: bool = True) -> Run:
        try:
            self.journal.rewind()
            left = (self.job.recipe.time or math.inf) - self.journal.seconds
            with self.job.watched(self.title, self.outlines, self.folder, quiet, left) as notify:
                stack = self._build(notify)
                self.journal.flush()
                return self._conclude(stack, report)
        except (DivergedError, KeyboardInterrupt):
            self.journal.flush()
            raise
        finally:
            self.held.close()

    def _build(self, notify: Listener) -> Stack:
        job, checkpoint = self.job, self.journal.checkpoint

        def on_generation(record: Generation) -> None:
            self.journal.record(record)
            notify(record)

        stack = Stack(job.data.rows.x.shape[1])
        for number, stage in enumerate(job.recipe.stages, start=1):
            site = Site(stage, number, stack, job.data)
            if number <= len(checkpoint.finished):
                stack = site.restore(*checkpoint.finished[number - 1])
                continue
            checkpoint.state = checkpoint.state or State(stage.generations)
            outcome = site.run(
                job.recipe.seed,
                checkpoint.state,
                on_generation,
                self._deadline(number),
                self.cluster,
            )
            self._save_front(site, outcome)
            checkpoint.finished.append((outcome.summary, outcome.winner.genes))
            checkpoint.finished_history_bytes = checkpoint.history_bytes
            checkpoint.state, stack = None, outcome.stack
            self.journal.mark()
            notify(outcome.summary)
        return stack

    def _deadline(self, number: int) -> float:
        """Share the time left among the stages left, by their arithmetic."""
        if self.job.recipe.time is None:
            return math.inf
        overhead = STAGE_OVERHEAD * sum(outline.cost for outline in self.outlines) or 1
        weights = [outline.cost + overhead for outline in self.outlines[number - 1 :]]
        spent = self.journal.checkpoint.state.seconds if self.journal.checkpoint.state else 0
        left = TRAINING_SHARE * self.job.recipe.time - self.journal.seconds + spent
        return time.monotonic() - spent + left * weights[0] / sum(weights)

    def _save_front(self, site: Site, outcome: Outcome) -> None:
        widths: Counter[int] = Counter()
        for member, stack in outcome.front:
            widths[member.width] += 1
            name = f"stage{site.number}-width{member.width}"
            name += f"-{widths[member.width]}" if widths[member.width] > 1 else ""
            self._save(stack, self.folder / "front" / name)
            error = site.stage.task.error(stack, site.raw.validation)
            entry = {"name": name, "stage": site.number, "width": member.width, "error": error}
            others = {key: value for key, value in member.measures.items() if key != "error"}
            self.journal.checkpoint.front.append(entry | {"measures": others})

    def _save(self, stack: Stack, folder: Path) -> None:
        stack.save(folder)
        preparation = self.job.preparation.model_copy(update={"output": stack.output})
        files.write_text(folder / PREPARATION, preparation.model_dump_json(indent=1))

    def _conclude(self, stack: Stack, report: bool) -> Run:
        self._save(stack, self.folder)
        scores = self.job.evaluate(stack)
        save_samples(self.folder, stack, self.job.test, self.job.preparation)
        metrics = {
            "format": FORMAT,
            "test": scores,
            "zero_fraction": stack.zero_fraction,
            "seconds": self.journal.seconds,
            "checkpoint_seconds": self.journal.writing_seconds,
            "device": asdict(device()),
            "stages": [asdict(summary) for summary, _ in self.journal.checkpoint.finished],
            "front": self.journal.checkpoint.front,
        }
        if report:
            write_report(Run(self.folder, metrics))
        files.write_json(self.folder / METRICS, metrics)  # last, as it marks the run finished
        return load(self.folder)
