"""One table gives one prepared matrix and the same labels, whatever holds it."""

import bz2
import gzip
import json
import lzma
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import neuroevo
from neuroevo.data.preparation import as_type
from support import plant

TABLE = plant(40)
LABELS = [["hot", "Too Cold"], ["EU", "NA", "AS"], ["1.1", "1.10"], ["01", "1"], [3, 20, 100]]
LABELS += [["9007199254740993x", "b"], [-1, 1]]
CATEGORIES = [["Oslo", "Málaga", "a, b"], ["02134", "10027"], ["AA", "Aa", "aa"], [True, False]]


def load(data, **options):
    return neuroevo.load_table(data, neuroevo.DataOptions(**options), np.random.default_rng(0))


def save_arff(table, path):
    kinds = dict.fromkeys(table, "string") | dict.fromkeys(table.select_dtypes("number"), "real")
    header = "".join(f"@attribute '{name}' {kind}\n" for name, kind in kinds.items())
    rows = table.to_csv(index=False, header=False, na_rep="?", quotechar="'").replace(
        "Too Cold", "'Too Cold'"
    )
    path.write_text(f"% a comment\n@relation plant\n{header}@data\n{rows}", "utf-8")


def save_parts(table, path):
    path.mkdir()
    (path / "_SUCCESS").touch()
    for number, start in enumerate(range(0, len(table), 3)):
        table[start : start + 3].to_parquet(path / f"part-{number}.parquet", index=False)


def save_under_title(table, path):
    with pd.ExcelWriter(path) as book:
        table.to_excel(book, index=False, startrow=3, startcol=1)
        book.sheets["Sheet1"]["B1"] = "Plant 7"
        book.book.create_sheet("Read me", 0)["A1"] = "Measured in March"


def save_with_units_and_totals(table, path):
    header, rows = table.to_csv(index=False).split("\n", 1)
    totals = f"Total,{table['flow'].sum():.2f},{table['count'].sum()},,"
    path.write_text(f"{header}\n,l/s,1/min,,\n{rows}{totals}\n", "utf-8")


def cells(table):
    return json.loads(table.to_json(orient="values"))


def records(table):
    return {"links": [{"next": None}], "rows": json.loads(table.to_json(orient="records"))}


def lists(table):
    return dict(zip(table, zip(*cells(table), strict=True), strict=True))


def save_json(document, path):
    path.write_text(json.dumps(document))


def as_text(**options):
    return lambda table, path: table.to_csv(path, index=False, **options)


def as_json(**options):
    return lambda table, path: table.to_json(path, **options)


WRITERS = {
    **{f"table.csv{suffix}": as_text() for suffix in ("", ".gz", ".zip", ".bz2", ".xz")},
    "text.xls": as_text(sep="\t"),
    "table.tsv": as_text(sep="\t", encoding="utf-16", na_rep="null"),
    "german.csv": as_text(sep=";", decimal=",", encoding="cp1252", lineterminator="\r\n"),
    "quoted.txt": as_text(sep="|", quoting=1, encoding="utf-8-sig", na_rep="?"),
    "dressed.csv": save_with_units_and_totals,
    "table.xlsx": lambda table, path: table.to_excel(path, index=False),
    "titled.xlsx": save_under_title,
    **{f"{kind}.json": as_json(orient=kind) for kind in ("records", "columns", "index", "split")},
    "schema.json": as_json(orient="table", index=False),
    **{
        name: as_json(orient="records", lines=True) for name in ("a.jsonl", "a.ndjson.gz", "a.json")
    },
    "table.arff": save_arff,
    "nested.json": lambda table, path: save_json({"ok": True, "result": records(table)}, path),
    "series.json": lambda table, path: save_json({"meta": {"a": 1}, "hourly": lists(table)}, path),
    "fields.json": lambda table, path: save_json(
        {"fields": [{"name": name} for name in table], "data": cells(table)}, path
    ),
    "grid.json": lambda table, path: save_json([list(table), *cells(table)], path),
    "table.parquet.gzip": lambda table, path: table.to_parquet(path, compression="gzip"),
    "table.parquet.gz": lambda table, path: table.to_parquet(path, compression="gzip"),
    "table.parquet": pd.DataFrame.to_parquet,
    "table.feather": pd.DataFrame.to_feather,
    "parts": save_parts,
}
CONTAINERS = {
    "polars": pl.from_pandas,
    "lazy": lambda table: pl.from_pandas(table).lazy(),
    "enum": lambda table: pl.from_pandas(table).cast({"unit": pl.Categorical}),
    "arrow": pa.Table.from_pandas,
    "batch": pa.RecordBatch.from_pandas,
    "nullable": pd.DataFrame.convert_dtypes,
    "categorical": lambda table: table.astype({"kind": "category", "label": "category"}),
    "objects": lambda table: table.astype(object),
    "records": lambda table: table.to_dict("records"),
    "tuples": lambda table: list(table.itertuples(index=False)),
    "series": lambda table: [row for _, row in table.iterrows()],
}


