"""t-SNE's descent. The probabilities and the start remain scikit-learn's, whatever the metric."""

import sys
import time
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse
from scipy.spatial.distance import squareform
from sklearn.manifold import TSNE

from brisklearn import _core
from brisklearn._accelerate.borrowing import original
from brisklearn._accelerate.fallback import Fallback, require
from brisklearn._numeric.map_descent import Check, Stage, checks_of
from brisklearn._runtime.threads import thread_count

# With angle=0 every pair is visited anyway, and a dense matrix keeps the probabilities unrounded.
_MOST_DENSE_ROWS = 5000


def _tsne(
    self: Any,
    P: Any,
    degrees_of_freedom: int,
    n_samples: int,
    X_embedded: Any,
    neighbors: Any = None,
    skip_num_points: int = 0,
) -> Any:
    require(skip_num_points == 0, "points that are held fixed")
    require(degrees_of_freedom == max(self.n_components - 1, 1), "other degrees of freedom")
    is_plain = X_embedded.shape == (n_samples, self.n_components) and X_embedded.dtype.kind == "f"
    require(is_plain, "an init of another shape or type")
    start = np.ascontiguousarray(X_embedded, np.float64)
    require(np.isfinite(start).all(), "a start with missing values")
    if issparse(P):
        affinities = csr_array(P, dtype=np.float32, copy=True)
        affinities.sum_duplicates()
        if self.angle == 0 and n_samples <= _MOST_DENSE_ROWS:
            affinities = affinities.toarray()
    else:
        affinities = squareform(P.astype(np.float32))
    # In scikit-learn n_jobs limits only the search for neighbours.
    threads = thread_count(None)
    try:
        descent = _core.MapDescent(affinities, start, self.angle, threads, is_steep=True)
        del affinities
        # The body scales its P in place, which must stay as it is in case we fall back.
        body = original(TSNE._tsne, _gradient_descent=_Stages(descent, self).run)
        places = body(self, 1.0, degrees_of_freedom, n_samples, X_embedded)
    except ValueError as error:
        if "beyond all bounds" not in str(error):
            raise
        raise Fallback("a map that diverges") from None
    return (places + start.mean(axis=0)).astype(X_embedded.dtype)


class _Stages:
    """Stands in for scikit-learn's optimiser, which is called first with exaggeration."""

    def __init__(self, descent: _core.MapDescent, model: Any) -> None:
        self._descent, self._exaggerations = descent, iter((model.early_exaggeration, 1.0))

    def run(self, objective: Any, places: Any, **given: Any) -> tuple[Any, float, int]:
        stage = Stage(
            begin=given["it"],
            end=given["max_iter"],
            exaggeration=next(self._exaggerations),
            momentum=given["momentum"],
            rate=given["learning_rate"],
            patience=given["n_iter_without_progress"],
            min_grad_norm=given["min_grad_norm"],
            steps_per_check=given["n_iter_check"],
        )
        # What scikit-learn reports of a stage without steps.
        check, since = Check(stage.begin, sys.float_info.max, 0.0), time.time()
        for check in checks_of(self._descent, stage, None):
            if given["verbose"] >= 2:
                _print_check(check, stage, time.time() - since)
                since = time.time()
        if given["verbose"] >= 2 and check.step + 1 < stage.end:
            _print_stop(check, stage)
        return self._descent.places(), check.divergence, check.step


# Programs read these lines, so they have scikit-learn's form.
def _print_check(check: Check, stage: Stage, seconds: float) -> None:
    if (check.step + 1) % stage.steps_per_check == 0:
        print(
            f"[t-SNE] Iteration {check.step + 1}: error = {check.divergence:.7f}, gradient norm = "
            f"{check.gradient_norm:.7f} ({stage.steps_per_check} iterations in {seconds:.3f}s)"
        )


def _print_stop(check: Check, stage: Stage) -> None:
    if check.gradient_norm <= stage.min_grad_norm:
        reason = f"gradient norm {check.gradient_norm:f}"
    else:
        reason = f"did not make any progress during the last {stage.patience} episodes"
    print(f"[t-SNE] Iteration {check.step + 1}: {reason}. Finished.")
