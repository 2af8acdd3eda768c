"""A table reads the same however it was saved, or is refused with the cause."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import neuroevo
from support import plant

TABLE = plant(40)
CLEAN = TABLE.to_csv(index=False, lineterminator="\n")
HEADER, *LINES = CLEAN.splitlines()


def read(text, encoding="utf-8", **options):
    Path("table.csv").write_bytes(text.encode(encoding))
    return neuroevo.inspect("table.csv", **options)


def roles(result):
    return {column["name"]: column["reason"] or column["role"] for column in result["columns"]}


def with_column(cells, name="extra", **options):
    """How one more column reads."""
    table = TABLE.assign(**{name: np.resize(np.array(cells, object), len(TABLE))})
    return read(table.to_csv(index=False), **options)["columns"][-1]


def test_a_clean_table():
    result = read(CLEAN, label="STATUS")
    assert result["rows"] == 40
    assert roles(result) == {
        "unit": "identifiers or free text",
        "load": "number",
        "heat °C": "number",
        "speed": "number",
        "site": "category",
        "status": "label",
    }
    assert result["columns"][3]["mean"] == pytest.approx(TABLE["speed"].mean())


@given(
    separator=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    title=st.sampled_from([[], ["Plant 7, north"], ["# by hand", ""], ["Log", "Rows:{0}40"]]),
    padded=st.booleans(),
    trailing=st.booleans(),
    filler=st.sampled_from([[], [""], ["  "], ["{0}" * 5], ["# checked, twice"]]),
)
def test_however_it_is_saved(separator, decimal, ending, encoding, title, padded, trailing, filler):
    lines = TABLE.to_csv(index=False, sep=separator, decimal=decimal).splitlines()
    lines = [line + separator * trailing for line in lines]
    title = [line + "{0}" * 4 * padded for line in title]
    lines = [*title, *lines[:9], *filler, *lines[9:], *filler]
    result = read(ending.join(lines).format(separator), encoding)
    assert (result["rows"], result["columns"]) == (40, read(CLEAN)["columns"])


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ", "),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "\n".join([HEADER, *(f"{line}," for line in LINES)]),
        "\n".join([f"{HEADER},", *LINES]),
        "# " + CLEAN,
    ],
    ids=["spaces", "sep-line", "data-trails", "header-trails", "numpy-header"],
)
def test_other_habits(text):
    assert read(text)["columns"] == read(CLEAN)["columns"]


@given(
    name=st.text("abc °µ£€éñßÄøç²", min_size=1, max_size=8).map(lambda text: f"x{text}x"),
    encoding=st.sampled_from(["utf-8", "utf-16", "cp1252"]),
    rows=st.integers(1, 30),
)
def test_western_names_survive_every_encoding(name, encoding, rows):
    assert list(roles(read(f"{name},b\n" + "1.5,2\n" * rows, encoding))) == [name, "b"]


def test_another_encoding_can_be_named():
    Path("table.csv").write_bytes("体重,b\n1,2\n3,5".encode("cp932"))
    assert list(roles(neuroevo.inspect("table.csv", encoding="cp932"))) == ["体重", "b"]


def test_parquet_columns_that_are_neither_numbers_nor_text():
    odd = {"list": [[n] for n in range(40)], "bytes": [bytes([255, n]) for n in range(40)]}
    TABLE.assign(**odd, wait=pd.to_timedelta(TABLE["load"], "s")).to_parquet("odd.parquet")
    columns = neuroevo.inspect("odd.parquet")["columns"][-3:]
    assert [column["role"] for column in columns] == ["ignored", "ignored", "number"]


def test_parquet_numpy_and_data_frames_read_alike():
    TABLE.to_parquet("table.parquet")
    assert neuroevo.inspect("table.parquet") == neuroevo.inspect(TABLE) == read(CLEAN)
    numbers = TABLE.select_dtypes("number").to_numpy()
    np.save("x.npy", numbers)
    np.savez("xy.npz", X=numbers, y=TABLE["status"].to_numpy(str))
    np.savetxt("x.txt", numbers, fmt="%9.2f")
    assert neuroevo.inspect("x.npy") == neuroevo.inspect("x.txt")
    *features, label = neuroevo.inspect("xy.npz")["columns"]
    assert features == neuroevo.inspect("x.npy")["columns"] and label["role"] == "label"


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("1.5,2,a\n2.5,7,b\n3.5,1,a", ["column1", "column2", "column3"], 3),
        ("1.5,,,\n2.5,7,3,1\n3.5,1,2,9\n4,1,5,2", ["column1", "column2", "column3", "column4"], 4),
        ("0,1,2\n2.5,7,1\n3.5,1,4", ["0", "1", "2"], 2),
        ("town,2019,2020,2021\nA,3,9,4\nB,1,8,2", ["town", "2019", "2020", "2021"], 2),
        ("400.5,401\n3,9\n1,8\n2,2", ["400.5", "401"], 3),
        ("0,1\n0.5,1.5\n0.1,0.2", ["0", "1"], 2),
        ("1,2,3\n4,1,9\n2,5,2", ["column1", "column2", "column3"], 3),
        ("6.5%,$6.42\n7.1%,$2.10", ["column1", "column2"], 2),
        ("x,,,4.5\ny,1,2,3\nx,4,1,7\ny,2,2,2", ["column1", "column2", "column3", "column4"], 4),
        ("id,a,b\n#1,2.5,3,\n#2,1,7,\n#N/A,,,", ["id", "a", "b"], 3),
        ("# by Ada, lab 2, March\na,b,c\n1,5,2\n3,1,9", ["a", "b", "c"], 2),
        ("Operator,Ada\nRate,100\na,b,c\n1,5,2\n3,1,9\n4,4,4", ["a", "b", "c"], 3),
        ("a,b\n1,2.5,3\n2,3.5,9", ["column1", "a", "b"], 2),
        ("a,A,a\n1,2,3\n5,3,9", ["a", "A (2)", "a (3)"], 2),
        ("x,s,n\nx,s,y\nb,s,n\nx,f,y", ["column1", "column2", "column3"], 4),
        ('"two\nlines",b\n1,2\n3,5', ["two\nlines", "b"], 2),
    ],
)
def test_headers(text, names, rows):
    result = read(text)
    assert (list(roles(result)), result["rows"]) == (names, rows)


@pytest.mark.parametrize(
    ("cells", "mean", "missing"),
    [
        (["1", "NA", "3", "?", "", "n/a", "#DIV/0!", "***"], 2, 30),
        (["1,234.5", "5.5"], 620, 0),
        (["1.234,5", "5,5"], 620, 0),
        (["1 234,5", "5,5"], 620, 0),
        (["1,234", "2"], 618, 0),  # the other columns show that the decimal mark is a point
        (["$1,234.50", "($4.50)"], 615, 0),
        (["20 m3/h", "30 m3/h"], 25, 0),
        (["27 m²", "29 m²"], 28, 0),
        (["CHF 3.50", "CHF 4.50"], 4, 0),
        (["10%", "30%"], 20, 0),
        (["1.5 kg", "2.5 kg"], 2, 0),
        (["\N{MINUS SIGN}3", "1E+1", " 2 ", "-.5"], 2.125, 0),
    ],
)
def test_spellings_of_numbers(cells, mean, missing):
    column = with_column(cells)
    assert (column["role"], column["mean"], column["missing"]) == ("number", mean, missing)


@pytest.mark.parametrize(
    ("name", "cells", "role"),
    [
        ("n", range(1, 41), "row numbers"),
        ("year", range(1980, 2020), "number"),
        ("patient_id", range(700, 900, 5), "identifiers"),
        ("acid", range(700, 900, 5), "number"),
        ("when", ["2024-01-02 10:00", "2024-01-03 11:00"], "dates or times"),
        ("when", ["2 Jan 2024", "13/1/2024"], "dates or times"),
        ("timestamp", range(1_700_000_000, 1_700_000_400, 10), "dates or times"),
        ("k", ["7", "7.0"], "constant"),
        ("k", ["x", ""], "constant where present"),
        ("date", [20240301, 20240302], "dates or times"),
        ("grade", ["1A", "2A", "3A"], "category"),
        ("zone", ["Lot 1", "Lot 2"], "category"),
        ("k", ["Yes", " Yes"], "constant"),
        ("k", [""], "empty"),
        ("class", ["1st", "2nd", "3rd"], "category"),
        ("cover", ["none", "full"], "category"),
        ("locus", ["AA", "Aa", "aa"], "category"),
        ("postcode", ["02134", "10027"], "category"),
        ("customer", range(7 * 10**18, 7 * 10**18 + 40), "identifiers or free text"),
        ("voucher", ["PC 17000", *range(330001, 330040)], "identifiers or free text"),
        ("stock", ["85123A", *range(22001, 22040)], "identifiers or free text"),
        ("children", ["0", "1", "2", "3+"], "category"),
        ("quarter", [f"{2000 + n // 4} Q{n % 4 + 1}" for n in range(40)], "dates or times"),
        ("candidate_salary", [61689, 45306], "number"),
        ("lifetime_value", [1_900_000_000, 2_100_000_000], "number"),
        ("sales_to_date", [41689, 45306], "number"),
        ("validated_km", [41689, 45306], "number"),
        ("orderDate", [45100, 45306], "dates or times"),
        ("day", [45100, 45306], "dates or times"),
        ("sales_per_day", [45100, 45306], "number"),
        ("birthdate", [19800101, 19990302], "dates or times"),
    ],
)
def test_roles(name, cells, role):
    column = with_column(list(cells), name)
    assert (column["reason"] or column["role"]) == role


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace(LINES[4], LINES[4] + ",9"), "Line 6 has 7 cells"),
        (CLEAN.replace(LINES[4], "U,1"), "Line 6 has 2 cells"),
        (CLEAN.replace(LINES[4], '"' + LINES[4]), "Line 6 cannot be read"),
        (
            CLEAN.replace(LINES[4], "U,broken,1,1,a,b"),
            "'load' holds numbers, but line 6 has 'broken'",
        ),
        (CLEAN.replace(LINES[4], "U,inf,1,1,a,b"), "line 6 has 'inf'"),
        (CLEAN + "Total,9,9,9,,\n", "Line 42 looks like a row of totals"),
        (CLEAN + ",Total,9,9,,\nMean,1,1,1,,\n", "Line 42 looks like a row of totals"),
        ("x,4.5\n" + "y,1,2,3,4\nz,5,6,7,9\n" * 2, "Line 1 has 2 cells"),
        ("id_in,b\n1.5,1\nerr,2\n2.5,7", "line 3 has 'err'"),
        ("a;b\n1,234;1\n5,678;2", "'1,234' could have a decimal mark"),
        ("1,oops,3.5\n4,5,6\n7,8,1", "Line 1 could be a header"),
        (HEADER, "no rows"),
        ("", "no rows"),
    ],
    ids=lambda value: value[-25:],
)
def test_what_is_ambiguous_or_broken_is_named(text, message):
    with pytest.raises(neuroevo.DataError, match=r"table\.csv.*" + re.escape(message)):
        read(text)


TOTALS = ",".join(f"{total:.1f}" for total in TABLE.select_dtypes("number").sum())
MEANS = ",".join(f"{mean:.1f}" for mean in TABLE.select_dtypes("number").mean())


@pytest.mark.parametrize(
    ("lines", "note"),
    [
        ([HEADER, "id,kW,K,rpm,,", *LINES], "line 2 (units"),
        ([HEADER, ",-,-,-,,", *LINES], "line 2 (units"),
        ([HEADER, ",[t],,,,", *LINES], "line 2 (units"),
        ([HEADER, "Its name,The mean load,Heat at noon,Top speed,Where,How", *LINES], "line 2"),
        ([HEADER, *LINES, f"Total,{TOTALS},,"], "line 42 (totals)"),
        ([HEADER, *LINES, "", f"Summe,{TOTALS},,"], "line 43 (totals)"),
        ([HEADER, *LINES, f",{TOTALS},,", f"Average,{MEANS},,"], "line 43 (totals)"),
        ([HEADER, *LINES[:9], HEADER, *LINES[9:]], "1 repeat of the header"),
    ],
)
def test_rows_that_are_no_data_are_passed_over_and_named(lines, note):
    result = read("\n".join(lines))
    assert (result["rows"], result["columns"]) == (40, read(CLEAN)["columns"])
    assert note in result["notes"][-1]


def test_a_large_last_row_that_is_no_total_is_data():
    assert read(CLEAN + "U9,900,900,90000,Oslo,hot")["rows"] == 41
    assert read("a,b\n" + "0.001,0.002\n0.002,0.001\n" * 5 + "0.04,0.05")["rows"] == 11


def test_totals_are_checked_against_every_block(monkeypatch):
    monkeypatch.setattr("neuroevo.data.tables.table.BLOCK_CELLS", 1)
    result = read("n,a\n" + "".join(f"{n + 1},{n % 2}\n" for n in range(512)) + "Total,256")
    assert (result["rows"], roles(result)) == (512, {"n": "row numbers", "a": "number"})


def test_cells_left_off_the_end_of_a_row_are_missing():
    lines = [LINES[0].rsplit(",", 1)[0], LINES[1].rsplit(",", 2)[0], *LINES[2:]]
    columns = read("\n".join([HEADER, *lines]))["columns"]
    assert [column["missing"] for column in columns] == [0, 0, 0, 0, 1, 2]
    assert read("a,b,c\n" + "1.5,2\n2.5,3,4\n3.5,4,7\n" * 5)["columns"][2]["missing"] == 5


ANSWERS = "".join(f"{'ab'[n % 2]},{'abc'[n % 3]}\n" for n in range(40))


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("Pump test,2024,3,4,5,6\n" + CLEAN, CLEAN),
        ("Pump test,north yard,unit 7,fw 3,by day,Lab 2\n" + CLEAN, CLEAN),
        (
            "\n".join(["LOG1,a b,c d,e f,g h,i j", HEADER, ",t,K,rpm,,", ",Avg,Avg,Smp,,", *LINES]),
            CLEAN,
        ),
        ('Q1,Q2\n"The room\nwas quiet",I would come again\n' + ANSWERS, "Q1,Q2\n" + ANSWERS),
        (CLEAN + "Total,9,9,9,,\n", CLEAN),
    ],
    ids=["numbers-in-title", "wide-title", "logger", "survey", "wrong-totals"],
)
def test_an_unclear_layout_is_named_with_the_option_that_reads_it(text, clean):
    with pytest.raises(neuroevo.DataError) as raised:
        read(text)
    [lines] = re.findall(r"data\.skip=(\d+(?:,\d+)*)", str(raised.value))
    assert read(text, skip=lines) == read(clean)


def test_the_remedies_work():
    cells = ["1", "2", "3", "many"]
    with pytest.raises(neuroevo.DataError, match=r"data\.missing(.|\n)*data\.categories"):
        with_column(cells)
    assert with_column(cells, missing="many")["mean"] == 2
    assert with_column(cells, categories="extra")["role"] == "category"
    assert with_column(cells, ignore="[site,extra]")["role"] == "ignored"
    assert with_column(["-999", "1", "3", "2"], missing=-999)["mean"] == 2
    assert with_column(["-999.0", "NA", "1", "3"], missing=-999)["mean"] == 2
    assert with_column(list(range(40)), numbers="extra")["role"] == "number"
    assert read("a;b\n1,250;1\n5,750;2", decimal=",")["columns"][0]["mean"] == 3.5
    assert read("1,oops,3.5\n4,5,6\n7,8,1", header=True)["rows"] == 2
    with pytest.raises(neuroevo.DataError, match="Did you mean 'status'"):
        read(CLEAN, label="staus")


def test_what_comes_late_in_a_long_file_counts(monkeypatch):
    monkeypatch.setattr("neuroevo.data.tables.table.BLOCK_CELLS", 1)
    monkeypatch.setattr("neuroevo.data.tables.text.SAMPLE_BYTES", 64)
    result = read("a;b\n" + "1;x\n3;y\n" * 400 + "802,5;Málaga\n", "cp1252")
    assert (result["rows"], result["columns"][0]["mean"]) == (801, pytest.approx(2402.5 / 801))


def test_a_pickle_is_never_loaded():
    np.save("objects.npy", np.array([[{}]], object))
    pd.DataFrame({"a": [1]}).to_pickle("frame.npz")
    for name in ("objects.npy", "frame.npz"):
        with pytest.raises(neuroevo.DataError, match="plain arrays"):
            neuroevo.inspect(name)


@pytest.mark.parametrize(
    ("pattern", "rows", "numbers", "categories", "missing", "column", "total"),
    [
        ("wild/winequality*", 1599, 12, 0, 0, "alcohol", 16666.35),
        ("wild/penguins*", 344, 5, 3, 19, "body_mass_g", 1437000),
        ("wild/Advertising*", 200, 4, 0, 0, "Sales", 2804.5),
        ("wild/seeds*", 210, 8, 0, 0, "column1", 3117.98),
        ("wild/Behavior*", 135, 18, 0, 0, "Slowness in traffic (%)", 1357),
        ("wild/GLB*", 143, 19, 0, 2, "J-D", 8.57),
        ("uci/iris*", 150, 4, 1, 0, "column1", 876.5),
        ("uci/wine*", 178, 14, 0, 0, "column1", 345),
        ("uci/processed*", 303, 14, 0, 6, "column1", 16495),
    ],
)
def test_published_tables(published, pattern, rows, numbers, categories, missing, column, total):
    [path] = published.glob(pattern)
    result = neuroevo.inspect(path)
    columns = pd.DataFrame(result["columns"]).set_index("name")
    counts = [sum(columns["role"] == role) for role in ("number", "category")]
    assert (result["rows"], *counts, columns["missing"].sum()) == (
        rows,
        numbers,
        categories,
        missing,
    )
    assert columns["mean"][column] * (rows - columns["missing"][column]) == pytest.approx(total)
