"""Giving different columns to different transformers."""

from brisklearn._runtime.stored import publish
from brisklearn.compose._column_transformer import ColumnTransformer, make_column_transformer
from brisklearn.compose._selection import make_column_selector

__all__ = ["ColumnTransformer", "make_column_selector", "make_column_transformer"]

publish(__name__)
