import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from sklearn import model_selection as theirs

from brisklearn import model_selection as ours
from brisklearn.exceptions import DataWarning
from facilities import pl

seeds = st.integers(0, 2**32 - 1)


def table(seed):
    rng = np.random.default_rng(seed)
    n_classes = rng.integers(2, 5)
    y = np.r_[np.arange(n_classes).repeat(5), rng.integers(n_classes, size=rng.integers(20, 70))]
    groups = np.r_[np.arange(20), rng.integers(25, size=len(y) - 20)]
    return np.zeros((len(y), 1)), np.array(list("dacb"))[rng.permutation(y)], groups


def listed(splits):
    return [(train.tolist(), test.tolist()) for train, test in splits]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("KFold", {}),
        ("KFold", {"shuffle": True, "n_splits": 4}),
        ("StratifiedKFold", {}),
        ("StratifiedKFold", {"shuffle": True, "n_splits": 3}),
        ("GroupKFold", {}),
        ("GroupKFold", {"shuffle": True}),
        ("StratifiedGroupKFold", {"n_splits": 3}),
        ("StratifiedGroupKFold", {"shuffle": True, "n_splits": 4}),
        ("RepeatedKFold", {"n_repeats": 2}),
        ("RepeatedStratifiedKFold", {"n_repeats": 2}),
        ("ShuffleSplit", {"n_splits": 2}),
        ("ShuffleSplit", {"n_splits": 2, "train_size": 0.5, "test_size": 7}),
        ("StratifiedShuffleSplit", {"n_splits": 2, "test_size": 0.3}),
        ("StratifiedShuffleSplit", {"n_splits": 2, "train_size": 11, "test_size": 0.25}),
        ("GroupShuffleSplit", {}),
        ("LeaveOneOut", {}),
        ("LeaveOneGroupOut", {}),
        ("TimeSeriesSplit", {}),
        ("TimeSeriesSplit", {"n_splits": 3, "gap": 2, "test_size": 4, "max_train_size": 19}),
    ],
)
def test_rows_are_those_of_scikit_learn(name, options):
    for seed in range(12):
        X, y, groups = table(seed)
        data = (X, y, groups if "Group" in name else None)
        if "shuffle" in options or "Shuffle" in name or "Repeated" in name:
            options = {**options, "random_state": seed}
        splitter = pickle.loads(pickle.dumps(getattr(ours, name)(**options)))
        expected = listed(getattr(theirs, name)(**options).split(*data))
        assert listed(splitter.split(*data)) == expected
        assert splitter.get_n_splits(*data) == len(expected)


@given(
    seeds,
    st.sampled_from([None, 0.3, 9]),
    st.sampled_from([None, 0.45, 12]),
    st.sampled_from(["ordered", "shuffled", "stratified"]),
)
def test_train_test_split_matches_scikit_learn(seed, test_size, train_size, mode):
    _, y, _ = table(seed)
    options = {
        "test_size": test_size,
        "train_size": train_size,
        "random_state": seed,
        "shuffle": mode != "ordered",
        "stratify": y if mode == "stratified" else None,
    }
    rows = list(range(len(y)))
    assert ours.train_test_split(rows, **options) == theirs.train_test_split(rows, **options)


def test_stratifying_on_two_columns_matches_scikit_learn():
    strata = pd.DataFrame({"a": [0, 1] * 20, "b": list("xxyy") * 10})
    options = {"stratify": strata, "random_state": 3}
    rows = list(range(40))
    assert ours.train_test_split(rows, **options) == theirs.train_test_split(rows, **options)


def test_parts_keep_their_containers():
    values = np.arange(8)
    frame = pd.DataFrame({"a": values}, index=values[::-1])
    arrays = (frame, frame["a"], pl.DataFrame({"a": values}), scipy.sparse.csr_array(frame.values))
    expected, _, *parts = ours.train_test_split(values, *arrays, random_state=0)
    for whole, train in zip(arrays, parts[::2], strict=True):
        assert type(train) is type(whole)
        dense = train.toarray() if scipy.sparse.issparse(train) else train.to_numpy()
        assert dense.ravel().tolist() == expected.tolist()
    assert parts[0].index.tolist() == (7 - expected).tolist()


