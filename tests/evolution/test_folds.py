import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import neuroevo
from neuroevo import Rows, Splits
from support import offering, recipe, run, spied


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(2, 200), st.integers(2, 12), st.integers(0, 9))
def test_folds_have_one_size_share_no_row_and_take_each_label_in_proportion(count, folds, seed):
    labels = (np.random.default_rng(seed).random(count + 5) < 0.3).astype(int)
    splits, folds_made = Splits(Rows(np.arange(count + 5), labels), count), min(folds, count)
    parts = [splits.fold(number, folds) for number in range(folds_made)]
    held = np.concatenate([part.validation.x for part in parts])
    assert len(set(held)) == len(held) == count // folds_made * folds_made
    for part in parts:
        assert sorted(part.rows.x) == list(range(count))
        assert abs(part.validation.labels.sum() - labels[:count].sum() / folds_made) <= 3


def test_copies_share_a_fold():
    copies = np.random.default_rng(0).permutation(np.repeat(np.arange(100), 6))
    splits = Splits(Rows(np.arange(600), copies % 2, copies=copies), 600)
    for number in range(10):
        fold = splits.fold(number, 10)
        assert not set(fold.train.copies) & set(fold.validation.copies)


def test_each_generation_is_new_and_judged_on_rows_of_its_own(images):
    judged = []

    class Noting(neuroevo.Measure):
        def of(self, network, train, validation):
            judged.append((frozenset(train.numbers), frozenset(validation.numbers)))
            return 0.0

    spy, log = spied("tournament")
    stage = {"width": 5, "folds": 4, "strategy": {"name": "spy"}, "fitness": ["error", "noting"]}
    result = run(
        recipe(stage, genome="mlp"), images, plugins=[spy, offering("measures", noting=Noting)]
    )
    folds = {held for train, held in judged if not train & held}
    assert len(folds) == 4 and result.metrics["stages"][0]["compilations"] == 2
    children = [entry["after"][1:] for entry in log]
    assert len({child.steps for generation in children for child in generation}) == 1


@pytest.mark.parametrize("wrong", [{"folds": 1}, {"folds": 3, "post_training": "full"}])
def test_what_folds_cannot_do_is_refused(images, wrong):
    with pytest.raises(neuroevo.RecipeError, match="fold"):
        run(recipe({"width": 5} | wrong), images)
