"""Scaling numbers, and turning categories and whole tables into numbers."""

from brisklearn._runtime.stored import publish
from brisklearn.preprocessing._function import FunctionTransformer
from brisklearn.preprocessing._one_hot import OneHotEncoder
from brisklearn.preprocessing._ordinal import LabelEncoder, OrdinalEncoder
from brisklearn.preprocessing._polynomial import PolynomialFeatures
from brisklearn.preprocessing._scalers import MinMaxScaler, StandardScaler
from brisklearn.preprocessing._table_encoder import TableEncoder
from brisklearn.preprocessing._target_encoder import TargetEncoder

__all__ = [
    "FunctionTransformer",
    "LabelEncoder",
    "MinMaxScaler",
    "OneHotEncoder",
    "OrdinalEncoder",
    "PolynomialFeatures",
    "StandardScaler",
    "TableEncoder",
    "TargetEncoder",
]

publish(__name__)
