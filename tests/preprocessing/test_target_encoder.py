import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import model_selection as their_folds
from sklearn import preprocessing as theirs

from brisklearn.compose import make_column_transformer
from brisklearn.exceptions import DataWarning
from brisklearn.export import to_sklearn
from brisklearn.linear_model import LinearRegression
from brisklearn.model_selection import GroupKFold, ShuffleSplit
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import TargetEncoder
from tables import MIXED, in_every_form

RANDOM = np.random.default_rng(0)
N = 240
X = pd.DataFrame(
    {
        "word": pd.Series(
            RANDOM.choice(np.array(["a", "b", "c", np.nan], object), N), dtype=object
        ),
        "code": RANDOM.integers(90, size=N),
    }
)
LATER = pd.DataFrame({"word": ["b", np.nan, "unseen"], "code": [3, 1000, 5]})
TARGETS = {
    "continuous": RANDOM.normal(size=N) + X["code"].to_numpy() % 3,
    "binary": RANDOM.choice(["no", "yes"], N),
    "multiclass": RANDOM.integers(3, size=N) * 10,
}
NUMBERS = TARGETS["continuous"]


@pytest.mark.parametrize("kind", TARGETS)
@pytest.mark.parametrize("smooth", ["auto", 0, 3.5])
def test_agrees_with_scikit_learn(kind, smooth):
    folds = their_folds.KFold if kind == "continuous" else their_folds.StratifiedKFold
    peer = theirs.TargetEncoder(smooth=smooth, cv=folds(4, shuffle=True, random_state=7))
    ours, y = TargetEncoder(smooth=smooth, cv=4, random_state=7), TARGETS[kind]
    expected = peer.fit_transform(X, y)
    assert_allclose(ours.fit_transform(X, y), expected, atol=1e-13)
    assert_allclose(ours.transform(LATER), peer.transform(LATER), atol=1e-13)
    assert_allclose(np.hstack(ours.encodings_), np.hstack(peer.encodings_), atol=1e-13)
    assert_allclose(ours.target_mean_, peer.target_mean_, strict=True)
    assert ours.target_type_ == kind
    assert_array_equal(ours.classes_, peer.classes_)
    assert_array_equal(ours.get_feature_names_out(), peer.get_feature_names_out())
    twin = to_sklearn(ours)
    assert_array_equal(twin.transform(LATER), ours.transform(LATER))
    assert_allclose(twin.fit_transform(X, y), expected, atol=1e-13)


def test_listed_categories_and_folds_in_order():
    listed = [["c", "a", "never"], list(range(50))]
    peer = theirs.TargetEncoder(listed, cv=their_folds.KFold(3))
    ours = TargetEncoder(listed, cv=3, shuffle=False).set_output(transform="pandas")
    encoded = ours.fit_transform(X, NUMBERS)
    assert list(encoded) == list(X)
    # Their fit_transform lets rows outside the list count for its first category.
    inside = X[X["word"].isin(listed[0]) & (X["code"] < 50)]
    y = NUMBERS[inside.index]
    assert_allclose(ours.fit_transform(inside, y), peer.fit_transform(inside, y), atol=1e-13)
    ours.fit(X, NUMBERS)
    assert_allclose(ours.transform(LATER).iloc[:, 0], NUMBERS.mean())


def test_a_count_is_a_number():
    counts = np.arange(N) % 20
    with pytest.warns(DataWarning, match="20 distinct whole numbers.*target_type"):
        encoded = TargetEncoder(random_state=0).fit_transform(X, counts)
    with warnings.catch_warnings(action="error"):
        stated = TargetEncoder(target_type="continuous", random_state=0)
        assert_array_equal(encoded, stated.fit_transform(X, counts))
        assert TargetEncoder().fit(X, 1000 * np.arange(N)).target_type_ == "continuous"
        for labels in counts.astype(str), pd.Series(counts, dtype="category"):
            assert TargetEncoder().fit_transform(X, labels).shape == (N, 40)


