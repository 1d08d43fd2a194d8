"""Classic gradient boosting. scikit-learn checks, splits and keeps the books; we run the rounds."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy.sparse import csc_array, issparse
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import _gb as theirs
from sklearn.tree import DecisionTreeRegressor

from brisklearn import _core
from brisklearn._accelerate.fallback import require
from brisklearn._accelerate.trees import walking
from brisklearn._accelerate.trees.plans import SEED_LIMIT, SHARED_RANKS, Plan, _ranks_of
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array
from brisklearn._to_sklearn.tree_nodes import sklearn_tree
from brisklearn._trees.rounds import IN_BAG, OUT_OF_BAG, Task

_TREE_PARAMETERS = (
    *("max_depth", "min_samples_split", "min_samples_leaf", "min_weight_fraction_leaf"),
    *("max_features", "max_leaf_nodes", "min_impurity_decrease", "ccp_alpha"),
)
# Handing a tree to our walker costs as much as scikit-learn's walk of so many rows.
_FEWEST_ROWS_FOR_OUR_WALKER = 300


class _Stages:
    """The rounds of one fit. They write into the model's arrays, as scikit-learn's do."""

    def __init__(self, model: Any, X: Any, y: Array, scores: Array, weights: Array, rng: Any):
        self._model, self._rng = model, rng
        parameters = {name: getattr(model, name) for name in _TREE_PARAMETERS}
        self._template = DecisionTreeRegressor(**parameters, random_state=rng)
        plan = Plan(self._template, csc_array(X) if issparse(X) else X, y, weights, False)
        del self._template.tree_
        threads = thread_count(None)
        ranks = _ranks_of(plan.X, plan._may_survey(), threads)
        task = Task(
            model.loss,
            model.alpha,
            np.ascontiguousarray(y, np.float64),
            None if (weights == 1).all() else np.ascontiguousarray(weights, np.float64),
            np.array(scores.T, np.float64, order="C"),
        )
        self._booster = _core.ExactBooster(ranks, task, plan._rules, threads)
        if model.loss == "huber":
            self._booster.huber_threshold = model._loss.closs.delta
        self._weights, self._roles = weights, np.full(len(y), IN_BAG, np.uint8)

    def _draw(self) -> None:
        n_rows = len(self._roles)
        size = max(1, int(self._model.subsample * n_rows))
        is_drawn = theirs._random_sample_mask(n_rows, size, self._rng)
        self._roles = is_drawn.view(np.uint8)
        n_drawn = np.count_nonzero(self._weights * is_drawn)
        require(0 < n_drawn < np.count_nonzero(self._weights), "a bag has all the weight or none")

    def _member(self, nodes: Array, values: Array, depth: int) -> Any:
        member = object.__new__(DecisionTreeRegressor)
        tree = sklearn_tree(nodes, values.reshape(-1, 1, 1), depth, self._model.n_features_in_)
        vars(member).update(vars(self._template), tree_=tree)
        return member

    def add(self, i: int) -> None:
        model, booster = self._model, self._booster
        if model.subsample < 1:
            self._draw()
            before = model.oob_scores_[i - 1] if i else booster.mean_losses(self._roles)[OUT_OF_BAG]
        seeds = [self._rng.randint(SEED_LIMIT) for _ in range(model.n_trees_per_iteration_)]
        grown = booster.add_round(model.learning_rate, seeds, self._roles)
        require(grown is not None, "the scores overflow")
        for k, fields in enumerate(grown or ()):
            model.estimators_[i, k] = self._member(*fields)
        if model.loss == "huber":
            model._loss.closs.delta = booster.huber_threshold
        losses = booster.mean_losses(self._roles)
        model.train_score_[i] = losses[IN_BAG]
        if model.subsample < 1:
            model.oob_scores_[i] = losses[OUT_OF_BAG]
            model.oob_improvement_[i] = before - losses[OUT_OF_BAG]
            model.oob_score_ = model.oob_scores_[-1]


def _run(model: Any, stages: _Stages, first: int, X_val: Any, y_val: Any, weights: Any) -> int:
    if model.verbose:
        reporter = theirs.VerboseReporter(model.verbose)
        reporter.init(model, first)
    if stops := model.n_iter_no_change is not None:
        recent = np.full(model.n_iter_no_change, np.inf)
        validation_scores = model._staged_raw_predict(X_val, check_input=False)
        is_halved = isinstance(model._loss, (theirs.HalfSquaredError, theirs.HalfBinomialLoss))
    for i in range(first, model.n_estimators):
        stages.add(i)
        if model.verbose > 0:
            reporter.update(i, model)
        if stops:
            loss = (1 + is_halved) * model._loss(y_val, next(validation_scores), weights)
            if not loss + model.tol < recent.max():
                break
            recent[i % len(recent)] = loss
    return i + 1


def _fit_stages(
    self: Any,
    X: Any,
    y: Array,
    raw_predictions: Array,
    sample_weight: Array,
    random_state: Any,
    X_val: Any,
    y_val: Any,
    sample_weight_val: Any,
    begin_at_stage: int = 0,
    monitor: Any = None,
) -> Any:
    # A monitor could change the matrix, or fit trees on another.
    require(monitor is None, "a monitor")
    require(begin_at_stage < self.n_estimators, "no round is added")
    require(sample_weight.min() >= 0 and 0 < sample_weight.sum() < np.inf, "unusual weights")
    validation = (X_val, y_val, sample_weight_val)
    if self.ccp_alpha:
        # scikit-learn prunes, so the rounds stay its own and only share one ranking.
        token = SHARED_RANKS.set([])
        try:
            training = (X, y, raw_predictions, sample_weight, random_state)
            fit_stages = theirs.BaseGradientBoosting._fit_stages
            return fit_stages(self, *training, *validation, begin_at_stage, monitor)
        finally:
            SHARED_RANKS.reset(token)
    stream, delta = random_state.get_state(False), getattr(self._loss.closs, "delta", None)
    try:
        stages = _Stages(self, X, y, raw_predictions, sample_weight, random_state)
        return _run(self, stages, begin_at_stage, *validation)
    except Exception:
        # scikit-learn's own rounds then start where ours did.
        random_state.set_state(stream)
        if delta is not None:
            self._loss.closs.delta = delta
        raise


class _Rescaled:
    """A tree as our walker reads it, with other values."""

    def __init__(self, nodes: Array, values: Array) -> None:
        self.capacity, self._state = len(nodes), {"nodes": nodes, "values": values}

    def __getstate__(self) -> dict[str, Array]:
        return self._state


def _sum_of_trees(start: Array, trees: list[Any], rate: float, rows: Array) -> Array:
    """In scikit-learn's order, and so with its bits: the start is a tree of one leaf."""
    states = [tree.__getstate__() for tree in trees]
    root = states[0]["nodes"][:1].copy()
    root["left_child"] = root["right_child"] = -1
    terms = [_Rescaled(each["nodes"], rate * each["values"]) for each in states]
    return walking.sums([_Rescaled(root[:], start.copy()), *terms], rows, (1,))


