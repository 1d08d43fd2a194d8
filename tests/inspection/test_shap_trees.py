import dataclasses

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import ensemble as their_ensemble
from sklearn import tree as their_tree

import shap_oracle
from brisklearn import clone, ensemble, tree
from brisklearn.export import to_sklearn
from brisklearn.inspection import shap_values

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 5)).astype(np.float32).astype(np.float64)
VALUES = X[:, 0] + X[:, 1] * X[:, 2] + RNG.normal(size=300) / 4
TARGETS = {
    "numbers": VALUES,
    "two": np.where(VALUES > 0, "up", "down"),
    "three": np.digitize(VALUES, [-0.5, 0.8]),
    "twenty": VALUES.argsort().argsort() // 15,
}
GAPPY = np.where(RNG.random(X.shape) < 0.15, np.nan, X)
CODES = RNG.integers(0, 9, 300)
TABLE = pd.DataFrame(GAPPY[:, :4], columns=list("abcd")).assign(
    town=pd.Categorical(np.where(CODES < 8, CODES.astype(str), None))
)


def output_of(model, rows):
    if hasattr(model, "decision_function"):
        return model.decision_function(rows)
    if not hasattr(model, "predict_proba"):
        return model.predict(rows)
    shares = model.predict_proba(rows)
    return shares[:, 1] if shares.shape[1] == 2 else shares


def assert_adds_up(result, expected, tolerance=1e-11):
    total = result.base_values + result.values.sum(axis=1)
    np.testing.assert_allclose(total, expected, rtol=0, atol=tolerance)


def models(trees=tree, ensembles=ensemble):
    for target in TARGETS:
        task = "Regressor" if target == "numbers" else "Classifier"
        for module, family, settings in [
            (trees, "DecisionTree", {}),
            (ensembles, "RandomForest", {"n_estimators": 3}),
            (ensembles, "ExtraTrees", {"n_estimators": 3}),
            (ensembles, "GradientBoosting", {"n_estimators": 3}),
            (ensembles, "HistGradientBoosting", {"max_iter": 3}),
        ]:
            if target != "twenty" or "Boosting" not in family:
                model = getattr(module, family + task)(random_state=0, **settings)
                yield pytest.param(model, TARGETS[target], id=f"{family}-{target}")


@pytest.mark.parametrize("target", TARGETS)
def test_values_equal_an_enumeration_of_subsets(target):
    kind = tree.DecisionTreeRegressor if target == "numbers" else tree.DecisionTreeClassifier
    y = TARGETS[target] + CODES % 3 if target == "numbers" else TARGETS[target]
    model = kind(max_depth=7, random_state=0).fit(TABLE, y, sample_weight=1 + CODES % 4)
    assert np.isnan(model.tree_.threshold).any()
    found = shap_values(model, TABLE[:6])
    expected = np.array([shap_oracle.along_paths(model.tree_, r) for r in model._coded(TABLE[:6])])
    expected = expected[:, :, -1] if expected.shape[2] <= 2 else expected
    np.testing.assert_allclose(found.values, expected, rtol=0, atol=1e-13)
    assert (found.method, found.background) == ("exact", "the training rows")


@pytest.mark.parametrize(("model", "y"), list(models()))
def test_values_add_up_with_categories_and_missing_values(model, y):
    model = clone(model).fit(TABLE, y)
    assert_adds_up(shap_values(model, TABLE), output_of(model, TABLE))


@pytest.mark.parametrize(("model", "y"), list(models(their_tree, their_ensemble)))
def test_scikit_learns_trees_add_up(model, y):
    name = type(model).__name__
    rows = TABLE if "Hist" in name else X if "Boosting" in name else GAPPY
    model = clone(model).fit(rows, y + CODES % 3 if y is VALUES else y)
    assert_adds_up(shap_values(model, rows, method="exact"), output_of(model, rows))


def test_scikit_learns_reordered_categories_are_credited():
    model = their_ensemble.HistGradientBoostingRegressor(max_iter=5).fit(TABLE, CODES % 3)
    assert np.abs(shap_values(model, TABLE).values).mean(axis=0).argmax() == 4


