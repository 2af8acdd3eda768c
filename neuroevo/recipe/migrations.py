"""Bringing recipes that earlier releases stored up to date."""

from typing import Any


def upgrade_stage(stage: Any) -> Any:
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