@st.composite
def tables(draw):
    rng, rows = np.random.default_rng(draw(st.integers(0, 99))), draw(st.integers(15, 40))
    flow = rng.normal(0, draw(st.sampled_from([1, 1e4])), rows).round(2)
    flow[rng.random(rows) < draw(st.sampled_from([0, 0.2]))] = np.nan
    kinds, labels = draw(st.sampled_from(CATEGORIES)), draw(st.sampled_from(LABELS))
    columns = {"unit": [f"U{n}" for n in range(rows)], "flow": flow}
    columns |= {
        "count": rng.integers(-9, 999, rows),
        "kind": rng.permutation(np.resize(kinds, rows)),
    }
    return pd.DataFrame(columns | {"label": np.resize(labels, rows)})


@settings(max_examples=15)
@given(tables())
def test_every_format_and_spelling_gives_the_same_matrix_and_labels(table):
    expected = load(table, label="label")
    assert list(expected.preparation.features().values()) == [1, 1, table["kind"].nunique()]
    sources = {name: convert(table) for name, convert in CONTAINERS.items()}
    folder = Path(tempfile.mkdtemp(dir="."))
    for name, write in WRITERS.items():
        write(table, folder / name)
        sources[name] = folder / name
    for name, source in sources.items():
        data = load(source, label="label")
        np.testing.assert_equal(data.train.arrays(), expected.train.arrays(), err_msg=name)
        classes = as_type(data.preparation.classes, data.preparation.class_type)
        assert list(classes[data.test.labels]) == list(table["label"][data.test.numbers]), name


@pytest.mark.parametrize("name", ["table.xlsx", "records.json", "german.csv", "a.jsonl"])
def test_new_rows_may_come_in_another_format_than_decimal_comma_training_rows(name):
    table = TABLE.assign(load=TABLE["load"] + 0.001)
    WRITERS["german.csv"](table, Path("train.csv"))
    preparation = load(Path("train.csv"), decimal=",").preparation
    WRITERS[name](table, Path(name))
    [new], [same] = preparation.blocks(Path(name), {}), preparation.blocks(table, {})
    np.testing.assert_equal(new.rows.x, same.rows.x)


def test_a_sheet_is_picked_by_name_or_number():
    with pd.ExcelWriter("book.xlsx") as book:
        TABLE[:12].to_excel(book, sheet_name="March", index=False)
        TABLE.to_excel(book, sheet_name="April", index=False)
    with pytest.raises(neuroevo.DataError, match=r"March, April.*data\.sheet"):
        neuroevo.inspect("book.xlsx")
    with pytest.raises(neuroevo.DataError, match="no sheet 'May'"):
        neuroevo.inspect("book.xlsx", sheet="May")
    assert [neuroevo.inspect("book.xlsx", sheet=name)["rows"] for name in ("april", 1)] == [40, 12]


def test_arff_declares_its_categories_and_may_be_sparse():
    header = "@RELATION r\n@ATTRIBUTE\tsize\tREAL\n@attribute 'the grade' {1,2}\n"
    Path("a.arff").write_text(f"{header}@attribute day date 'yyyy'\n@data\n1.5,1,2020\n?,2,2021\n")
    size, grade, _ = neuroevo.inspect("a.arff")["columns"]
    assert (size["missing"], grade["name"], grade["role"]) == (1, "the grade", "category")
    Path("a.arff").write_text(header + "@data\n{0 3, 1 2}\n{1 1}\n")
    assert neuroevo.inspect("a.arff")["columns"][0]["mean"] == 1.5


