"""Giving different columns to different transformers, and transforming the target."""

from brisklearn._runtime.stored import publish
from brisklearn.compose._column_transformer import ColumnTransformer, make_column_transformer
from brisklearn.compose._selection import make_column_selector
from brisklearn.compose._target import TransformedTargetRegressor

__all__ = [
    "ColumnTransformer",
    "TransformedTargetRegressor",
    "make_column_selector",
    "make_column_transformer",
]

publish(__name__)
