"""One transformer for each group of columns."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass, replace
from typing import Annotated, Any, Literal, Self

import numpy as np

from brisklearn._base.printing import on_one_line
from brisklearn._input.features import (
    check_column_count,
    fitted_labels,
    input_names,
    matched,
    read_records,
    record_columns,
    record_layout,
)
from brisklearn._input.frames import Frame, as_frame, is_sparse, read_frame
from brisklearn._input.layout import for_others
from brisklearn._input.numbers import as_cells, check_shape
from brisklearn._input.records import as_records
from brisklearn._input.targets import check_weights
from brisklearn._meta.named_parts import check_names, is_named_list, names_for
from brisklearn._meta.routing import Arguments, fit_part, share_out
from brisklearn._runtime.bunch import Bunch
from brisklearn._runtime.errors import ParameterError, listing
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.interop import global_transform_output, traits_of
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.requests import Part
from brisklearn._runtime.stored import stored_as
from brisklearn._runtime.traits import Traits
from brisklearn._runtime.types import Array, Data, Output, Transformer
from brisklearn._runtime.valid import Function, Probability, Verbose, check_real
from brisklearn.base import BaseEstimator, TransformerMixin, clone
from brisklearn.compose import _stacking
from brisklearn.compose._selection import (
    find_columns,
    labels_as_positions,
    reads_frames,
    take_columns,
)

_ONE_DIMENSION = "It got one dimension. To give it a table, put the column in a list."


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


def _check_transformer(name: str, transformer: Any) -> None:
    if isinstance(transformer, type):
        raise ParameterError(f"{name} is a class; write {transformer.__name__}().")
    can_work = hasattr(transformer, "fit") and hasattr(transformer, "transform")
    if not (can_work or (isinstance(transformer, str) and transformer in ("drop", "passthrough"))):
        raise ParameterError(
            f"{name} must be 'drop', 'passthrough' or have fit and transform; "
            f"got {on_one_line(transformer):.60}."
        )


def _check_entries(_: str, entries: Any) -> None:
    if not is_named_list(entries, 3):
        raise ParameterError(
            f"transformers must be a list of (name, transformer, columns), got {entries!r:.80}."
        )
    for name, transformer, _columns in entries:
        _check_transformer(repr(name), transformer)


def _transform_one(step: Any, columns: Data, own: Arguments) -> Output:
    return step.transform(columns, **own)


def _as_table(X: Data) -> Output:
    table: Any = read_frame(X) or (X if is_sparse(X) else as_cells(X, "X"))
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
    sparse_threshold
        If some output is sparse, and the share of stored cells is below this, the whole is a CSR
        matrix. 0 makes it dense.
    n_jobs
        Has no effect: the transformers run in turn.
    transformer_weights
        A factor for the output of each transformer that it names.
    verbose_feature_names_out : bool, str or callable(transformer_name, feature_name)
        Whether output names start with ``name__``; or a format with those two fields.

    Attributes
    ----------
    transformers_ : list of (name, transformer, columns)
        The fitted copies, with any remainder last.
    named_transformers_ : Bunch
        The fitted copies by name.
    output_indices_ : dict of slices
        By transformer's name, the output columns that it fills.
    sparse_output_ : bool
        Whether the output is a CSR matrix.
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> from brisklearn.preprocessing import MinMaxScaler
    >>> both = ColumnTransformer([("scale", MinMaxScaler(), [1])], remainder="passthrough")
    >>> both.fit_transform([[7, 10], [8, 30]]).tolist()
    [[0.0, 7.0], [1.0, 8.0]]
    >>> both.get_feature_names_out().tolist()
    ['scale__x1', 'remainder__x0']
    """

    transformers: Annotated[Any, _check_entries]
    _: KW_ONLY
    remainder: Annotated[Any, _check_transformer] = "drop"
    sparse_threshold: Probability = 0.3
    n_jobs: int | None = None
    transformer_weights: dict[str, float] | None = None
    verbose: Verbose = False
    verbose_feature_names_out: bool | str | Function = True

    _members_parameter = "transformers"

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
        self._fit_blocks(X, y, sample_weight, groups, params)
        return self

    def fit_transform(
        self,
        X: Data,
        y: Data = None,
        sample_weight: Data = None,
        *,
        groups: Data = None,
        **params: Any,
    ) -> Output:
        """Fit, and return each transformer's ``fit_transform``, side by side."""
        return self._stack(*self._fit_blocks(X, y, sample_weight, groups, params))

    def transform(self, X: Data, **params: Any) -> Output:
        """The outputs side by side. A DataFrame may lack the columns that are dropped."""
        check_fitted(self)
        table, now_at = self._locate(X)
        shares = share_out(self._routed_parts("transform"), params, for_final=()) if params else {}
        return self._stack(list(self._blocks(table, now_at, shares, _transform_one)), table)

    def get_feature_names_out(self, input_features: Data = None) -> Array:
        """The names of the output columns."""
        given = input_names(self, input_features)
        names = []
        for name, transformer, part in self._active():
            if transformer == "passthrough":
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

    def _check_factors(self) -> None:
        names = list(self._named_members())
        for name, factor in (self.transformer_weights or {}).items():
            if name not in (*names, "remainder"):
                raise ParameterError(f"transformer_weights names {name!r}, not {listing(names)}.")
            check_real("transformer_weights", factor)

    def _assign_columns(self, X: Any) -> None:
        seen = getattr(self, "feature_names_in_", None)
        names = None if seen is None else seen.tolist()
        labels = np.arange(X.shape[1]) if seen is None else seen
        X = for_others(X, None) if type(X) is Frame else X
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

    def _active(self) -> Iterator[tuple[str, Any, _Part]]:
        for name, transformer, _ in self.transformers_:
            if self._parts[name].listed and transformer != "drop":
                yield name, transformer, self._parts[name]

    def _fit_blocks(
        self, X: Data, y: Data, sample_weight: Data, groups: Data, params: Arguments
    ) -> tuple[list[Output], Output]:
        """Each transformer's output, and ``X`` as a table."""
        check_names(self, self.transformers, "transformer")
        self._check_factors()
        X = _as_table(X)
        weights = check_weights(sample_weight, X.shape[0])
        given = {"sample_weight": weights, "groups": groups, **params}
        shares = share_out(self._routed_parts("fit"), given, for_final=())
        record_columns(self, X, X.shape[1])
        record_layout(self, X)
        self._assign_columns(X)

        def fit_one(step: Any, columns: Data, own: Arguments) -> Output:
            return fit_part(step, "fit_transform", columns, y, own)

        active, blocks = list(self._active()), []
        outputs = self._blocks(X, None, shares, fit_one)
        with progress_bar(self.verbose, len(active), "ColumnTransformer", "transformer") as bar:
            for (name, _, part), block in zip(active, outputs, strict=True):
                frame = as_frame(block)
                names = None if frame is None else [str(label) for label in frame.columns]
                self._parts[name] = replace(part, width=block.shape[1], frame_names=names)
                blocks.append(block)
                bar.update()
        self.sparse_output_ = _stacking.is_sparse_enough(blocks, self.sparse_threshold)
        return blocks, X

    def _locate(self, X: Any) -> tuple[Output, Array | None]:
        """``X`` as a table and, if the columns of ``fit`` have moved, where each now is."""
        fitted = fitted_labels(self)
        if as_records(X) is not None:
            used = sorted({position for _, _, part in self._active() for position in part.listed})
            now_at = np.full(self.n_features_in_, -1)
            now_at[used] = np.arange(len(used))
            return read_records(self, X, fitted and [fitted[index] for index in used]), now_at
        X = _as_table(X)
        labels = X.labels if type(X) is Frame else []
        if labels == fitted:
            return X, None
        if not (hasattr(self, "feature_names_in_") and any(isinstance(x, str) for x in labels)):
            check_column_count(self, X.shape[1])
            return matched(self, X), None
        place = {str(label): index for index, label in enumerate(labels)}
        seen = input_names(self).tolist()
        needed = dict.fromkeys(seen[i] for _, _, part in self._active() for i in part.listed)
        if missing := [name for name in needed if name not in place]:
            raise ValueError(f"X lacks {listing(missing)}, which ColumnTransformer was fitted on.")
        if self.remainder != "drop" and (unseen := sorted(place.keys() - seen)):
            raise ValueError(
                f"fit did not see {listing(unseen)}, so the remainder has no place for them. "
                "Leave those columns out."
            )
        return X, np.array([place.get(name, -1) for name in seen])

    def _blocks(
        self, X: Any, now_at: Array | None, shares: dict[str, Arguments], call: Function
    ) -> Iterator[Output]:
        """Each transformer's output from ``call(transformer, columns, arguments)``, weighted."""
        factors = self.transformer_weights or {}
        for name, transformer, part in self._active():
            positions = part.positions if now_at is None else now_at[part.positions].tolist()
            block = self._input_of(transformer, X, positions, is_fit=call is not _transform_one)
            try:
                if transformer != "passthrough":
                    block = call(transformer, block, shares.get(name, {}))
            except Exception as error:
                error.add_note(f"Raised by {name!r} in a ColumnTransformer.")
                if isinstance(part.positions, int):
                    error.add_note(_ONE_DIMENSION)
                raise
            yield _stacking.checked_block(block, X, name, factors.get(name))

    def _input_of(self, transformer: Any, X: Any, positions: Any, is_fit: bool) -> Output:
        """A transformer's columns, as a DataFrame only if it may need one."""
        layout = vars(self).get("_layout")
        if type(X) is Frame and not isinstance(positions, int):
            if reads_frames(transformer) and not (is_fit and X.source is not None):
                return X.take(positions)
            if transformer == "passthrough" and not is_fit and self._container() == "default":
                return _stacking.passed_through(X.take(positions), layout)
        return take_columns(X, positions, layout)

    def _container(self) -> str:
        return vars(self).get("_output_container") or global_transform_output()

    def _stack(self, blocks: list[Any], X: Any) -> Output:
        blocks = [block for block in blocks if block.shape[1]]
        container = self._container()
        if container != "default" and blocks:
            dense = [_stacking.stack_dense([b], X.shape[0]) if is_sparse(b) else b for b in blocks]
            return _stacking.stack_frames(dense, container, X)
        if self.sparse_output_:
            return _stacking.stack_sparse(blocks)
        return _stacking.stack_dense(blocks, X.shape[0])

    def _output_name(self, transformer_name: str, feature_name: str) -> str:
        style = self.verbose_feature_names_out
        if callable(style):
            return str(style(transformer_name, feature_name))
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


def _names_from(name: str, transformer: Any, given: Array, fallback: list[str] | None) -> Any:
    try:
        return transformer.get_feature_names_out(given)
    except AttributeError as error:
        if fallback is None:
            raise AttributeError(f"The output of {name!r} has no names: {error}") from error
        return fallback


def make_column_transformer(
    *transformers: tuple[Transformer | str, Any],
    remainder: Transformer | Literal["drop", "passthrough"] = "drop",
    sparse_threshold: float = 0.3,
    n_jobs: int | None = None,
    verbose: bool = False,
    verbose_feature_names_out: bool | str | Callable[[str, str], str] = True,
) -> ColumnTransformer:
    """A `ColumnTransformer` of (transformer, columns) pairs, named after their classes.

    Parameters
    ----------
    *transformers : (transformer, columns)
        Each as in the ``transformers`` of `ColumnTransformer`, without a name.
    remainder, sparse_threshold, n_jobs, verbose, verbose_feature_names_out
        As in `ColumnTransformer`.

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
