"""One transformer for each group of columns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from brisklearn._input.features import (
    check_column_count,
    input_names,
    match_columns,
    record_columns,
)
from brisklearn._input.frames import as_frame, is_sparse, read_frame
from brisklearn._input.numbers import as_cells, as_floats, check_shape
from brisklearn._input.targets import check_weights
from brisklearn._meta.named_parts import names_for
from brisklearn._meta.routing import Arguments, fit_transform, share_out
from brisklearn._runtime.bunch import Bunch
from brisklearn._runtime.checks import ParameterError, check_flag, check_integer, check_real
from brisklearn._runtime.errors import listing
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.interop import global_transform_output, traits_of
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.requests import Part
from brisklearn._runtime.stored import stored_as
from brisklearn._runtime.traits import Traits
from brisklearn._runtime.types import Array, Data, Estimator
from brisklearn.base import BaseEstimator, TransformerMixin, clone
from brisklearn.compose import _stacking
from brisklearn.compose._selection import find_columns, labels_as_positions, take_columns


@stored_as("compose._Part")
@dataclass(frozen=True)
class _Part:
    """What ``fit`` found out about one entry of ``transformers_``."""

    positions: int | list[int]
    width: int = 0
    frame_names: list[str] | None = None  # if its output was a DataFrame

    @property
    def listed(self) -> list[int]:
        return [self.positions] if isinstance(self.positions, int) else self.positions


def _is_word(transformer: Any, word: str) -> bool:
    return isinstance(transformer, str) and transformer == word


def _as_table(X: Data) -> Data:
    if (frame := read_frame(X)) is not None:
        table = frame.to_native()
    else:
        table = X if is_sparse(X) else as_cells(X, "X")
    check_shape(table.shape, "X")
    return table


class ColumnTransformer(TransformerMixin, BaseEstimator):
    """Transform groups of columns separately, and put the results side by side.

    Parameters
    ----------
    transformers : list of (name, transformer, columns)
        A transformer may also be "drop" or "passthrough". Columns are a list of names or of
        positions, a slice, a mask, or a callable that gets ``X`` and returns one of these. A bare
        name or position gives the transformer that column in one dimension.
    remainder : "drop", "passthrough" or transformer
        For the columns that no entry names.
    sparse_threshold : float
        If some output is sparse, and the share of stored cells is below this, the whole is a CSR
        matrix. 0 makes it dense, as brisklearn's models need.
    n_jobs : int or None
        Has no effect: the transformers run in turn.
    transformer_weights : dict or None
        A factor for the output of each transformer that it names.
    verbose : bool
    verbose_feature_names_out : bool, str or callable(transformer_name, feature_name)
        Whether output names start with ``name__``; or a format with those two fields.

    Attributes
    ----------
    transformers_ : list of (name, fitted transformer, columns), with any remainder last
    named_transformers_ : Bunch
    output_indices_ : dict of slices by name
    sparse_output_ : bool

    Examples
    --------
    >>> from brisklearn.preprocessing import MinMaxScaler
    >>> both = ColumnTransformer([("scale", MinMaxScaler(), [1])], remainder="passthrough")
    >>> both.fit_transform([[7, 10], [8, 30]]).tolist()
    [[0.0, 7.0], [1.0, 8.0]]
    >>> both.get_feature_names_out().tolist()
    ['scale__x1', 'remainder__x0']
    """

    _members_parameter = "transformers"

    def __init__(
        self,
        transformers: list[tuple[str, Estimator, Any]],
        *,
        remainder: Estimator = "drop",
        sparse_threshold: float = 0.3,
        n_jobs: int | None = None,
        transformer_weights: dict[str, float] | None = None,
        verbose: bool = False,
        verbose_feature_names_out: bool | str | Callable[[str, str], str] = True,
    ) -> None:
        self.transformers = transformers
        self.remainder = remainder
        self.sparse_threshold = sparse_threshold
        self.n_jobs = n_jobs
        self.transformer_weights = transformer_weights
        self.verbose = verbose
        self.verbose_feature_names_out = verbose_feature_names_out

    def fit(
        self,
        X: Data,
        y: Data = None,
        sample_weight: Data = None,
        *,
        groups: Data = None,
        **params: Any,
    ) -> Self:
        """Fit a copy of each transformer on its columns, with the weights and groups it takes."""
        self._fit_blocks(_as_table(X), y, sample_weight, groups, params)
        return self

    def fit_transform(  # type: ignore[override]
        self,
        X: Data,
        y: Data = None,
        sample_weight: Data = None,
        *,
        groups: Data = None,
        **params: Any,
    ) -> Data:
        """Fit, and return each transformer's ``fit_transform``, side by side."""
        X = _as_table(X)
        return self._stack(self._fit_blocks(X, y, sample_weight, groups, params), X)

    def transform(self, X: Data, **params: Any) -> Data:
        """The outputs side by side. A DataFrame may lack the columns that are dropped."""
        check_fitted(self)
        X = _as_table(X)
        X, now_at = self._locate(X)
        shares = share_out(self._routed_parts("transform"), params) if params else {}
        blocks = []
        for name, transformer, part in self._active():
            block = take_columns(X, now_at[part.positions].tolist())
            if not _is_word(transformer, "passthrough"):
                with _blaming(name, part):
                    block = transformer.transform(block, **shares.get(name, {}))
            blocks.append(self._finish_block(name, block, X))
        return self._stack(blocks, X)

    def get_feature_names_out(self, input_features: Data = None) -> Array:
        """The names of the output columns."""
        given = input_names(self, input_features)
        names = []
        for name, transformer, part in self._active():
            if _is_word(transformer, "passthrough"):
                own = given[part.listed]
            elif part.width == 0:
                continue
            else:
                own = _names_from(name, transformer, given[part.listed], part.frame_names)
            names += [self._output_name(name, str(feature)) for feature in own]
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise ValueError(
                f"The output names {listing(repeated)} are not unique. Set "
                "verbose_feature_names_out=True to put the transformers' names before them."
            )
        return np.array(names, dtype=object)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Make this and its transformers return a "pandas" or "polars" DataFrame, or an array."""
        super().set_output(transform=transform)
        fitted = [transformer for _, transformer, _ in getattr(self, "transformers_", ())]
        for transformer in (*self._named_members().values(), self.remainder, *fitted):
            if hasattr(transformer, "set_output"):
                transformer.set_output(transform=transform)
        return self

    @property
    def named_transformers_(self) -> Bunch:
        """The fitted transformers, by name."""
        check_fitted(self)
        return Bunch({name: transformer for name, transformer, _ in self.transformers_})

    @property
    def output_indices_(self) -> dict[str, slice]:
        """By transformer's name, the slice of the output's columns that it fills."""
        check_fitted(self)
        indices = dict.fromkeys([*self._parts, "remainder"], slice(0, 0))
        start = 0
        for name, _, part in self._active():
            indices[name] = slice(start, start + part.width)
            start += part.width
        return indices

    def _routed_parts(self, method: str) -> list[Part]:
        members = {**self._named_members(), "remainder": self.remainder}
        called = "fit_transform" if method == "fit" else method
        return [Part(name, member, called, is_final=False) for name, member in members.items()]

    def _check_parameters(self) -> None:
        entries: Any = self.transformers
        if not isinstance(entries, (list, tuple)) or not all(
            isinstance(entry, (list, tuple)) and len(entry) == 3 and isinstance(entry[0], str)
            for entry in entries
        ):
            raise ParameterError(
                f"transformers must be a list of (name, transformer, columns), got {entries!r:.80}."
            )
        names = [name for name, _, _ in entries]
        for name, transformer, _ in entries:
            if names.count(name) > 1 or "__" in name or name in self.get_params(deep=False):
                raise ParameterError(
                    f"A transformer cannot be named {name!r}: names must be unique, free of '__', "
                    "and differ from ColumnTransformer's own parameters."
                )
            _check_transformer(name, transformer)
        _check_transformer("remainder", self.remainder)
        for name, factor in (self.transformer_weights or {}).items():
            if name not in (*names, "remainder"):
                raise ParameterError(f"transformer_weights names {name!r}, not {listing(names)}.")
            check_real("transformer_weights", factor)
        check_real("sparse_threshold", self.sparse_threshold, 0, 1, "[]")
        if self.n_jobs is not None:
            check_integer("n_jobs", self.n_jobs)
        style = self.verbose_feature_names_out
        if not (callable(style) or isinstance(style, str)):
            check_flag("verbose_feature_names_out", style)

    def _assign_columns(self, X: Data) -> None:
        seen = getattr(self, "feature_names_in_", None)
        names = None if seen is None else seen.tolist()
        labels = np.arange(X.shape[1]) if seen is None else seen
        self._parts: dict[str, _Part] = {}
        for name, _, key in self.transformers:
            chosen = labels_as_positions(key(X) if callable(key) else key, X)
            self._parts[name] = _Part(find_columns(chosen, names, X.shape[1], repr(name)))
        members = self._named_members()
        used = {position for part in self._parts.values() for position in part.listed}
        if rest := [position for position in range(X.shape[1]) if position not in used]:
            self._parts["remainder"], members["remainder"] = _Part(rest), self.remainder
        self.transformers_ = [
            (name, clone(members[name], safe=False), np.asarray(labels[part.positions]).tolist())
            for name, part in self._parts.items()
        ]

    def _active(self) -> Iterator[tuple[str, Estimator, _Part]]:
        for name, transformer, _ in self.transformers_:
            if self._parts[name].listed and not _is_word(transformer, "drop"):
                yield name, transformer, self._parts[name]

    def _fit_blocks(
        self, X: Data, y: Data, sample_weight: Data, groups: Data, params: Arguments
    ) -> list[Data]:
        self._check_parameters()
        weights = check_weights(sample_weight, X.shape[0])
        given = {"sample_weight": weights, "groups": groups, **params}
        shares = share_out(self._routed_parts("fit"), given, for_final=())
        record_columns(self, X, X.shape[1])
        self._assign_columns(X)
        blocks, active = [], list(self._active())
        with progress_bar(self.verbose, len(active), "ColumnTransformer", "transformer") as bar:
            for name, transformer, part in active:
                block = take_columns(X, part.positions)
                if not _is_word(transformer, "passthrough"):
                    with _blaming(name, part):
                        block = fit_transform(transformer, block, y, shares[name])
                block = self._finish_block(name, block, X)
                frame = as_frame(block)
                names = None if frame is None else [str(label) for label in frame.columns]
                self._parts[name] = replace(part, width=block.shape[1], frame_names=names)
                blocks.append(block)
                bar.update()
        self.sparse_output_ = _stacking.is_sparse_enough(blocks, self.sparse_threshold)
        return blocks

    def _locate(self, X: Data) -> tuple[Data, Array]:
        """``X``, and where in it each column of ``fit`` now is."""
        frame = as_frame(X)
        labels: list[Any] = [] if frame is None else frame.columns
        if not (hasattr(self, "feature_names_in_") and any(isinstance(x, str) for x in labels)):
            check_column_count(self, X.shape[1])
            return match_columns(self, X), np.arange(X.shape[1])
        place = {str(label): index for index, label in enumerate(labels)}
        seen = input_names(self).tolist()
        needed = dict.fromkeys(seen[i] for _, _, part in self._active() for i in part.listed)
        if missing := [name for name in needed if name not in place]:
            raise ValueError(f"X lacks {listing(missing)}, which ColumnTransformer was fitted on.")
        if not _is_word(self.remainder, "drop") and (unseen := sorted(place.keys() - seen)):
            raise ValueError(
                f"fit did not see {listing(unseen)}, so the remainder has no place for them. "
                "Leave those columns out."
            )
        return X, np.array([place.get(name, -1) for name in seen])

    def _finish_block(self, name: str, block: Data, X: Data) -> Data:
        n_rows = X.shape[0]
        block = _stacking.check_block(block, n_rows, repr(name))
        block = _stacking.in_row_order(block, X, repr(name))
        factor = (self.transformer_weights or {}).get(name)
        if factor is None:
            return block
        if not is_sparse(block):
            block = as_floats(_stacking.stack_dense([block], n_rows), f"The output of {name!r}")
        return block * factor

    def _stack(self, blocks: list[Data], X: Data) -> Data:
        blocks = [block for block in blocks if block.shape[1]]
        container = vars(self).get("_output_container") or global_transform_output()
        if container != "default" and blocks:
            dense = [_stacking.stack_dense([b], X.shape[0]) if is_sparse(b) else b for b in blocks]
            return _stacking.stack_frames(dense, container, X)
        if self.sparse_output_:
            return _stacking.stack_sparse(blocks)
        return _stacking.stack_dense(blocks, X.shape[0])

    def _output_name(self, transformer_name: str, feature_name: str) -> str:
        style = self.verbose_feature_names_out
        if callable(style):
            return style(transformer_name, feature_name)
        if isinstance(style, str):
            return style.format(transformer_name=transformer_name, feature_name=feature_name)
        return f"{transformer_name}__{feature_name}" if style else feature_name

    def _traits(self) -> Traits:
        members = (*self._named_members().values(), self.remainder)
        inner = [traits_of(m) for m in members if not isinstance(m, (str, type))]
        return replace(
            super()._traits(),
            validates_input=False,
            allow_nan=all(each.allow_nan for each in inner),
            sparse=all(each.sparse for each in inner),
        )


def _check_transformer(name: str, transformer: Any) -> None:
    if isinstance(transformer, type):
        raise ParameterError(f"{name!r} is a class; write {transformer.__name__}().")
    can_work = hasattr(transformer, "fit") and hasattr(transformer, "transform")
    if not (can_work or _is_word(transformer, "drop") or _is_word(transformer, "passthrough")):
        raise ParameterError(
            f"{name!r} must be 'drop', 'passthrough' or have fit and transform; "
            f"got {transformer!r:.60}."
        )


@contextmanager
def _blaming(name: str, part: _Part) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        error.add_note(f"Raised by {name!r} in a ColumnTransformer.")
        if isinstance(part.positions, int):
            error.add_note("It got one dimension. To give it a table, put the column in a list.")
        raise


def _names_from(name: str, transformer: Estimator, given: Array, fallback: Data) -> Data:
    try:
        return transformer.get_feature_names_out(given)
    except AttributeError as error:
        if fallback is None:
            raise AttributeError(f"The output of {name!r} has no names: {error}") from error
        return fallback


def make_column_transformer(
    *transformers: tuple[Estimator, Any],
    remainder: Estimator = "drop",
    sparse_threshold: float = 0.3,
    n_jobs: int | None = None,
    verbose: bool = False,
    verbose_feature_names_out: bool | str | Callable[[str, str], str] = True,
) -> ColumnTransformer:
    """A `ColumnTransformer` of (transformer, columns) pairs, named after their classes.

    Examples
    --------
    >>> from brisklearn.preprocessing import StandardScaler
    >>> make_column_transformer((StandardScaler(), ["age"])).transformers
    [('standardscaler', StandardScaler(), ['age'])]
    """
    if not all(isinstance(pair, (list, tuple)) and len(pair) == 2 for pair in transformers):
        raise ParameterError("Each argument must be a pair of (transformer, columns).")
    names = names_for([transformer for transformer, _ in transformers])
    return ColumnTransformer(
        [(name, *pair) for name, pair in zip(names, transformers, strict=True)],
        remainder=remainder,
        sparse_threshold=sparse_threshold,
        n_jobs=n_jobs,
        verbose=verbose,
        verbose_feature_names_out=verbose_feature_names_out,
    )
