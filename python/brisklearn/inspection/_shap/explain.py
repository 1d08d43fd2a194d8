"""The public function."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.seeds import draw_seed
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Data
from brisklearn._runtime.valid import Count, Jobs, Seed, Verbose, checked
from brisklearn.inspection._shap.explainer import Explainer
from brisklearn.inspection._shap.result import ShapValues
from brisklearn.inspection._shap.sampling import Sampler
from brisklearn.inspection._shap.task import read_task


@checked
def shap_values(
    model: Any,
    X: Data,
    *,
    background: Data = None,
    method: Literal["auto", "exact", "sampled"] = "auto",
    max_background: Count = 100,
    n_permutations: Count = 100,
    random_state: Seed = 0,
    n_jobs: Jobs = None,
    verbose: Verbose = False,
) -> ShapValues:
    """How much each feature moved each prediction away from the average one.

    ``base_values + values.sum(axis=1)`` is the model's output, in the result's ``units``. Values
    are exact for trees, forests, boosting and linear models, also scikit-learn's, and sampled for
    all others. For a pipeline or a search, there is a value for each original column of ``X``.

    Parameters
    ----------
    model : fitted estimator
        The model, pipeline or search to explain.
    X : array, DataFrame, sparse matrix or records of shape (n_samples, n_features), or documents
        The rows to explain. The features of documents are their terms.
    background : like ``X``, optional
        The rows that a prediction is compared with. By default trees, the automatic models and a
        linear model right after a ``StandardScaler`` use statistics of their training rows,
        which they have stored. Others use an empty document, or else ``X`` itself: so pass
        ``X_train`` to explain a few rows.
    method
        "auto" is exact where it can be, and otherwise samples, with a warning. "exact" refuses to
        sample. "sampled" always does, and so explains any classifier's probabilities.
    max_background
        The most rows of a background to use, spread evenly over their predictions. A linear model
        uses all.
    n_permutations
        How many orders of the features are sampled, rounded up to a multiple of the background's
        rows. Each costs a prediction for every feature of every row.
    random_state
        Seeds the orders, and the choice of the background's rows.
    n_jobs
        The threads for trees; None uses all cores. Sampling uses the model's own.
    verbose
        Show a progress bar.

    Returns
    -------
    result
        ``values`` is of shape (n_samples, n_features), and ``base_values`` of (n_samples,). Of two
        classes they explain the second; more classes or several targets add a last axis. ``data``
        holds the cells of ``X``; ``feature_names`` and ``output_names`` name the columns and the
        classes. ``units``, ``method`` and ``background`` say in words what was computed.
        ``to_shap()`` gives a ``shap.Explanation``.

    Examples
    --------
    >>> from brisklearn.tree import DecisionTreeRegressor
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 2, 10, 12]
    >>> result = shap_values(DecisionTreeRegressor().fit(X, y), [[1, 0]])
    >>> result.base_values.round(6).tolist(), result.values.round(6).tolist(), result.units
    ([6.0], [[5.0, -1.0]], 'target')
    """
    task = read_task(model, X, background)
    sampler = Sampler(len(task.names), n_permutations, draw_seed(random_state))
    with progress_bar(verbose, task.data.shape[0], "SHAP values", "row") as bar:
        explainer = Explainer(
            task, sampler, max_background, thread_count(n_jobs), _in_whole_rows(bar)
        )
        (values, base), named, how, compared_with = explainer.explain(method)
    base = np.tile(base, (len(values), 1))
    if values.shape[2] == 1:
        values, base = values[:, :, 0], base[:, 0]
    return ShapValues(
        values, base, task.data, task.names, named.names, named.units, how, compared_with
    )


def _in_whole_rows(bar: Any) -> Callable[[float], None]:
    """Several passes each report their part of a row."""
    done = 0.0

    def advance(n_rows: float) -> None:
        nonlocal done
        bar.update(round(done + n_rows) - round(done))
        done += n_rows

    return advance
