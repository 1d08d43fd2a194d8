"""What stands in for ``scipy.optimize`` along scikit-learn's path of logistic fits."""

from typing import Any

import numpy as np
from scipy import optimize, sparse

from brisklearn import _core
from brisklearn._accelerate.linear.designs import parts_of, sparse_design
from brisklearn._numeric.design import is_large_float32
from brisklearn._numeric.plans import LogisticPlan
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array

# With fewer values than this share that are not zero, as after one-hot encoding, a pass over them
# alone is faster by enough to repay finding them.
_DENSEST_TO_COMPRESS = 0.15
_SAMPLED_ROWS = 100
_SCIPY_MOST_EVALUATIONS = 15_000
# SciPy's status and words for each of the engine's endings, but a failed line search.
_ENDINGS = (
    (0, "CONVERGENCE: NORM OF PROJECTED GRADIENT <= PGTOL"),
    (0, "CONVERGENCE: RELATIVE REDUCTION OF F <= FACTR*EPSMCH"),
    (1, "STOP: TOTAL NO. OF ITERATIONS REACHED LIMIT"),
    (1, "STOP: TOTAL NO. OF F,G EVALUATIONS EXCEEDS LIMIT"),
)


class Optimizer:
    """For one path: its calls differ only in the start and the penalty."""

    _design: _core.Design | _core.SparseDesign | None = None

    def minimize(
        self, objective: Any, start: Array, *, args: Any, options: dict[str, Any], **others: Any
    ) -> Any:
        X, labels, weights, l2, _ = args
        n_rows, n_columns = X.shape
        if self._design is None:
            self._design = _design_of(X, weights)
        plan = LogisticPlan(
            total_weight=n_rows if weights is None else float(weights.sum()),
            l2=np.full(n_columns, l2, np.float64),
            has_intercept=bool(objective.__self__.fit_intercept),
            most_iterations=min(options["maxiter"], _SCIPY_MOST_EVALUATIONS + 1),
            most_evaluations=_SCIPY_MOST_EVALUATIONS,
            most_probes=options["maxls"],
            gradient_tolerance=options["gtol"],
            value_tolerance=options["ftol"],
        )
        n_free = n_columns + plan.has_intercept
        point = np.zeros((n_columns + 1, start.size // n_free))
        point[:n_free] = start.reshape(n_free, -1)
        point, value, _, steps, ending = self._design.fit_logistic(
            labels.astype(np.int32), point, plan
        )
        if ending >= len(_ENDINGS):
            # Rounding or overflow has the say here, so scikit-learn's own must decide.
            return optimize.minimize(objective, start, args=args, options=options, **others)
        status, message = _ENDINGS[ending]
        return optimize.OptimizeResult(
            x=point[:n_free].ravel(), fun=value, nit=steps, status=status, message=message
        )


def _design_of(X: Any, weights: Array | None) -> _core.Design | _core.SparseDesign:
    n_rows, n_columns = X.shape
    if sparse.issparse(X):
        return sparse_design(parts_of(X), n_columns, weights)
    rows, threads = np.ascontiguousarray(X), thread_count(None)
    sample = rows[:: max(n_rows // _SAMPLED_ROWS, 1)]
    if np.count_nonzero(sample) < _DENSEST_TO_COMPRESS * sample.size:
        return sparse_design(_core.compress_rows(rows, threads), n_columns, weights)
    frame = np.zeros(n_columns), np.ones(n_columns), weights
    return _core.Design(rows, *frame, is_large_float32(rows), threads)
