"""Support-vector machines."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import svm

from brisklearn._numeric.kernel_machines import with_all_cells
from brisklearn._to_sklearn import margins
from brisklearn._to_sklearn.conversion import counterpart
from brisklearn.svm import SVC, SVR, OneClassSVM

_SHARED = (
    *("support_", "support_vectors_", "dual_coef_", "intercept_", "n_iter_", "fit_status_"),
    *("shape_fit_", "classes_", "class_weight_", "offset_"),
)


def _kernel_machine(theirs: type, model: Any) -> Any:
    machine = deepcopy(model._machine())
    kernel, has_function = machine.kernel, hasattr(model, "_samples")
    twin: Any = counterpart(
        model,
        theirs,
        kernel=model.kernel if has_function else kernel.name,
        degree=kernel.degree,
        coef0=kernel.coef0,
        verbose=bool(model.verbose),
    )
    for name in _SHARED:
        if hasattr(model, name):
            setattr(twin, name, deepcopy(getattr(model, name)))
    twin._sparse, twin._gamma = sparse.issparse(machine.vectors), kernel.gamma
    twin._dual_coef_, twin._intercept_ = machine.coefficients, machine.intercepts
    if twin._sparse:
        twin._dual_coef_ = with_all_cells(machine.coefficients)
        vectors = twin.support_vectors_
        vectors.indices = vectors.indices.astype(np.int32)
        vectors.indptr = vectors.indptr.astype(np.int32)
    counts = machine.counts if theirs is svm.SVC else [len(machine.support)] * 2
    twin._n_support = np.array(counts, np.int32)
    twin._probA, twin._probB = machine.sigmoid_slopes, machine.sigmoid_offsets
    twin._effective_probability = len(twin._probA) > 0
    twin._num_iter = np.array(model.n_iter_, np.int32, ndmin=1)
    if has_function:
        twin._BaseLibSVM__Xfit = deepcopy(model._samples)
    return twin


CONVERTERS: dict[type, Callable[[Any], Any]] = {
    **margins.CONVERTERS,
    SVC: partial(_kernel_machine, svm.SVC),
    SVR: partial(_kernel_machine, svm.SVR),
    OneClassSVM: partial(_kernel_machine, svm.OneClassSVM),
}
