"""JSON and JSON Lines."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from neuroevo.data.options import DataOptions
from neuroevo.data.tables.frames import from_frame
from neuroevo.data.tables.numbers import is_word
from neuroevo.data.tables.table import Table
from neuroevo.data.tables.text import find_encoding, read_lines
from neuroevo.errors import DataError

NAME_KEYS = ("columns", "fields", "header", "headers", "column_names")
DWARFS = 5
"""How many times as long as the lists beside it a list must be, to be taken for the table."""


def read_json(path: Path, options: DataOptions, expected: Collection[str]) -> Table:
    text = path.read_text(options.encoding or find_encoding(path)).lstrip("\ufeff")
    if re.match(r"\s*\{.*\}[ \t]*\n\s*\{", text):
        return read_json_lines(path, options, expected)
    document = json.loads(text)
    return _from_object(document) if isinstance(document, dict) else _from_rows(document)


def read_json_lines(path: Path, options: DataOptions, expected: Collection[str]) -> Table:
    records = []
    for number, line in enumerate(read_lines(path, options.encoding or find_encoding(path)), 1):
        try:
            records += [json.loads(line)] if line.strip() else []
        except json.JSONDecodeError as error:
            raise DataError(f"Line {number} is not JSON ({error.msg}).") from error
    return _from_rows(records)


def _from_object(document: dict[str, Any]) -> Table:
    """Any layout that pandas writes, or a table among other facts, as web services give it."""
    if (key := _key_of_table(document)) is None:
        return _from_keyed(document)
    if isinstance(inner := document[key], dict):
        return _from_object(inner)
    names = next((document[name] for name in NAME_KEYS if name in document), None)
    if isinstance(inner[0], list) and isinstance(names, list):
        names = [name["name"] if isinstance(name, dict) else name for name in names]
        return from_frame(pd.DataFrame(inner, columns=names, dtype=object))
    table = _from_rows(inner)
    if isinstance(schema := document.get("schema"), dict):
        table.roles = dict.fromkeys(schema.get("primaryKey", []), "ignored")
    return table


def _key_of_table(document: dict[str, Any]) -> str | None:
    """Where the rows are, unless the object's own keys are the rows or the columns."""
    first, *rest = [*document.values()] or [None]
    if rest and all(isinstance(value, dict) for value in (first, *rest)) and {*first} & {*rest[0]}:
        return None
    beside = (*NAME_KEYS, "schema", "index") if "data" in document else ()
    lengths = {key: _longest_list(value) for key, value in document.items() if key not in beside}
    holders = [key for key in lengths if lengths[key] and _holds_rows(document[key])]
    if not holders:
        return None
    *others, key = sorted(holders, key=lengths.__getitem__)
    if others and lengths[key] < DWARFS * lengths[others[-1]]:
        raise DataError(f"It holds several tables ({', '.join(holders[:5])}). Save one by itself.")
    is_records = isinstance(document[key], list) and isinstance(document[key][0], dict)
    return key if is_records or [*lengths.values()].count(lengths[key]) == 1 else None


def _longest_list(value: Any) -> int:
    if isinstance(value, dict):
        return max(map(_longest_list, value.values()), default=0)
    return len(value) if isinstance(value, list) else 0


def _holds_rows(value: Any) -> bool:
    return isinstance(value, dict) or isinstance(value[0], dict | list)


def _from_keyed(document: dict[str, Any]) -> Table:
    """An object of columns, an object of records, or one record."""
    if not any(isinstance(value, list | dict) for value in document.values()):
        return _from_rows([document])
    frame = pd.DataFrame(document, dtype=object)
    # In an object of objects, the rows are the keys that are numbers, or else the more numerous.
    is_numbered = all(str(key).isdigit() for key in frame.index)
    if not is_numbered and (frame.columns.str.isdigit().all() or frame.shape[1] > len(frame)):
        return _from_rows(list(document.values()))
    return from_frame(frame)


def _from_rows(rows: list[Any]) -> Table:
    """Records, or lists of cells of which the first may be a header."""
    names = rows[0] if _is_header(*rows[:2]) else None
    rows = [dict(_flattened(row)) if isinstance(row, dict) else row for row in rows[bool(names) :]]
    return from_frame(pd.DataFrame(rows, columns=names, dtype=object))  # long integers stay exact


def _is_header(first: Any = None, second: Any = None) -> bool:
    def all_words(cells: list[Any]) -> bool:
        return all(isinstance(cell, str) and is_word(cell) for cell in cells)

    are_lists = isinstance(first, list) and isinstance(second, list)
    return are_lists and all_words(first) and not all_words(second)


def _flattened(record: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
