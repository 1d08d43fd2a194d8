"""Imputing missing values."""

from brisklearn._runtime.stored import publish
from brisklearn.impute._nearest import KNNImputer
from brisklearn.impute._simple import SimpleImputer

__all__ = ["KNNImputer", "SimpleImputer"]

publish(__name__)