@pytest.mark.parametrize(("model", "y"), list(models()))
def test_values_against_a_background_equal_an_enumeration(model, y):
    model = clone(model).fit(GAPPY, y)
    found = shap_values(model, GAPPY[:1], background=GAPPY[10:17])
    expected = shap_oracle.against_rows(lambda rows: output_of(model, rows), GAPPY[0], GAPPY[10:17])
    np.testing.assert_allclose(found.values[0], expected, rtol=0, atol=1e-12)
    assert_adds_up(found, output_of(model, GAPPY[:1]))


def test_categories_add_up_against_a_background():
    model = ensemble.RandomForestRegressor(3, random_state=0).fit(TABLE, VALUES + CODES % 3)
    found = shap_values(model, TABLE[:40], background=TABLE[TABLE.columns[::-1]])
    assert_adds_up(found, model.predict(TABLE[:40]))
    assert found.background == "100 of the 300 rows of the given background"
    assert abs(found.base_values[0] - model.predict(TABLE).mean()) < 0.02


def test_every_instruction_set_equals_the_enumeration(simd_level):
    model = tree.DecisionTreeRegressor(max_depth=6, random_state=0).fit(TABLE, VALUES + CODES % 3)
    expected = shap_oracle.along_paths(model.tree_, model._coded(TABLE)[-1])[:, 0]
    for rows in TABLE, TABLE[-1:]:
        np.testing.assert_allclose(shap_values(model, rows).values[-1], expected, atol=1e-13)


@pytest.mark.parametrize("depth", [60, 200])
def test_a_deep_tree_adds_up_and_treats_equals_alike(depth):
    # Each split peels one row off, and the last row is 1 only where all columns are 0.
    rows, y = np.eye(depth + 1, depth), np.arange(depth + 1) == depth
    model = tree.DecisionTreeRegressor(random_state=0).fit(rows, y)
    assert model.get_depth() == depth
    asked = np.vstack([rows, np.random.default_rng(0).random((30, depth)) < 0.5])
    assert_adds_up(shap_values(model, asked), model.predict(asked), 1e-13)
    against_ones = shap_values(model, rows[-1:], background=np.ones((1, depth)))
    np.testing.assert_allclose(against_ones.values, 1 / depth, rtol=1e-12)


def test_a_deep_chain_on_one_column_adds_up():
    rows = np.arange(400.0)[:, None]
    model = tree.DecisionTreeClassifier().fit(rows, np.arange(400) % 2)
    assert model.get_depth() > 100
    assert_adds_up(shap_values(model, rows), np.arange(400) % 2, 1e-11)


@pytest.mark.parametrize(("offset", "scale"), [(1.7e9, 1), (0, 1e-9), (0, 1e150)])
def test_offsets_and_scales_of_the_target_cost_no_digits(offset, scale):
    y = np.round(VALUES * 64) / 64
    plain = tree.DecisionTreeRegressor(random_state=0).fit(X, y)
    moved = clone(plain).fit(X, y)
    moved.tree_ = dataclasses.replace(plain.tree_, _values=plain.tree_.value * scale + offset)
    found, expected = shap_values(moved, X).values / scale, shap_values(plain, X).values
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("n_classes", [0, 3])
def test_a_column_of_very_many_categories_gets_its_credit(n_classes):
    ids = np.random.default_rng(0).integers(0, 300, 3000)
    table = pd.DataFrame({"shop": pd.Categorical(ids), "noise": np.arange(3000) % 7})
    task = "Classifier" if n_classes else "Regressor"
    model = getattr(ensemble, "HistGradientBoosting" + task)(max_iter=5).fit(table, ids % 3)
    assert model._category_means
    found = shap_values(model, table[:50])
    assert_adds_up(found, output_of(model, table[:50]))
    assert np.abs(found.values[:, 0]).mean() > 20 * np.abs(found.values[:, 1]).mean()


@pytest.mark.parametrize("module", [ensemble, their_ensemble], ids=["ours", "theirs"])
def test_sparse_rows_give_the_values_of_dense_ones(module):
    rows = np.where(X > 0.3, X, 0)
    model = module.RandomForestRegressor(3, random_state=0).fit(sparse.csr_array(rows), VALUES)
    found = shap_values(model, sparse.csc_matrix(rows))
    np.testing.assert_array_equal(found.values, shap_values(model, rows).values)