def _raw_scores(model: Any, X: Any) -> Array:
    members, init = model.estimators_, model.init_
    rows = walking.plain_rows(model, X)
    require(rows is not None, "X is not a table of finite numbers")
    is_prior = type(init) is DummyClassifier and init._strategy == "prior"
    is_zero = isinstance(init, str)
    require(is_zero or is_prior or type(init) is DummyRegressor, "init is a model")
    require(isinstance(members, np.ndarray) and members.ndim == 2 and members.size, "no trees")
    rows = np.require(rows, requirements=["C", "A"])
    if is_zero:
        start = np.zeros((1, members.shape[1]))
    else:
        # The constant itself, without the checks of its predict.
        constant = np.reshape(init.class_prior_, (1, -1)) if is_prior else np.ravel(init.constant_)
        known = SimpleNamespace(predict=lambda X: constant, predict_proba=lambda X: constant)
        start = theirs._init_raw_predictions(None, known, model._loss, is_prior)
    require(start.shape == (1, members.shape[1]), walking.IRREGULAR)
    if len(rows) < _FEWEST_ROWS_FOR_OUR_WALKER:
        scores = np.repeat(start, len(rows), axis=0)
        theirs.predict_stages(members, rows, model.learning_rate, scores)
        return scores
    by_score = (walking.trees_of(c, {DecisionTreeRegressor}, rows.shape[1]) for c in members.T)
    rate = float(model.learning_rate)
    return np.hstack([_sum_of_trees(start[:, k], t, rate, rows) for k, t in enumerate(by_score)])


def decision_function(self: Any, X: Any) -> Array:
    require("estimators_" in vars(self), "the model is not fitted")
    scores = _raw_scores(self, X)
    return scores.ravel() if scores.shape[1] == 1 else scores


def predict(self: Any, X: Any) -> Array:
    return decision_function(self, X).ravel()
