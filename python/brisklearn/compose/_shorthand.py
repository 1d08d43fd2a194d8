"""A ColumnTransformer whose parts need no names."""

from collections.abc import Callable
from typing import Any, Literal

from brisklearn._meta.named_parts import names_for
from brisklearn._runtime.errors import ParameterError
from brisklearn._runtime.types import Transformer
from brisklearn.compose._column_transformer import ColumnTransformer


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
