"""Giving different columns to different transformers."""

from brisklearn._runtime.stored import publish
from brisklearn.compose._column_transformer import ColumnTransformer
from brisklearn.compose._selection import make_column_selector
from brisklearn.compose._shorthand import make_column_transformer

__all__ = ["ColumnTransformer", "make_column_selector", "make_column_transformer"]

publish(__name__)