def test_bins_and_masks_keep_their_meaning():
    assert (
        neuroevo.inspect(TABLE.assign(bin=pd.cut(TABLE["load"], 3)))["columns"][-1]["role"]
        == "category"
    )
    masked = np.ma.masked_greater(TABLE[["load"]].to_numpy(), 5)
    assert neuroevo.inspect(masked)["columns"][0]["missing"] == (TABLE["load"] > 5).sum()


def test_nested_json_becomes_columns():
    rows = [{"size": {"x": n / 2, "y": n % 3}, "tags": [n]} for n in range(12)]
    Path("a.json").write_text(json.dumps({"count": 12, "results": rows}))
    names = [column["name"] for column in neuroevo.inspect("a.json")["columns"]]
    assert names == ["size.x", "size.y", "tags"]


@pytest.mark.parametrize("name", ["records.json", "index.json", "table.parquet"])
def test_nested_fields_are_columns_in_any_format(name):
    sizes = [{"x": n / 2, "tags": [1] * n} for n in range(40)]
    WRITERS[name](TABLE[["load"]].assign(size=sizes), Path(name))
    means = {column["name"]: column["mean"] for column in neuroevo.inspect(name)["columns"]}
    assert means["size.x"] == 9.75


def test_a_column_of_lists_is_not_taken_for_the_table():
    TABLE.assign(tags=[[n] * 50 for n in range(40)]).to_json("a.json")
    assert [column["name"] for column in neuroevo.inspect("a.json")["columns"]] == [*TABLE, "tags"]


def test_json_with_two_tables_is_refused():
    rows = TABLE.to_dict("records")
    save_json({"train": rows[:30], "test": rows[30:]}, Path("a.json"))
    with pytest.raises(neuroevo.DataError, match=r"several tables \(train, test\)"):
        neuroevo.inspect("a.json")


def test_the_primary_key_of_a_json_table_identifies_rows():
    TABLE.set_axis(pd.Index(np.arange(40) ** 2, name="pump")).to_json("a.json", orient="table")
    assert "pump" not in load(Path("a.json")).preparation.features()


def test_a_cell_that_is_merged_down_a_column_fills_its_rows():
    table = TABLE.sort_values("site")[["site", "unit", "load"]]
    table.set_index(["site", "unit"]).to_excel("a.xlsx")
    np.testing.assert_equal(load(Path("a.xlsx")).train.x, load(table).train.x)


def test_a_first_column_of_zeros_stays_in_a_sheet_without_a_header():
    TABLE.assign(zero=0)[["zero", "load", "speed"]].to_excel("a.xlsx", header=False, index=False)
    assert len(neuroevo.inspect("a.xlsx")["columns"]) == 3


@pytest.mark.parametrize("row", ["1.5\t a", "1.5 a", "1.5,a,"])
def test_arff_may_be_spelt_as_loosely_as_weka_allows(row):
    header = "@relation r\n@attribute size real [0, 9]\n@attribute grade{a,b}\n@data\n"
    Path("a.arff").write_text(f"{header}{row}\n2.5,b\n")
    size, grade = neuroevo.inspect("a.arff")["columns"]
    assert (size["mean"], grade["role"], grade["missing"]) == (2, "category", 0)


def test_parquet_parts_may_be_linked_bare_or_stored_differently():
    for folder in ("parts", "elsewhere"):
        Path(folder).mkdir()
    TABLE[:10].to_parquet("parts/000000_0")
    TABLE[10:20].astype({"site": "category"}).to_parquet("parts/a.PARQUET")
    TABLE[20:].set_axis(np.arange(20) ** 2).to_parquet("elsewhere/b.parquet")
    Path("parts/README").write_text("no part")
    Path("parts/linked").symlink_to("../elsewhere")
    Path("parts/loop").symlink_to(".")
    np.testing.assert_equal(load(Path("parts")).train.x, load(TABLE).train.x)