@given(seeds)
def test_three_way_split_is_a_stratified_partition(seed):
    _, y, _ = table(seed)
    train, validation, test, *labels = ours.train_validation_test_split(
        np.arange(len(y)), y, validation_size=0.25, test_size=8, random_state=seed
    )
    assert sorted([*train, *validation, *test]) == list(range(len(y)))
    assert (len(validation), len(test)) == (np.ceil(len(y) / 4), 8)
    for rows, part in zip((train, validation, test), labels, strict=True):
        assert (y[rows] == part).all()
        for label in set(y):
            assert abs((part == label).sum() - (y == label).mean() * len(part)) < 2


def test_three_way_split_leaves_numeric_targets_unstratified():
    parts = ours.train_validation_test_split(np.eye(10), np.linspace(0, 1, 10), random_state=0)
    assert [len(part) for part in parts] == [6, 2, 2] * 2
    in_order = ours.train_validation_test_split(list(range(5)), [0] * 5, shuffle=False)
    assert in_order[:3] == [[0, 1, 2], [3], [4]]


@pytest.mark.filterwarnings("ignore:The least populated")
@given(seeds, st.integers(2, 6), st.integers(0, 2), st.booleans())
def test_no_grouped_fold_is_empty(seed, n_folds, spare, shuffle):
    rng = np.random.default_rng(seed)
    groups = np.arange(n_folds + spare).repeat(rng.integers(3, 12, n_folds + spare))
    y = groups % 3 if seed % 2 else rng.integers(3, size=len(groups))
    splitter = ours.StratifiedGroupKFold(n_folds, shuffle, seed if shuffle else None)
    tested = []
    for train, test in splitter.split(y, y, groups):
        assert len(test) > 0
        assert not set(groups[train]) & set(groups[test])
        tested += test.tolist()
    assert sorted(tested) == list(range(len(y)))


def test_a_class_with_fewer_rows_than_folds_is_named():
    y = ["common"] * 10 + ["rare"] * 2
    with pytest.warns(DataWarning, match="only 2 row.*5 folds.*'rare'"):
        ours.StratifiedKFold().split(y, y)


def test_ignored_groups_give_a_warning():
    with pytest.warns(DataWarning, match="ignored by KFold"):
        ours.KFold(2).split(range(4), groups=[0, 0, 1, 1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ours.KFold(1), "n_splits must be at least 2"),
        (lambda: ours.KFold(random_state=0), "shuffle=True"),
        (lambda: ours.KFold(5).split(range(3)), "more than the number of rows"),
        (lambda: ours.KFold(2).split(range(4), [0, 1]), "X has 4 rows, but y has 2"),
        (lambda: ours.StratifiedKFold(2).split(range(4), [0.5, 1, 2, 3]), "continuous"),
        (lambda: ours.StratifiedKFold(2).split(range(3), [0, 1, 2]), "Every class"),
        (lambda: ours.GroupKFold(2).split(range(4)), "needs groups"),
        (lambda: ours.GroupKFold(3).split(range(3), groups=[1, 1, 2]), "number of groups"),
        (lambda: ours.GroupKFold(2).split(range(3), groups=["a", np.nan, "b"]), "row 1"),
        (lambda: list(ours.TimeSeriesSplit(gap=9).split(range(12))), "leave none"),
        (lambda: ours.train_test_split(range(4), range(5)), "array 2 has 5"),
        (lambda: ours.train_test_split(range(4), test_size=4), "do not fit"),
        (lambda: ours.train_test_split(range(4), test_size=1.0), "test_size must be in"),
        (lambda: ours.train_test_split(range(3), stratify=list("aab")), "only 1 row.*'b'"),
        (lambda: ours.train_validation_test_split(range(4), test_size=3), "leave none"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()
