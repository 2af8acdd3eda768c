"""All that a run needs to continue, as one NumPy archive of arrays and JSON."""

import json
import zipfile
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np

from neuroevo.backend import Array
from neuroevo.components.genes import Genes, freeze
from neuroevo.components.member import Fitness, Member
from neuroevo.components.observer import StageSummary
from neuroevo.errors import NeuroevoError
from neuroevo.evolution.loop import State
from neuroevo.files import replacing

FORMAT = 2
"""Of a run folder, and so of both its checkpoint and its metrics.

What format 1 lacks has defaults.
"""

GROUPS = ("population", "best_population", "front")


@dataclass
class Checkpoint:
    data_fingerprint: str
    recipe_fingerprints: list[str]
    """Of the settings of the whole run, and then of each stage."""
    seconds: float = 0.0
    history_bytes: int = 0
    """How much of `history.jsonl` this accounts for."""
    finished_history_bytes: int = 0
    front: list[dict[str, Any]] = field(default_factory=list)
    finished: list[tuple[StageSummary, Genes]] = field(default_factory=list)
    """Each finished stage, with its winner's genes."""
    state: State | None = None
    """Of the stage after those, if it has begun."""


def check_format(version: int, path: Path) -> None:
    if version > FORMAT:
        raise NeuroevoError(f"{path} has format {version}, which needs a newer neuroevo.")


def write_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    arrays: list[Array] = []

    def store(group: Genes) -> dict[str, int]:
        arrays.extend(group.values())
        return {name: place for place, name in enumerate(group, len(arrays) - len(group))}

    def pack(member: Member) -> dict[str, Any]:
        assert member.fitness is not None, "a generation ends with every member scored"
        carried = member.carried and {name: store(one) for name, one in member.carried.items()}
        parts = {"genes": store(member.genes), "carried": carried}
        return _fields(member) | parts | {"fitness": member.fitness.values}

    content = _fields(checkpoint) | {"format": FORMAT}
    content["finished"] = [
        (asdict(summary), store(genes)) for summary, genes in checkpoint.finished
    ]
    if state := checkpoint.state:
        members = dict.fromkeys(member for group in GROUPS for member in getattr(state, group))
        places = {member: place for place, member in enumerate(members)}
        groups = {group: [places[one] for one in getattr(state, group)] for group in GROUPS}
        rest = {"newborn": sorted(state.newborn), "memory": store(state.memory)}
        content["state"] = _fields(state) | groups | rest
        content["members"] = list(map(pack, members))
    with replacing(path) as draft:
        np.savez(draft, *arrays, allow_pickle=False, json=np.bytes_(json.dumps(content)))


def read_checkpoint(path: Path) -> Checkpoint:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            content = json.loads(archive["json"].item())
            check_format(content.pop("format"), path)
            return _unpack(content, archive)
    except (
        zipfile.BadZipFile,
        EOFError,
        ValueError,
        LookupError,
        TypeError,
        RuntimeError,
        OSError,
    ) as error:
        raise NeuroevoError(
            f"{path} is damaged ({error}). Restore it from a copy, or delete it to start the run "
            "again from its first generation."
        ) from error


def _unpack(content: dict[str, Any], archive: Mapping[str, Array]) -> Checkpoint:
    def fetch(places: dict[str, int]) -> Genes:
        return {name: archive[f"arr_{place}"] for name, place in places.items()}

    def unpack(packed: dict[str, Any]) -> Member:
        carried, (shortfall, *objectives) = packed["carried"], packed["fitness"]
        packed["carried"] = carried and {name: fetch(one) for name, one in carried.items()}
        packed |= {"genes": freeze(fetch(packed["genes"])), "parents": tuple(packed["parents"])}
        packed["schedule"] = tuple(packed.get("schedule", ()))
        return Member(**packed | {"fitness": Fitness(shortfall, objectives)})

    content["finished"] = [
        (StageSummary(**one), freeze(fetch(at))) for one, at in content["finished"]
    ]
    if saved := content["state"]:
        members = list(map(unpack, content.pop("members")))
        groups = {group: [members[place] for place in saved.pop(group)] for group in GROUPS}
        front = groups.pop("front")
        saved |= {"newborn": set(saved["newborn"]), "best_mean": tuple(saved["best_mean"])}
        saved["memory"] = fetch(saved.get("memory", {}))
        content["state"] = State(**saved | groups)
        content["state"].front.update(front)
    return Checkpoint(**content)


def _fields(record: Any) -> dict[str, Any]:
    return {one.name: getattr(record, one.name) for one in fields(record)}
