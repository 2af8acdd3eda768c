"""Weka's ARFF files."""

import re
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from neuroevo.data.options import DataOptions
from neuroevo.data.tables.frames import from_frame
from neuroevo.data.tables.numbers import whole_as_int
from neuroevo.data.tables.table import Table
from neuroevo.data.tables.text import find_encoding, read_lines

ATTRIBUTE = re.compile(r"""(?i)\s*@attribute\s+('.*?'|".*?"|[^\s{]+)\s*(\{.*|\w+)""")


def read_arff(path: Path, options: DataOptions, expected: Collection[str]) -> Table:
    import arff

    lines = read_lines(path, options.encoding or find_encoding(path))
    document = arff.load(map(_standard, lines))
    names, kinds = zip(*document["attributes"], strict=True)
    rows = [list(map(whole_as_int, row)) for row in document["data"]]
    table = from_frame(pd.DataFrame(rows, columns=names, dtype=object))
    nominal = [
        name for name, kind in zip(table.names, kinds, strict=True) if isinstance(kind, list)
    ]
    table.typed, table.roles = False, dict.fromkeys(nominal, "category")
    return table


def _standard(line: str) -> str:
    """A line as the library needs it, which accepts fewer spellings than Weka does."""
    if attribute := ATTRIBUTE.match(line):
        name, kind = attribute.groups()
        # It has no dates, and would round long integers.
        line = f"@attribute {name} {'string' if kind.lower() in ('date', 'integer') else kind}"
    elif not re.search(r"""[@%,{'"]""", line):
        line = ",".join(line.split())
    return line.replace("\t", " ").rstrip().removesuffix(",")
