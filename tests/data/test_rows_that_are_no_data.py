"""Totals and notes are passed over, and rows that only look like them are not."""

from pathlib import Path

import pytest

import neuroevo
from support import plant

TABLE = plant(40).sort_values("site")[["site", "load", "speed"]]
HEADER, ROWS = TABLE.to_csv(index=False).split("\n", 1)


def sums(name, table=TABLE):
    return f"{name},{table['load'].sum():.2f},{table['speed'].sum():.1f}\n"


def with_subtotals(name):
    return "".join(
        rows.to_csv(index=False, header=False) + sums(name.format(site), rows)
        for site, rows in TABLE.groupby("site")
    )


def read(body):
    Path("a.csv").write_text(f"{HEADER}\n{body}", "utf-8")
    return neuroevo.inspect("a.csv")


@pytest.fixture(autouse=True, params=[1, 10**6], ids=["small blocks", "one block"])
def _block_size(request, monkeypatch):
    monkeypatch.setattr("neuroevo.data.tables.table.BLOCK_CELLS", request.param)


@pytest.mark.parametrize(
    ("body", "note"),
    [
        (sums("All sites") + ROWS, "line 2 (totals)"),
        (ROWS + f",,{TABLE['speed'].sum():.1f}\n", "line 42 (totals)"),
        (ROWS + f"Avg.,{TABLE['load'].mean():.1f},{TABLE['speed'].mean():.1f}\n", "42 (totals)"),
        (with_subtotals("Subtotal"), "rows of subtotals"),
        (with_subtotals("{} Total") + sums("Grand Total"), "rows of subtotals"),
        (ROWS + "Source: the plant\n", "line 42 (a note)"),
        (ROWS + "Measured by the night shift,,\n", "line 42 (a note)"),
        (ROWS + sums("Total") + ",,\nNotes,,\nSee: the log, page two\n", "line 45 (a note)"),
        (",bar,USD\n" + ROWS, "line 2 (units"),
    ],
    ids=lambda value: value[-20:],
)
def test_the_table_is_read_without_them(body, note):
    result = read(body)
    assert result["columns"] == read(ROWS)["columns"]
    assert note in " ".join(result["notes"])


@pytest.mark.parametrize(
    "body",
    [
        "Oslo,9000,9000000\n" + ROWS,
        ROWS + "Oslo,,9000000\n",
        ROWS + "La Paz,,\n",
        "Source: the plant,,\n".join([ROWS, ROWS]),
        "Protein,1,2\nProtein Total,3,4\n" * 2 + ROWS,
    ],
    ids=["large first", "large last", "only a name", "in the middle", "a repeated name"],
)
def test_rows_that_only_look_like_them_are_data(body):
    assert read(body)["rows"] == body.count("\n")


def test_a_long_table_keeps_its_rows_when_the_footer_fills_a_block():
    rows = ROWS * 6 + "".join(ROWS.splitlines(keepends=True)[:16])
    assert read(rows + "Source: the plant\n")["rows"] == 256


def test_the_option_for_unclear_totals_covers_the_rows_below_them():
    with pytest.raises(neuroevo.DataError, match=r"data\.skip=42,43,44"):
        read(ROWS + sums("Total") + "Min,1,2\nMax,9,2500\n")
