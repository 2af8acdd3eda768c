"""Bringing the recipes that earlier releases stored in run folders up to date."""

from pathlib import Path
from typing import Any


def upgrade(table: dict[str, Any], path: Path) -> dict[str, Any]:
    """The recipe read from `path`, in today's terms if a run of format 1 stored it."""
    stored = path.name == "recipe.toml" and any(
        path.with_name(name).exists() for name in (".lock", "checkpoint.npz")
    )
    # The checkpoint cannot tell, as resuming rewrites it in the newest format. But a stored recipe
    # spells out every option, and `compare.trials` came with format 2.
    compare, stages = table.get("compare"), table.get("stages")
    if stored and isinstance(compare, dict) and "trials" not in compare and type(stages) is list:
        return table | {"stages": list(map(_upgrade_stage, stages))}
    return table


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