def test_the_bits_depend_on_neither_threads_nor_other_rows():
    model = ensemble.RandomForestClassifier(10, random_state=0).fit(X, TARGETS["three"])
    together = shap_values(model, X, n_jobs=1).values
    np.testing.assert_array_equal(shap_values(model, X, n_jobs=3).values, together)
    np.testing.assert_array_equal(shap_values(model, X[7:8]).values, together[7:8])


def test_a_large_forest_is_explained_in_batches(monkeypatch, capsys):
    model = ensemble.RandomForestClassifier(6, random_state=0).fit(X, TARGETS["twenty"])
    at_once = shap_values(model, X)
    monkeypatch.setattr("brisklearn.inspection._shap.trees._SPLITS_AT_ONCE", 3000)
    found = shap_values(model, X, verbose=True)
    np.testing.assert_allclose(found.values, at_once.values, rtol=0, atol=1e-15)
    np.testing.assert_allclose(found.base_values, at_once.base_values, rtol=0, atol=1e-15)
    assert "300/300" in capsys.readouterr().err


def test_units_follow_the_model():
    counts = ensemble.HistGradientBoostingRegressor(loss="poisson", max_iter=3).fit(X, CODES)
    found = shap_values(counts, X)
    assert found.units == "log of the target"
    assert_adds_up(found, np.log(counts.predict(X)))
    for model, target, units, names in [
        (ensemble.GradientBoostingClassifier(n_estimators=2), "two", "log-odds", ["up"]),
        (ensemble.HistGradientBoostingClassifier(max_iter=2), "three", "softmax score", [0, 1, 2]),
        (tree.DecisionTreeClassifier(), "two", "probability", ["up"]),
    ]:
        found = shap_values(model.fit(X, TARGETS[target]), X[:1])
        assert (found.units, found.output_names) == (units, names)


def test_two_targets_one_class_and_one_leaf():
    pair = tree.DecisionTreeRegressor().fit(X, X[:, :2])
    assert_adds_up(shap_values(pair, X), X[:, :2])
    for model in tree.DecisionTreeClassifier(), tree.DecisionTreeRegressor():
        found = shap_values(model.fit(X, np.ones(300)), X)
        assert not found.values.any()
        assert (found.base_values == 1).all()


@pytest.mark.parametrize(("name", "value"), [("children_left", 0), ("feature", 5)])
def test_a_damaged_tree_is_refused(name, value):
    model = their_tree.DecisionTreeRegressor(max_depth=2).fit(X, VALUES)
    getattr(model.tree_, name)[0] = value
    with pytest.raises(ValueError, match="damaged"):
        shap_values(model, X)


@pytest.mark.ecosystem
@pytest.mark.parametrize("weights", [None, 1.0 + CODES], ids=["plain", "weighted"])
@pytest.mark.parametrize(("model", "y"), list(models()))
def test_values_equal_those_of_the_shap_package(model, y, weights):
    import shap

    is_exact_booster = type(model).__name__.startswith("GradientBoosting")
    if is_exact_booster and y is TARGETS["three"]:
        pytest.skip("shap refuses exact boosting of three classes")
    rows = X if is_exact_booster else GAPPY
    model = clone(model).fit(rows, y, sample_weight=weights)
    found, theirs = shap_values(model, rows), shap.TreeExplainer(to_sklearn(model))(rows)
    if theirs.values.ndim > found.values.ndim:
        theirs = theirs[:, :, 1]
    np.testing.assert_allclose(found.values, theirs.values, rtol=0, atol=1e-6)
    np.testing.assert_allclose(found.base_values, theirs.base_values, rtol=0, atol=1e-6)
    converted = found.to_shap()
    assert isinstance(converted, shap.Explanation)
    np.testing.assert_array_equal(converted[3].values, found.values[3])


@pytest.mark.ecosystem
def test_shaps_own_plots_take_text_with_missing_values():
    import shap
    from matplotlib.figure import Figure

    model = tree.DecisionTreeRegressor(max_depth=4).fit(TABLE, VALUES + CODES % 3)
    ax = Figure().subplots()
    shap.plots.scatter(shap_values(model, TABLE).to_shap()[:, "town"], ax=ax, show=False)
    assert "missing" in [label.get_text() for label in ax.get_xticklabels()]
