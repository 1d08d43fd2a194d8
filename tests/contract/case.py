"""One estimator with its settings, the data it is tried on, and what is compared."""

import inspect
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from brisklearn import clone
from brisklearn._runtime.interop import traits_of

METHODS = (
    "predict",
    "predict_proba",
    "decision_function",
    "predict_interval",
    "transform",
    "kneighbors",
)


@dataclass(frozen=True)
class Case:
    estimator: object
    variant: str = ""
    _: KW_ONLY
    expected_failures: dict[str, str] = field(default_factory=dict)
    # data() -> the arguments of fit, for an estimator that takes no table: (series,), (X, y), ...
    data: Callable | None = None
    # use(fitted, X) -> an array or a tuple of them, for an estimator that has none of METHODS.
    use: Callable | None = None
    # The table and the parameters with which thread counts are compared. Small calls and small
    # models stay on one thread, which fails that test unless the estimator `ignores_n_jobs`.
    threaded_shape: tuple[int, int] = (4000, 24)
    threaded_settings: dict[str, object] = field(default_factory=dict)
    ignores_n_jobs: bool = False

    @property
    def name(self):
        return "-".join(filter(None, [type(self.estimator).__name__, self.variant]))

    @property
    def traits(self):
        return traits_of(self.estimator)

    def has_parameter(self, name):
        return name in self.estimator.get_params(deep=False)

    def fit_takes(self, name):
        return name in inspect.signature(self.estimator.fit).parameters

    def fresh(self, **everywhere):
        """An unfitted, seeded copy, with the given parameters set at every depth."""
        estimator = clone(self.estimator)
        changes = {}
        for key, value in estimator.get_params().items():
            name = key.rpartition("__")[2]
            if name in everywhere:
                changes[key] = everywhere[name]
            elif name == "random_state" and value is None:
                changes[key] = 0
        return estimator.set_params(**changes)

    def arguments(self, shape=(60, 4), *, whole=True, seed=0):
        """The arguments of fit. With ``whole``, X holds whole numbers, which any dtype keeps."""
        if self.data is not None:
            return self.data()
        rng = np.random.default_rng(seed)
        n_classes = 3 if self.traits.multi_class else 2
        y = rng.permutation(shape[0]) % n_classes
        X = 20 + rng.uniform(-4, 4, shape) + 9 * (np.arange(shape[1]) % n_classes == y[:, None])
        X = X.round() if whole else X
        if self.traits.kind == "regressor":
            y = (X[:, 0] - X[:, 1] + rng.normal(size=len(X))).round() / 8
        return (cdist(X, X, "cityblock") if self.traits.pairwise else X), y

    def methods(self, estimator):
        return {name: getattr(estimator, name) for name in METHODS if hasattr(estimator, name)}

    def outputs(self, fitted, X):
        """What each method returns for X."""
        found = {name: method(X) for name, method in self.methods(fitted).items()}
        if self.use is not None:
            found["use"] = self.use(fitted, X)
        return found

    def results(self, fitted, X):
        """The outputs, and the numbers among the public fitted attributes."""
        found = self.outputs(fitted, X)
        for name, value in vars(fitted).items():
            is_public = name.endswith("_") and not name.startswith("_")
            is_numeric = isinstance(value, float) or (
                (isinstance(value, np.ndarray) or sparse.issparse(value))
                and value.dtype.kind in "biuf"
            )
            if is_public and is_numeric and not name.endswith("time_"):
                found[name] = value
        assert found, f"Nothing of {self.name} can be compared; give its Case a `use`."
        return found

    def fit_results(self, X, *rest, **everywhere):
        return self.results(self.fresh(**everywhere).fit(X, *rest), X)


def assert_same(actual, expected, where="results", *, within=0):
    """Equality of arrays, and of dicts and tuples of them.

    It is exact, unless floats may differ by the share ``within`` of an array's largest magnitude.
    """
    if isinstance(expected, tuple):
        actual, expected = dict(enumerate(actual)), dict(enumerate(expected))
    if isinstance(expected, dict):
        assert actual.keys() == expected.keys(), where
        for key, value in expected.items():
            assert_same(actual[key], value, f"{where}[{key!r}]", within=within)
        return
    actual, expected = (a.toarray() if sparse.issparse(a) else a for a in (actual, expected))
    assert np.shape(actual) == np.shape(expected), where
    actual, expected = np.asarray(actual), np.asarray(expected)
    if within and expected.dtype.kind == "f":
        margin = within * np.abs(expected[np.isfinite(expected)]).max(initial=0)
        np.testing.assert_allclose(actual, expected, 0, margin, err_msg=where)
    else:
        np.testing.assert_array_equal(actual, expected, err_msg=where)