def test_a_stored_index_identifies_rows():
    TABLE.set_axis(pd.Index(np.arange(40) ** 2, name="pump")).to_parquet("a.parquet")
    preparation = load(Path("a.parquet")).preparation
    [block] = preparation.blocks(Path("a.parquet"), {})
    assert "pump" not in preparation.features() and block.identifiers["pump"][7] == 49


def test_partitions_of_a_parquet_folder_are_a_column():
    TABLE.to_parquet("parts", partition_cols=["site"])
    columns = neuroevo.inspect("parts")["columns"]
    assert (columns[-1]["name"], columns[-1]["role"]) == ("site", "category")
    TABLE[["load"]].to_parquet("parts/odd.parquet")
    with pytest.raises(neuroevo.DataError, match="other columns"):
        neuroevo.inspect("parts")


@pytest.mark.parametrize("name", ["table.parquet", "parts", "a.jsonl", "table.csv"])
def test_long_identifiers_stay_exact_beside_a_missing_one(name):
    customers = [None, *range(2**62 + 1, 2**62 + 40)]
    WRITERS[name](TABLE.assign(customer=pd.array(customers, "Int64")), Path(name))
    blocks = load(Path(name)).preparation.blocks(Path(name), {})
    found = [cell for block in blocks for cell in block.identifiers["customer"]]
    assert list(map(int, found[1:])) == customers[1:]


@pytest.mark.parametrize("name", [name for name in WRITERS if not name.endswith(("sv", "t", "s"))])
def test_a_damaged_file_is_named(name):
    WRITERS[name](TABLE, Path(name))
    content = Path(name).read_bytes()
    Path(name).write_bytes(content[: len(content) // 2].rstrip(b"}\n")[:-9])
    with pytest.raises(neuroevo.DataError, match=name):
        neuroevo.inspect(name)


@pytest.mark.parametrize("module", [gzip, bz2, lzma, zipfile])
def test_a_file_that_expands_past_the_limit_is_refused(module, monkeypatch):
    monkeypatch.setattr("neuroevo.data.compressed.FREE_BYTES", 1000)
    content = b"1,2\n" * 100_000
    names = [{gzip: "a.gz", bz2: "a.bz2", lzma: "a.xz"}.get(module, "a.zip")]
    if module is zipfile:
        for name in (names := ["a.zip", "a.xlsx", "a.npz"]):
            with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
                archive.writestr("a.csv", content)
    else:
        Path(names[0]).write_bytes(module.compress(content))
    for name in names:
        with pytest.raises(neuroevo.DataError, match=f"{name}.*expands past the limit"):
            neuroevo.inspect(name)


def test_other_limits_are_stated():
    with pd.ExcelWriter("far.xlsx") as book:
        TABLE.to_excel(book)
        book.sheets["Sheet1"]["ZZ1000000"] = "stray"
    Path("wide.csv").write_text("1," * 60_000 + "1\n")
    Path("endless.csv").write_text("1" * 2**24)
    for data in ("far.xlsx", "wide.csv", "endless.csv", np.broadcast_to(0.5, (10**8, 100))):
        with pytest.raises(neuroevo.DataError, match="past the limit of"):
            neuroevo.inspect(data)


def test_a_very_long_header_is_read():
    names = [f"{'long name ' * 10}{n}" for n in range(1500)]
    pd.DataFrame(np.random.default_rng(0).random((3, 1500)), None, names).to_csv(
        "a.csv", index=False
    )
    assert [column["name"] for column in neuroevo.inspect("a.csv")["columns"]] == names


def test_a_text_file_far_past_the_limit_is_refused_by_its_size(monkeypatch):
    monkeypatch.setattr("neuroevo.data.tables.table.MAX_CELLS", 1000)
    Path("long.csv").write_text("1.5,2\n2.5,7\n" * 5000 + "a line that is never reached")
    with pytest.raises(neuroevo.DataError, match="past the limit of 1,000 cells"):
        neuroevo.inspect("long.csv")


def test_a_readme_beside_the_table_in_a_zip_is_passed_over():
    with zipfile.ZipFile("published.zip", "w") as archive:
        archive.writestr("README.txt", "About this table")
        archive.writestr("data.csv", "a,b\n1,2\n3,5\n")
    assert neuroevo.inspect("published.zip")["rows"] == 2
