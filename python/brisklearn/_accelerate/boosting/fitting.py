"""scikit-learn's own ``fit`` of histogram boosting, around a grower that makes the same trees."""

import functools
import math
from collections import deque
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn.ensemble._hist_gradient_boosting import gradient_boosting as theirs
from sklearn.ensemble._hist_gradient_boosting.common import PREDICTOR_RECORD_DTYPE
from sklearn.ensemble._hist_gradient_boosting.predictor import TreePredictor
from sklearn.utils import check_random_state

from brisklearn import _core
from brisklearn._accelerate.boosting.binning import binning_of
from brisklearn._accelerate.boosting.losses import Entropy, set_leaves_to_quantiles
from brisklearn._accelerate.boosting.reading import lend_readers, withdraw_readers
from brisklearn._accelerate.borrowing import original
from brisklearn._accelerate.fallback import require
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array

_NO_LIMIT = 2**62


def fit(
    self: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    X_val: Any = None,
    y_val: Any = None,
    sample_weight_val: Any = None,
) -> Any:
    engine = _Engine(self)
    their_threads = theirs._openmp_effective_n_threads()
    borrowed = original(
        theirs.BaseHistGradientBoosting.fit,
        TreeGrower=engine.grow,
        _update_leaves_values=engine.refit_leaves,
        _update_raw_predictions=engine.add_to_scores,
        # scikit-learn's threads are another pool, and would spin on the cores that ours need.
        _openmp_effective_n_threads=lambda: 1,
        _BinMapper=lambda n_threads, **rest: theirs._BinMapper(n_threads=their_threads, **rest),
    )
    validation = {"X_val": X_val, "y_val": y_val, "sample_weight_val": sample_weight_val}
    # A fallback or an error can come late, when seeds are drawn and a round is begun.
    rng = check_random_state(self.random_state)
    undrawn = rng.get_state(legacy=False)
    if "_predictors" in vars(self):
        self._predictors = list(self._predictors)
    lend_readers(self)
    try:
        return borrowed(self, X, y, sample_weight, **validation)
    except Exception:
        rng.set_state(undrawn)
        raise
    finally:
        engine.withdraw()


class _Grown:
    """What ``fit`` asks of a ``TreeGrower``."""

    total_apply_split_time = total_find_split_time = total_compute_hist_time = 0.0

    def __init__(self, predictor: Any) -> None:
        self.predictor = predictor

    def grow(self) -> None:
        pass

    def make_predictor(self, binning_thresholds: Any) -> Any:
        return self.predictor


class _Engine:
    """Serves one fit. Until ``withdraw``, the model's loss and trees may hold parts of it."""

    def __init__(self, model: Any) -> None:
        self._model, self._threads = model, thread_count(None)
        # A scorer of the user's sees the model while it grows, and may copy or store it.
        self._is_private = not callable(model.scoring)
        self._has_started = False
        self._waiting: deque[tuple[Array, Array, Array]] = deque()
        self._lent_to: list[Any] = []
        self._validation_bins: Array | None = None

    def _start(self, bins: Array, hessians: Array, settings: SimpleNamespace) -> None:
        model, mapper = self._model, self._model._bin_mapper
        self._binning, self._bins = binning_of(mapper), bins
        require(self._binning.is_regular, "a column has many infinite values")
        require(not settings.monotonic_cst[mapper.is_categorical_ != 0].any(), "ordered categories")
        self._growers = _core.SklearnGrowers(
            self._binning,
            bins,
            PREDICTOR_RECORD_DTYPE,
            self._threads,
            has_unit_hessians=len(hessians) == 1,
            max_leaf_nodes=min(model.max_leaf_nodes or _NO_LIMIT, _NO_LIMIT),
            max_depth=min(model.max_depth or _NO_LIMIT, _NO_LIMIT),
            min_samples_leaf=model.min_samples_leaf,
            l2=model.l2_regularization,
            rate=model.learning_rate,
            lists_rows=not model._loss.differentiable,
            trends=settings.monotonic_cst.tolist(),
            choose_columns=_column_chooser(bins.shape[1], settings),
        )
        # For fewer rows, moving the scores between cores costs more than a pass over them.
        rows_per_thread = 2**15 if model.n_trees_per_iteration_ == 1 else 2**11
        self._threads = min(self._threads, max(1, len(bins) // rows_per_thread))
        if self._is_private and model.loss == "log_loss":
            model._loss = Entropy(model._loss, self._threads)
        self._has_started = True

    def grow(self, X_binned: Array, gradients: Any, hessians: Any, **settings: Any) -> _Grown:
        if not self._has_started:
            self._start(X_binned, hessians, SimpleNamespace(**settings))
        if not self._waiting:
            if self._model.loss == "log_loss":
                # These are the first class's columns. All classes' trees grow at once.
                gradients, hessians = gradients.base, hessians.base
            self._waiting += self._growers.grow_round(gradients, hessians)
        predictor = TreePredictor(*self._waiting.popleft())
        if self._is_private and self._model.do_early_stopping_:
            self._lent_to.append(predictor)
            predictor.predict_binned = functools.partial(self._validation_scores, predictor)
        return _Grown(predictor)

    def refit_leaves(self, grower: _Grown, **data: Any) -> None:
        nodes, rows = grower.predictor.nodes, self._growers.rows_by_leaf()
        set_leaves_to_quantiles(nodes, rows, self._model.learning_rate, **data)

    def add_to_scores(self, scores: Array, grower: _Grown, n_threads: int) -> None:
        self._add(grower.predictor, self._bins, scores)

    def _validation_scores(
        self, predictor: Any, bins: Array, gap_bin: int, n_threads: int
    ) -> Array:
        if self._validation_bins is None:
            self._validation_bins = np.asfortranarray(bins)
        scores = np.zeros(len(bins))
        self._add(predictor, self._validation_bins, scores)
        return scores

    def _add(self, predictor: Any, bins: Array, scores: Array) -> None:
        is_sound = self._binning.add_trees(
            [[predictor]], PREDICTOR_RECORD_DTYPE, None, bins, scores[:, None], self._threads
        )
        assert is_sound

    def withdraw(self) -> None:
        withdraw_readers(self._model)
        # Scoring by name leaves the bound method behind, which cloudpickle would store by value.
        state = vars(self._model)
        if getattr(state.get("_raw_predict"), "__self__", None) is self._model:
            del state["_raw_predict"]
        if isinstance(loss := getattr(self._model, "_loss", None), Entropy):
            self._model._loss = loss.theirs
        while self._lent_to:
            vars(self._lent_to.pop()).pop("predict_binned", None)


def _column_chooser(
    n_columns: int, settings: SimpleNamespace
) -> Callable[[list[int]], list[int]] | None:
    """A node's columns, from those split above it, in scikit-learn's order and with its draws."""
    groups, share, rng = settings.interaction_cst, settings.feature_fraction_per_split, settings.rng
    if groups is None and share == 1:
        return None

    @functools.cache
    def allowed_below(above: frozenset[int]) -> Array:
        if groups is None:
            return np.arange(n_columns)
        return np.array([*set().union(*filter(above.issubset, groups))])

    def choose(above: list[int]) -> Any:
        columns = allowed_below(frozenset(above if groups else ()))
        if share < 1:
            is_drawn = np.arange(len(columns)) < math.ceil(float(share) * len(columns))
            rng.shuffle(is_drawn)
            columns = columns[is_drawn]
        return columns.tolist()

    return choose
