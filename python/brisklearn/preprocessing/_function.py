"""Any function as a step of a pipeline."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np

from brisklearn._input.features import (
    check_column_count,
    input_names,
    match_columns,
    record_any_columns,
)
from brisklearn._input.frames import as_frame, count_rows, is_sparse, take_rows
from brisklearn._input.numbers import check_matrix
from brisklearn._runtime.checks import ParameterError, check_choice, check_flag
from brisklearn._runtime.errors import warn
from brisklearn._runtime.interop import compatible
from brisklearn._runtime.methods import available_if
from brisklearn._runtime.traits import Traits
from brisklearn._runtime.types import Array, Data
from brisklearn.base import BaseEstimator, TransformerMixin
from brisklearn.exceptions import NotFittedError

_ROWS_CHECKED = 100


class FunctionTransformer(TransformerMixin, BaseEstimator):
    """Transform by calling ``func(X, **kw_args)``.

    Parameters
    ----------
    func, inverse_func : callable or None
        None leaves the data as it is. Pickling needs named functions, not lambdas.
    validate : bool
        Give the functions a finite float matrix, rather than ``X`` as it comes.
    accept_sparse : bool
        With ``validate``, let sparse matrices through.
    check_inverse : bool
        Have ``fit`` warn if ``inverse_func`` does not undo ``func`` on some of the rows.
    feature_names_out : None, "one-to-one" or callable(transformer, input_names)
        ``get_feature_names_out`` and ``set_output`` need it.
    kw_args, inv_kw_args : dict or None

    Examples
    --------
    >>> import numpy as np
    >>> FunctionTransformer(np.sqrt).fit_transform([[4, 9]]).tolist()
    [[2.0, 3.0]]
    """

    def __init__(
        self,
        func: Callable[..., Data] | None = None,
        inverse_func: Callable[..., Data] | None = None,
        *,
        validate: bool = False,
        accept_sparse: bool = False,
        check_inverse: bool = True,
        feature_names_out: str | Callable[[Any, Array], Data] | None = None,
        kw_args: dict[str, Any] | None = None,
        inv_kw_args: dict[str, Any] | None = None,
    ) -> None:
        self.func = func
        self.inverse_func = inverse_func
        self.validate = validate
        self.accept_sparse = accept_sparse
        self.check_inverse = check_inverse
        self.feature_names_out = feature_names_out
        self.kw_args = kw_args
        self.inv_kw_args = inv_kw_args

    def fit(self, X: Data, y: Data = None) -> Self:
        """Note the columns of ``X``. Nothing is learned."""
        for name in ("func", "inverse_func"):
            if not (getattr(self, name) is None or callable(getattr(self, name))):
                raise ParameterError(f"{name} must be a function or None.")
        for name in ("validate", "accept_sparse", "check_inverse"):
            check_flag(name, getattr(self, name))
        if not callable(self.feature_names_out):
            check_choice("feature_names_out", self.feature_names_out, (None, "one-to-one"))
        checked = self._validated(X)
        record_any_columns(self, X)
        if self.check_inverse and self.func and self.inverse_func:
            n_rows = count_rows(checked)
            self._try_inverse(take_rows(checked, np.arange(0, n_rows, 1 + n_rows // _ROWS_CHECKED)))
        return self

    def transform(self, X: Data) -> Data:
        """What ``func`` returns. A DataFrame's columns are first put in the order of ``fit``."""
        X = self._validated(match_columns(self, X, expects_names=self.validate))
        if self.validate and hasattr(self, "n_features_in_"):
            check_column_count(self, X.shape[1])
        result = self._renamed(self._applied(X))
        wants_frame = vars(self).get("_output_container", "default") != "default"
        if wants_frame and self.feature_names_out is None and as_frame(result) is None:
            warn(UserWarning, "func returned no DataFrame; set feature_names_out to get one.")
        return result

    def inverse_transform(self, X: Data) -> Data:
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

    def _applied(self, X: Data) -> Data:
        return X if self.func is None else self.func(X, **(self.kw_args or {}))

    def _renamed(self, result: Data) -> Data:
        """A DataFrame that still has the input's names gets those of ``feature_names_out``."""
        frame = as_frame(result)
        given = list(getattr(self, "feature_names_in_", ()))
        if frame is None or self.feature_names_out is None or set(frame.columns) != set(given):
            return result
        names = self.get_feature_names_out()
        if len(names) != len(given) or set(names) == set(given):
            return result
        return frame.rename(dict(zip(given, names, strict=True))).to_native()

    def _validated(self, X: Data) -> Data:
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
