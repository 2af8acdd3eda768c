"""Copies of a row stay together, and a stored split gives the same rows again."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import neuroevo
from neuroevo.data.rows import Splits
from neuroevo.data.stored_split import StoredSplit
from neuroevo.data.tables.loading import reread_table
from neuroevo.runs.model import read_preparation
from support import pixels, plant


def divided(data, seed=0):
    splits = Splits.of(data.train, 0.1, np.random.default_rng(seed))
    return splits, StoredSplit.of(splits, data.test)


def load(data, seed=0, **options):
    return neuroevo.load_table(data, neuroevo.DataOptions(**options), np.random.default_rng(seed))


def sides(split, originals):
    """The number of sides that each original's copies are on, at most."""
    parts = [set(originals[part]) for part in (split.train, split.validation, split.test)]
    return max(sum(original in part for part in parts) for original in originals)


@given(seed=st.integers(0, 99), most=st.integers(2, 9), swamped=st.booleans())
def test_copies_stay_on_one_side(seed, most, swamped):
    counts = np.random.default_rng(seed).integers(1, most + 1, 200)
    counts[0] = 500 if swamped else 2
    originals = np.repeat(np.arange(200), counts)
    table = plant(200).assign(load=lambda frame: frame["load"].mask(frame.index % 9 == 0))
    table = table.iloc[originals].assign(unit=[f"U{n}" for n in range(len(originals))])
    _, split = divided(load(table, seed, label="status"), seed)
    assert sides(split, originals) == 1
    assert sorted([*split.train, *split.validation, *split.test]) == list(range(len(table)))
    assert 35 <= len(set(originals[split.test])) <= 40 and len(split.test) < 300


def test_copies_of_an_image_stay_on_one_side():
    originals = np.repeat(np.arange(120), 3)
    images = np.random.default_rng(0).integers(0, 256, (120, 4, 4))[originals]
    data = neuroevo.load_images(neuroevo.DataOptions(), np.random.default_rng(0), images)
    assert sides(divided(data)[1], originals) == 1


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (plant(99), {}),
        (plant(200), {"keep_copies_together": False}),
        (pd.DataFrame([list(f"{n:08b}") for n in range(200)]).add("x"), {}),
    ],
    ids=["few-distinct", "asked", "only-categories"],
)
def test_where_repeats_are_natural_rows_are_split_singly(table, options):
    originals = np.repeat(np.arange(len(table)), 6)
    _, split = divided(load(table.iloc[originals], **options))
    assert sides(split, originals) == 3 and len(split.test) == round(0.2 * len(originals))


@pytest.mark.parametrize("label", ["status", "speed", "release", None])
def test_a_stored_preparation_and_split_give_the_same_rows(label):
    table = plant(150).assign(release=np.resize(["1.1", "1.10", ""], 150), tax="1.250,5")
    table.loc[::7, "site"], table["count"] = None, np.resize(["1.250", "7"], 150)
    table.iloc[np.arange(200) % 150].astype({"load": str, "speed": str}).to_csv(
        "a.csv", index=False
    )
    options = neuroevo.DataOptions(label=label, decimal=".", ignore="tax")
    data = neuroevo.load_table(Path("a.csv"), options, np.random.default_rng(0))
    splits, split = divided(data)
    split.save(Path("split.npz"))
    Path("preparation.json").write_text(data.preparation.model_dump_json(), "utf-8")

    again = reread_table(Path("a.csv"), options, read_preparation(Path("preparation.json")))
    same_splits, same_test = StoredSplit.load(Path("split.npz")).divide(again)
    np.testing.assert_equal(same_splits.train.arrays(), splits.train.arrays())
    np.testing.assert_equal(same_splits.validation.arrays(), splits.validation.arrays())
    np.testing.assert_equal(same_test.arrays(), data.test.arrays())


def test_a_split_applies_to_any_source_and_notices_other_rows():
    rows = neuroevo.Rows(pixels(50))
    splits, split = divided(neuroevo.Data(rows[:40], rows[40:]))
    again, test = split.divide(neuroevo.Data(rows[:10], rows[10:]))
    np.testing.assert_equal([again.rows.x, test.x], [splits.rows.x, rows.x[40:]])
    with pytest.raises(neuroevo.DataError, match="has 49 rows, and had 50"):
        split.divide(neuroevo.Data(rows[:40], rows[41:]))
