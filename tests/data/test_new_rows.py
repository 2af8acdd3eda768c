"""Classes and codes keep their spelling, and new rows mean what the training rows meant."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import neuroevo
from neuroevo.data.preparation import as_type
from neuroevo.data.tables.changes import read_differently
from support import plant

TABLE = plant(60)


def load(data, **options):
    return neuroevo.load_table(data, neuroevo.DataOptions(**options), np.random.default_rng(0))


def with_extra(cells, name="extra"):
    return TABLE.assign(**{name: np.resize(cells, len(TABLE))})


def saved(table, name="table.csv"):
    table.to_csv(name, index=False)
    return Path(name)


def prepared(preparation, data):
    with warnings.catch_warnings(action="error", category=neuroevo.DataWarning):
        return np.concatenate([block.rows.x for block in preparation.blocks(data, {})])


def classes(data, **options):
    preparation = load(data, label="extra", **options).preparation
    return as_type(preparation.classes, preparation.class_type).tolist()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["EU", "NA", "AS"], ["AS", "EU", "NA"]),
        (["EU", "NA", "Other"], ["EU", "NA", "Other"]),
        (["DE", "NA", "ZA", "Unknown"], ["DE", "NA", "Unknown", "ZA"]),
        (["OK", "NA", "Broken"], ["Broken", "OK"]),
        (["EMEA", "NA"], ["EMEA", "NA"]),
        (["Mg", "Na", "K"], ["K", "Mg", "Na"]),
        (["YES", "NO", "NA"], ["NO", "YES"]),
        (["M", "F", "NA"], ["F", "M"]),
        (["ok", "bad", "NA"], ["bad", "ok"]),
        (["1.10", "1.1", "1.2"], ["1.1", "1.10", "1.2"]),
        (["01", "1", "2"], ["01", "1", "2"]),
        (["+1", "-1"], ["-1", "+1"]),
        (["9007199254740993", "9007199254740992"], [9007199254740992, 9007199254740993]),
        (["10", "9", "NA", "-"], [9, 10]),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (["Hot", "hot ", "Cold"], ["Cold", "Hot"]),
    ],
)
def test_classes_come_back_as_written(cells, expected):
    assert classes(saved(with_extra(cells))) == expected


@pytest.mark.parametrize("cells", [["1", "2"], [1, 2], [1.0, 2.0], [0.1, 0.25], [False, True]])
def test_classes_from_a_data_frame_keep_their_type(cells):
    assert list(map(repr, classes(with_extra(cells)))) == list(map(repr, cells))


def test_na_in_a_feature_is_missing_where_the_file_writes_missing_numbers_so():
    table = with_extra(["EU", "NA", "AS"])
    assert neuroevo.inspect(saved(table))["columns"][-1]["missing"] == 0
    assert neuroevo.inspect(saved(table), missing="NA")["columns"][-1]["missing"] == 20
    table["load"] = ["NA", *table["load"][1:]]
    assert neuroevo.inspect(saved(table))["columns"][-1]["missing"] == 20


def test_codes_are_spelt_in_outputs_as_in_the_file():
    customers = [str(7383381308217527463 + n) for n in range(60)]
    path = saved(with_extra(["02134", "10027"]).assign(customer=customers))
    preparation = load(path).preparation
    [block] = preparation.blocks(path, {})
    assert list(block.identifiers["customer"]) == customers
    assert list(preparation.restore(block.rows.x)["extra"][:2]) == ["02134", "10027"]


FLAGS = [[True, False], [1, 0], [1.0, 0.0], ["yes", "no"], ["Y", "N"], ["TRUE", "FALSE"]]


@pytest.mark.parametrize("trained", FLAGS)
def test_a_flag_means_the_same_however_it_is_spelt(trained):
    preparation = load(saved(with_extra(trained))).preparation
    expected = prepared(preparation, with_extra(trained))
    for spelling in FLAGS:
        np.testing.assert_equal(prepared(preparation, with_extra(spelling)), expected)
        np.testing.assert_equal(prepared(preparation, saved(with_extra(spelling))), expected)


@pytest.mark.parametrize("options", [{"categories": "extra"}, {}])
def test_a_code_matches_with_or_without_its_zeros(options):
    spellings = [["007", "012"], [7, 12], [7.0, 12.0], ["7", "0012"]]
    for trained in spellings:
        preparation = load(saved(with_extra(trained)), **options).preparation
        for new in spellings:
            x = prepared(preparation, with_extra(new))
            np.testing.assert_equal(x, prepared(preparation, with_extra(trained)))


def test_codes_that_differ_only_in_zeros_stay_apart():
    preparation = load(with_extra(["07", "7", "8"])).preparation
    x = prepared(preparation, with_extra(["07", "7", "007"]))[:3, -3:]
    assert list(x.sum(axis=1)) == [1, 1, 0] and x[0].argmax() != x[1].argmax()


def test_a_column_of_mostly_unseen_values_is_named():
    preparation = load(TABLE).preparation
    with pytest.warns(neuroevo.DataWarning, match="'site', 60 of 60 values .* 'Oslo'"):
        list(preparation.blocks(TABLE.assign(site="OSL"), {}))


def test_blank_rows_between_new_rows_are_counted():
    preparation, lines = load(TABLE).preparation, TABLE.to_csv(index=False).splitlines()
    Path("new.csv").write_text("\n".join([*lines, "", ""]), "utf-8")
    assert len(prepared(preparation, Path("new.csv"))) == 60
    Path("new.csv").write_text("\n".join([*lines[:5], "", ",,,,,", *lines[5:], "", ""]), "utf-8")
    with pytest.warns(neuroevo.DataWarning, match="2 blank rows between the others, from line 6"):
        list(preparation.blocks(Path("new.csv"), {}))


def test_a_first_new_row_of_unseen_categories_is_kept_with_a_note():
    table = TABLE[["site", "status"]]
    new = saved(pd.concat([table[:1].assign(site="Where it is", status="How it runs"), table]))
    with pytest.warns(neuroevo.DataWarning, match=r"read as data.*data\.skip=2"):
        [block] = load(table).preparation.blocks(new, {})
    assert len(block.rows) == 61


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_other_frames_match_by_name(convert):
    preparation = load(TABLE).preparation
    reordered = convert(TABLE[TABLE.columns[::-1]])
    np.testing.assert_equal(prepared(preparation, reordered), prepared(preparation, TABLE))


@pytest.mark.parametrize("names", [[2021, 2019, 2020], [2019, 2020, 2021], [2, 0, 1], [0, 1, 2]])
def test_integer_names_match_by_name_and_an_array_by_place(names):
    frame = TABLE.select_dtypes("number").set_axis(names, axis=1)
    preparation = load(frame).preparation
    for new in (frame[sorted(names)], frame[names[::-1]], frame.to_numpy()):
        np.testing.assert_equal(prepared(preparation, new), prepared(preparation, frame))


def test_named_rows_match_a_training_array_by_place_with_a_note():
    frame = TABLE.select_dtypes("number")
    preparation = load(frame.to_numpy()).preparation
    with pytest.warns(neuroevo.DataWarning, match="matched by place"):
        [block] = preparation.blocks(frame, {})
    np.testing.assert_equal(block.rows.x, prepared(preparation, frame.to_numpy()))


def test_other_years_are_not_matched_by_place():
    frame = TABLE.select_dtypes("number").set_axis([2019, 2020, 2021], axis=1)
    with pytest.raises(neuroevo.DataError, match="missing: 2019"):
        prepared(load(frame).preparation, frame.set_axis([2020, 2021, 2022], axis=1))


@pytest.mark.parametrize(
    ("name", "cells", "label"),
    [
        ("postcode", ["02134", "10027"], None),
        ("locus", ["AA", "Aa"], None),
        ("candidate_salary", [61689, 80306], None),
        ("customer", [2**62, 2**62 + 1], None),
        ("region", ["EU", "NA"], "region"),
        ("release", ["1.1", "1.10"], "release"),
    ],
)
def test_a_column_that_an_earlier_version_misread_is_named(name, cells, label):
    data = load(saved(with_extra(cells, name)), label=label)
    assert read_differently(data.preparation, neuroevo.DataOptions(label=label)) == [name]


def test_totals_that_an_earlier_version_took_for_data_touch_every_column():
    numbers = TABLE[["load", "speed"]]
    data = load(saved(pd.concat([numbers, numbers.sum().to_frame().T])))
    assert read_differently(data.preparation, neuroevo.DataOptions()) == ["load", "speed"]


@pytest.mark.parametrize("later", [[1, 0], ["True", "False"]])
def test_flags_are_matched_beside_another_value(later):
    table = with_extra(["yes", "unknown", "no", "unknown"])
    new = with_extra([str(later[0]), "unknown", str(later[1]), "unknown"])
    preparation = load(table).preparation
    np.testing.assert_equal(prepared(preparation, new), prepared(preparation, table))


def test_fractions_in_place_of_percentages_are_reported():
    preparation = load(with_extra(["5%", "7.5%", "10%"])).preparation
    prepared(preparation, with_extra([5, 7.5, 0.5]))
    with pytest.raises(neuroevo.DataWarning, match="'extra' was in percent"):
        prepared(preparation, with_extra([0.05, 0.075, 0.1]))


def test_rows_that_name_their_cells_are_matched_by_name():
    table = TABLE[["load", "speed"]]
    preparation, turned = load(table).preparation, table[["speed", "load"]][:1]
    row = turned.iloc[0]
    for rows in (row, dict(row), [row], (dict(row),), list(turned.itertuples())):
        np.testing.assert_equal(prepared(preparation, rows), prepared(preparation, table[:1]))


@pytest.mark.parametrize("spelling", ["A{}", "v-{}", "85{:02}A"])
def test_whole_numbers_among_short_codes_are_identifiers(spelling):
    cells = [spelling.format(n) if n % 9 == 0 else str(37 * n) for n in range(60)]
    assert neuroevo.inspect(with_extra(cells))["columns"][-1]["role"] == "ignored"


def test_an_amount_is_no_date_for_lying_between_two():
    table = with_extra(20_000_000 + 9_973 * np.arange(60), "mandate_size")
    assert neuroevo.inspect(table)["columns"][-1]["role"] == "number"


def test_a_blank_first_row_is_reported():
    table = TABLE[["load", "speed"]]
    with pytest.raises(neuroevo.DataWarning, match=r"1 blank row .* line 2"):
        prepared(load(table).preparation, saved(table.shift()))
