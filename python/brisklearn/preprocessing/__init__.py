"""Scaling numbers, and turning categories and whole tables into numbers."""

from brisklearn._estimator import publish
from brisklearn.preprocessing._scalers import MinMaxScaler, StandardScaler

__all__ = ["MinMaxScaler", "StandardScaler"]

publish(__name__)
