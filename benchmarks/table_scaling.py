"""Time and peak memory of `run table` and `score` from the command line, as tables grow."""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from cells import print_heading, print_row

SHAPES = [(50, 4), (10_000, 30), (100_000, 30), (100_000, 100), (1_000_000, 100)]
BLOCK_ROWS = 10_000


def write_table(path: Path, rows: int, columns: int) -> None:
    """Noisy, curved functions of a few hidden causes, and a label."""
    rng = np.random.default_rng(0)
    mixing = rng.normal(size=(max(1, columns // 6), columns)) / np.sqrt(max(1, columns // 6))
    with path.open("wb") as file:
        for start in range(0, rows, BLOCK_ROWS):
            causes = rng.normal(size=(min(BLOCK_ROWS, rows), len(mixing)))
            x = np.sin(causes @ mixing) + rng.normal(0, 0.05, (len(causes), columns))
            table = {f"x{n}": column for n, column in enumerate(x.round(4).T)}
            options = csv.WriteOptions(include_header=not start)
            csv.write_csv(pa.table(table | {"label": causes[:, 0] > 0}), file, options)


def measure(*arguments: object) -> str:
    started = time.perf_counter()
    silence = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    command = [sys.executable, "-m", "neuroevo", *map(str, arguments)]
    _, status, usage = os.wait4(
        os.posix_spawn(command[0], command, os.environ, file_actions=silence), 0
    )
    if status:
        sys.exit(f"Failed: {command}")
    return f"{time.perf_counter() - started:.0f} | {usage.ru_maxrss / 1e6:.1f}"


if __name__ == "__main__":
    print_heading("Rows", "Columns", "`run`: seconds", "GB", "`score`: seconds", "GB")
    for rows, columns in SHAPES:
        with tempfile.TemporaryDirectory() as scratch:
            data, run, scores = (Path(scratch, name) for name in ("t.csv", "run", "scores.csv"))
            write_table(data, rows, columns)
            trained = measure(
                "run", "table", "--data", data, "--label", "label", "--out", run, "--quiet"
            )
            scored = measure("score", run, data, "-o", scores)
            print_row(f"{rows:,}", columns, trained, scored)
