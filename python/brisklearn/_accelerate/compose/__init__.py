"""ColumnTransformer."""

from brisklearn._accelerate.coverage import methods

_COLUMNS = "sklearn.compose._column_transformer"

TARGETS = (*methods(_COLUMNS, "ColumnTransformer", "transform _hstack:join", by="compose.columns"),)
