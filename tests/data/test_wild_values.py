"""A few far-off numbers are left out of unlabelled training, and heavy tails are not."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neuroevo import DataOptions
from neuroevo.data.tables.loading import fit_table

rng = np.random.default_rng(0)
FLOWS = rng.normal(50, 10, 100)


def loaded(numbers, drop_wild=True):
    return fit_table(pd.DataFrame({"flow": numbers}), DataOptions(drop_wild=drop_wild))


@given(
    st.lists(st.sampled_from([-9999, 99999.9, 65535, 9.97e36]), min_size=1, max_size=30),
    st.lists(st.integers(10**4, 10**6), max_size=2),
)
def test_placeholders_and_strays_leave_the_scale_as_blanks_would(placeholders, strays):
    wild = placeholders + strays
    data, blank = (loaded([*first, *FLOWS]) for first in (wild, [np.nan] * len(wild)))
    np.testing.assert_array_equal(data.train.with_blanks(), blank.train.with_blanks())
    assert "Wild values left out of training: flow" in data.preparation.summary()
    [block] = data.preparation.blocks(pd.DataFrame({"flow": wild}), {})
    assert (np.abs(block.rows.x) > 500).all()


@pytest.mark.parametrize(
    "numbers",
    [
        rng.lognormal(0, 2, 500),
        [0] * 497 + [3, 80, 5000],
        [*FLOWS, *rng.normal(5000, 500, 4)],
        [*FLOWS, *[5000] * 4],
    ],
)
def test_heavy_tails_sparse_counts_and_real_minorities_are_kept(numbers):
    assert loaded(numbers).train.present is None
