"""A few far-off numbers are left out of unlabelled training, and heavy tails are not."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neuroevo import DataOptions, load_table


def loaded(numbers, drop_wild=True):
    options, rng = (
        DataOptions(drop_wild=drop_wild, keep_copies_together=False),
        np.random.default_rng(0),
    )
    return load_table(pd.DataFrame({"flow": numbers}), options, rng)


@given(st.lists(st.sampled_from([-9999, 99999, 9.97e36]), min_size=1, max_size=4))
def test_wild_values_leave_the_scale_as_blanks_would(wild):
    numbers = np.random.default_rng(0).normal(50, 10, 100)
    data, blank = (loaded([*first, *numbers]) for first in (wild, [np.nan] * len(wild)))
    np.testing.assert_array_equal(data.train.with_blanks(), blank.train.with_blanks())
    assert "Wild values left out of training: flow" in data.preparation.summary()
    [block] = data.preparation.blocks(pd.DataFrame({"flow": wild}), {})
    assert (np.abs(block.rows.x) > 500).all()


@pytest.mark.parametrize(
    "numbers",
    [np.random.default_rng(0).lognormal(0, 2, 500), [0] * 497 + [3, 80, 5000], [0, 1] * 50],
)
def test_heavy_tails_and_sparse_counts_are_kept(numbers):
    np.testing.assert_array_equal(loaded(numbers).train.x, loaded(numbers, False).train.x)
