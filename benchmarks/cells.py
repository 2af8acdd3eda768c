"""Long experiments as cells that are saved as they finish, each run on a core of its own."""

import json
import multiprocessing
import os
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any


def run_cells(folder: Path, cells: Mapping[str, Callable[[], Any]]) -> dict[str, Any]:
    """Each cell's result, as JSON gives it back. Those that `folder` has are not run again."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = {name: folder / f"{name}.json" for name in cells}
    missing = [name for name in cells if not paths[name].exists()]

    context, available = multiprocessing.get_context("spawn"), os.sched_getaffinity(0)
    cores = context.SimpleQueue()
    for core in available:
        cores.put(core)
    with ProcessPoolExecutor(len(available), context, _pin, (cores,)) as pool:
        list(pool.map(_save, map(paths.get, missing), map(cells.get, missing)))
    return {name: json.loads(path.read_text()) for name, path in paths.items()}


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_heading(*names: str) -> None:
    print()
    print_row(*names)
    print_row(*["---"] * len(names))


def _pin(cores: "multiprocessing.SimpleQueue[int]") -> None:
    os.sched_setaffinity(0, {cores.get()})


def _save(path: Path, cell: Callable[[], Any]) -> None:
    draft = path.with_suffix(".part")
    draft.write_text(json.dumps(cell()))
    draft.replace(path)
    print(f"Finished {path.stem}", file=sys.stderr, flush=True)
