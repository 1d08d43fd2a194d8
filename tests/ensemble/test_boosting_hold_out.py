"""The rows that early stopping holds out, which networks draw in the same way."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from brisklearn._meta.early_stopping import NothingToHoldOut, hold_out
from brisklearn.ensemble import HistGradientBoostingClassifier as Classifier
from brisklearn.ensemble import HistGradientBoostingRegressor as Regressor
from brisklearn.exceptions import DataWarning


@pytest.mark.parametrize("seed", range(40))
def test_groups_stay_whole_and_every_class_is_trained_on(seed):
    rng = np.random.default_rng(seed)
    groups = np.repeat(rng.permutation(100)[:15], rng.geometric(0.2, 15))
    codes = rng.choice(4, len(groups), p=[0.6, 0.3, 0.07, 0.03])
    rows = np.flatnonzero(rng.random(len(groups)) < 0.9)
    kept, left = hold_out(rows, codes, rng.uniform(0.01, 0.6), seed, groups)
    assert_array_equal(np.sort(np.r_[kept, left]), rows)
    assert set(groups[kept]).isdisjoint(groups[left])
    assert set(codes[kept]) == set(codes[rows])
    assert len(left) >= 2


@pytest.mark.parametrize(
    ("sizes", "expected"), [([700] + [10] * 30, 100), ([970, 10, 10, 10], 30), ([800, 200], 200)]
)
def test_a_huge_group_is_not_given_away(sizes, expected):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    counts = {len(hold_out(np.arange(1000), None, 0.1, seed, groups)[1]) for seed in range(20)}
    assert counts == {expected}


def test_each_class_gives_its_share_of_groups_and_the_seed_chooses_them():
    groups, codes = np.arange(1000) // 5, np.repeat([1, 0, 2], [700, 200, 100])
    first, second = (hold_out(np.arange(1000), codes, 0.2, seed, groups)[1] for seed in (0, 1))
    assert_allclose(np.bincount(codes[first]), [40, 140, 20], atol=5)
    assert len(np.intersect1d(first, second)) < 100


@pytest.mark.parametrize("groups", [None, np.arange(1000) // 2])
def test_a_rare_class_is_validated_on_and_a_dominant_row_is_not(groups):
    rows, weights = np.arange(1000), np.r_[np.ones(999), 1e6]
    for seed in range(30):
        left = hold_out(rows, (rows < 4) * 1, 0.1, seed, groups, weights)[1]
        assert left[0] < 4
        assert left[-1] != 999


@pytest.mark.parametrize("groups", [np.zeros(20, int), np.arange(20) // 10])
def test_groups_that_are_all_needed_cannot_be_held_out(groups):
    with pytest.raises(NothingToHoldOut, match="group"):
        hold_out(np.arange(20), np.arange(20) // 10, 0.1, 0, groups)


@pytest.mark.parametrize("kind", [Classifier, Regressor])
def test_groups_keep_copies_of_a_row_out_of_validation(kind):
    rng = np.random.default_rng(0)
    person = rng.permutation(1500) % 60
    X, y = rng.normal(size=(60, 3))[person], rng.integers(2, size=60)[person]
    model = kind(early_stopping=True, validation_fraction=0.3, max_iter=40, random_state=0)
    assert model.fit(X, y).n_iter_ == 40
    curve = model.fit(X, y, person % 7, groups=person.astype(str)).validation_score_
    assert model.n_iter_ < 20
    assert curve[-1] < 0.9 * curve[0]


def test_only_automatic_stopping_gives_way_to_a_single_group():
    x = np.arange(10_001.0)[:, None]
    model = Regressor(max_iter=2).fit(x, x[:, 0], groups=np.zeros(len(x)))
    assert not model.do_early_stopping_
    assert_array_equal(
        model.predict(x), Regressor(max_iter=2, early_stopping=False).fit(x, x[:, 0]).predict(x)
    )
    with pytest.raises(ValueError, match="1 group"):
        model.set_params(early_stopping=True).fit(x, x[:, 0], groups=np.zeros(len(x)))
    with pytest.raises(ValueError, match="groups has 3 rows"):
        model.fit(x, x[:, 0], groups=[1, 2, 3])


def test_a_score_that_needs_both_classes_gets_them():
    y = np.isin(np.arange(30_000), [1, 2, 4])
    model = Classifier(scoring="roc_auc", max_iter=2, random_state=0).fit(y[:, None], y)
    assert np.isfinite([model.train_score_, model.validation_score_]).all()


@pytest.mark.filterwarnings("ignore::brisklearn.exceptions.UndefinedMetricWarning")
def test_the_loss_stands_in_for_a_score_that_needs_a_missing_class():
    x, y = np.arange(300.0)[:, None], np.r_[2, np.arange(299) > 150]
    model = Classifier(early_stopping=True, max_iter=15, random_state=0)
    expected = model.fit(x, y).validation_score_
    with pytest.warns(DataWarning, match="lack a class"):
        model.set_params(scoring="roc_auc_ovr").fit(x, y)
    assert_array_equal(model.validation_score_, expected)
