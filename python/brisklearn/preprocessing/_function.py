"""Any function as a step of a pipeline."""

from dataclasses import KW_ONLY, replace
from typing import Any, Literal, Self

import numpy as np

from brisklearn._input.features import (
    check_column_count,
    input_names,
    matched,
    record_any_columns,
)
from brisklearn._input.frames import Frame, as_frame, count_rows, is_sparse, read_frame, take_rows
from brisklearn._input.layout import for_others
from brisklearn._input.numbers import check_matrix
from brisklearn._runtime.errors import warn
from brisklearn._runtime.interop import compatible
from brisklearn._runtime.traits import Traits, available_if
from brisklearn._runtime.types import Array, Data, Output
from brisklearn._runtime.valid import Function
from brisklearn.base import BaseEstimator, TransformerMixin
from brisklearn.exceptions import NotFittedError

_ROWS_CHECKED = 100


class FunctionTransformer(TransformerMixin, BaseEstimator):
    """Transform by calling ``func(X, **kw_args)``.

    Parameters
    ----------
    func, inverse_func
        What ``transform`` and ``inverse_transform`` call. None leaves the data as it is. Pickling
        needs named functions, not lambdas.
    validate
        Give the functions a finite float matrix, rather than ``X`` as it comes.
    accept_sparse
        With ``validate``, let sparse matrices through.
    check_inverse
        Have ``fit`` warn if ``inverse_func`` does not undo ``func`` on some of the rows.
    feature_names_out
        The names of the outputs, which ``get_feature_names_out`` and ``set_output`` need: those of
        the inputs, or what a function of ``(transformer, input_names)`` returns.
    kw_args, inv_kw_args
        Keyword arguments for ``func`` and for ``inverse_func``.

    Attributes
    ----------
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> import numpy as np
    >>> FunctionTransformer(np.sqrt).fit_transform([[4, 9]]).tolist()
    [[2.0, 3.0]]
    """

    func: Function | None = None
    inverse_func: Function | None = None
    _: KW_ONLY
    validate: bool = False
    accept_sparse: bool = False
    check_inverse: bool = True
    feature_names_out: Literal["one-to-one"] | Function | None = None
    kw_args: dict[str, Any] | None = None
    inv_kw_args: dict[str, Any] | None = None

    def fit(self, X: Data, y: Data = None) -> Self:
        """Note the columns of ``X``. Nothing is learned."""
        checked = self._validated(X)
        record_any_columns(self, (self.validate and read_frame(X)) or X)
        if self.check_inverse and self.func and self.inverse_func:
            n_rows = count_rows(checked)
            self._try_inverse(take_rows(checked, np.arange(0, n_rows, 1 + n_rows // _ROWS_CHECKED)))
        return self

    def transform(self, X: Data) -> Output:
        """What ``func`` returns. A DataFrame's columns are first put in the order of ``fit``."""
        rows = self._validated(self._in_order(X))
        if self.validate and hasattr(self, "n_features_in_"):
            check_column_count(self, rows.shape[1])
        result = self._renamed(self._applied(rows))
        wants_frame = vars(self).get("_output_container", "default") != "default"
        if wants_frame and self.feature_names_out is None and as_frame(result) is None:
            warn(UserWarning, "func returned no DataFrame; set feature_names_out to get one.")
        return result

    def inverse_transform(self, X: Data) -> Output:
        """What ``inverse_func`` returns."""
        X = self._validated(X)
        return X if self.inverse_func is None else self.inverse_func(X, **(self.inv_kw_args or {}))

    @available_if(lambda self: self.feature_names_out is not None)
    def get_feature_names_out(self, input_features: Data = None) -> Array:
        """The names of the output columns."""
        if hasattr(self, "n_features_in_"):
            input_features = input_names(self, input_features)
        elif input_features is None:
            raise compatible(NotFittedError)("Pass input_features, or call fit on a table first.")
        rename = self.feature_names_out
        names = rename(self, input_features) if callable(rename) else input_features
        return np.array(names, dtype=object)

    def _in_order(self, X: Data) -> Output:
        """After a fit on a DataFrame, records become one."""
        if not hasattr(self, "n_features_in_"):
            return X
        found = matched(self, X, self.validate)
        if type(found) is not Frame or self.validate:
            return found
        if found.source is not None and found.is_whole:
            return X
        return for_others(found, vars(self).get("_layout"))

    def _applied(self, X: Data) -> Data:
        return X if self.func is None else self.func(X, **(self.kw_args or {}))

    def _renamed(self, result: Data) -> Output:
        """A DataFrame that still has the input's names gets those of ``feature_names_out``."""
        frame = as_frame(result)
        given = list(getattr(self, "feature_names_in_", ()))
        if frame is None or self.feature_names_out is None or set(frame.columns) != set(given):
            return result
        names = self.get_feature_names_out()
        if len(names) != len(given) or set(names) == set(given):
            return result
        return frame.rename(dict(zip(given, names, strict=True))).to_native()

    def _validated(self, X: Data) -> Output:
        return check_matrix(X) if self.validate and not (self.accept_sparse and is_sparse(X)) else X

    def _try_inverse(self, rows: Data) -> None:
        before, after = (
            each.toarray() if is_sparse(each) else np.asarray(each)
            for each in (rows, self.inverse_transform(self._applied(rows)))
        )
        if before.shape == after.shape and {before.dtype.kind, after.dtype.kind} <= set("biuf"):
            size = np.abs(before[np.isfinite(before)], dtype=float).max(initial=0)
            is_undone = np.allclose(after, before, atol=1e-8 * size, equal_nan=True)
        else:
            is_undone = np.array_equal(after, before)
        if not is_undone:
            warn(UserWarning, "inverse_func does not undo func. If meant, set check_inverse=False.")

    def _traits(self) -> Traits:
        return replace(
            super()._traits(),
            requires_fit=False,
            validates_input=bool(self.validate),
            allow_nan=not self.validate,
            sparse=not self.validate or bool(self.accept_sparse),
        )
