"""Bringing the recipes that earlier releases stored in run folders up to date."""

from pathlib import Path
from typing import Any

RELEASED_DATA: dict[str, Any] = {"keep_copies_together": False, "drop_wild": False}
"""The data options that formats 1 and 2 lack, set so that their rows are as they were."""


def upgrade(table: dict[str, Any], path: Path) -> dict[str, Any]:
    """The recipe read from `path`, in today's terms if an earlier release's run stored it.

    The checkpoint cannot tell which release that was, as resuming rewrites it. But a stored recipe
    spells out every option that its release had.
    """
    data, compare, stages = (table.get(key) for key in ("data", "compare", "stages"))
    stored = path.name == "recipe.toml" and any(
        path.with_name(name).exists() for name in (".lock", "checkpoint.npz")
    )
    if not (stored and type(data) is dict and type(compare) is dict and type(stages) is list):
        return table
    if "trials" not in compare:  # format 1
        stages = list(map(_upgrade_stage, stages))
    return {"detector": False} | table | {"data": RELEASED_DATA | data, "stages": stages}


def _upgrade_stage(stage: Any) -> Any:
    """Format 1 had two corruptions, as options of the reconstruction task."""
    task = stage.get("task") if isinstance(stage, dict) else None
    if not isinstance(task, dict) or task.get("name", "reconstruction") != "reconstruction":
        return stage
    task, moved = dict(task), {}
    if strength := task.pop("warp", 0):
        moved["warp"] = {"affine": strength, "elastic": strength, "share": 0.5, "target": "warped"}
    if deviation := task.pop("code_noise", 0):
        moved["code-noise"] = {"deviation": deviation}
    own = stage.get("corruptions", {})
    return stage | {"task": task, "corruptions": moved | own if isinstance(own, dict) else own}