def test_a_count_with_few_values_gets_a_message():
    counts = np.repeat([0, 1, 2, 3], [140, 70, 24, 6])
    with pytest.warns(DataWarning, match="4 distinct whole numbers.*target_type='continuous'"):
        assert TargetEncoder().fit(X, counts).target_type_ == "multiclass"
    with warnings.catch_warnings(action="error"):
        TargetEncoder(target_type="multiclass").fit(X, counts)
        TargetEncoder().fit(X, np.arange(N) % 4)


@pytest.mark.parametrize("kind", TARGETS)
@pytest.mark.parametrize("smooth", ["auto", 2])
def test_weights_count_as_repeats(kind, smooth):
    weights, y = np.arange(N) % 3, TARGETS[kind]
    rows = np.repeat(np.arange(N), weights)
    weighted = TargetEncoder(smooth=smooth).fit(X, y, sample_weight=weights)
    repeated = TargetEncoder(smooth=smooth).fit(X.iloc[rows], y[rows])
    assert_allclose(weighted.transform(X), repeated.transform(X), atol=1e-13)


@pytest.mark.parametrize(("factor", "offset"), [(1e300, 0), (1e-300, 0), (1, 1.7e9)])
def test_the_unit_of_the_target_does_not_matter(factor, offset):
    encoder = TargetEncoder(random_state=0)
    moved = encoder.fit_transform(X, NUMBERS * factor + offset)
    assert_allclose((moved - offset) / factor, encoder.fit_transform(X, NUMBERS), atol=1e-6)
    assert (encoder.fit_transform(X, np.full(N, 14.62)) == 14.62).all()


@pytest.mark.parametrize("cv", [5, GroupKFold(3)], ids=["number", "splitter"])
def test_wrappers_cross_fit_with_weights_and_groups(cv):
    """The category is the group, so no other fold knows it; with any leak it predicts y."""
    groups, weights = np.arange(N) // 4, 1 + np.arange(N) % 2
    table, y = pd.DataFrame({"id": groups}), NUMBERS[groups]
    encoder = TargetEncoder(cv=cv, random_state=0)
    encoded = encoder.fit_transform(table, y, weights, groups)
    assert len(np.unique(encoded)) <= 5
    expected = LinearRegression().fit(encoded, y, weights).coef_
    for step in encoder, make_column_transformer((encoder, ["id"])):
        model = make_pipeline(step, LinearRegression())
        assert_allclose(
            model.fit(table, y, sample_weight=weights, groups=groups)[-1].coef_, expected
        )


def test_the_library_does_not_matter():
    y, encoder = [0.5, 1, 2, 4, 8, 16], TargetEncoder(cv=2, random_state=0)
    expected = encoder.fit_transform(pd.DataFrame(MIXED), y)
    for form, table in in_every_form(MIXED).items():
        assert_array_equal(encoder.fit_transform(table, y), expected, form)


def test_refusals():
    with pytest.raises(ValueError, match="each row exactly once"):
        TargetEncoder(cv=ShuffleSplit(random_state=0)).fit_transform(X, NUMBERS)
    with pytest.raises(ValueError, match="'binary', but y has 3"):
        TargetEncoder(target_type="binary").fit(X, TARGETS["multiclass"])
    with pytest.raises(ValueError, match="missing value"):
        TargetEncoder().fit(X, np.r_[np.nan, TARGETS["multiclass"][1:]])
    with pytest.raises(ValueError, match="weight zero"):
        TargetEncoder(shuffle=False).fit_transform(X, NUMBERS, sample_weight=np.arange(N) < 3)
    with pytest.raises(ValueError, match="one list for each of the 2 columns"):
        TargetEncoder([["a"]]).fit(X, NUMBERS)


def test_a_record_is_encoded_as_its_row_of_a_long_table():
    encoder = TargetEncoder().fit(X, TARGETS["multiclass"])
    later = pd.concat([LATER.assign(code=[3, None, 1000]), X])
    rows = [encoder.transform(record) for record in later[:6].to_dict("records")]
    assert_array_equal(np.vstack(rows), encoder.transform(later)[:6])
