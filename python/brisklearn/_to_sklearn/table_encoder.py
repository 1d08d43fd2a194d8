"""``TableEncoder`` as a ColumnTransformer of scalers, imputers and encoders."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

from brisklearn._input.features import input_names
from brisklearn._runtime.types import Array
from brisklearn._to_sklearn.compose import Entry, record_columns, side_by_side
from brisklearn._to_sklearn.conversion import refuse
from brisklearn._to_sklearn.encoders import check_categories, spare_word, with_word
from brisklearn._to_sklearn.impute import after_filling_gaps, filling
from brisklearn.preprocessing import TableEncoder


def table_encoder(model: TableEncoder) -> Any:
    entries: list[Entry] = []
    outputs, renamed, start = model.get_feature_names_out(), {}, 0
    for position, (name, plan) in enumerate(zip(input_names(model), model._plans, strict=True)):
        if plan.schema.kind in ("date", "duration"):
            refuse(
                model,
                f"it has no transformer for the {plan.schema.kind}s in column {name!r}; turn "
                "them into numbers first",
            )
        parts = _quantity if plan.schema.categories is None else _categorical
        for role, transformer, width in parts(model, position):
            entries.append(Entry(f"{role}_{position}", transformer, [position], width))
            if width == 1:
                renamed[entries[-1].name] = outputs[start]
            start += width
    # It is called with an entry's name and that of an output, which `get` takes for the default.
    return side_by_side(model, entries, sparse_threshold=0, verbose_feature_names_out=renamed.get)


def _quantity(model: TableEncoder, position: int) -> Iterator[tuple[str, Any, int]]:
    def scaled(origin: float, unit: float, for_gaps: float) -> Any:
        scaler = StandardScaler().set_output(transform="default").fit([[0.0]])
        scaler.mean_[0], scaler.scale_[0], scaler.var_[0] = origin, unit, unit * unit
        record_columns(scaler, model, [position])
        return make_pipeline(scaler, filling(SimpleImputer(), np.array([for_gaps])))

    plan = model._plans[position]
    if plan.schema.kind == "empty":
        zeros = OrdinalEncoder(
            handle_unknown="use_encoded_value", unknown_value=0, encoded_missing_value=0
        )
        record_columns(zeros.fit([[np.nan]]), model, [position])
        yield "empty", zeros, 1
        return
    yield "number", scaled(plan.origin, plan.unit, (plan.mean - plan.origin) / plan.unit), 1
    if plan.flags_gaps:
        # An infinite unit turns every number into 0. Unlike MissingIndicator, this takes None too.
        yield "missing", scaled(0, np.inf, 1), 1


def _categorical(model: TableEncoder, position: int) -> Iterator[tuple[str, Any, int]]:
    plan = model._plans[position]
    known: Any = plan.schema.categories
    check_categories(model, known)
    gap = spare_word("<gap>", known)

    def knowing(encoder: Any, categories: Array) -> Any:
        # The stand-in is of numbers, since scikit-learn cannot sort words among them.
        encoder.fit(np.arange(len(categories))[:, np.newaxis]).categories_ = [categories]
        record_columns(encoder, model, [position])
        if not (plan.flags_gaps or plan.has_other):
            return encoder
        return after_filling_gaps(model, encoder, np.array([gap], dtype=object))

    def one_hot(categories: Array) -> Any:
        return knowing(OneHotEncoder(handle_unknown="ignore", sparse_output=False), categories)

    if len(known):
        yield "category", one_hot(known.copy()), len(known)
    if plan.has_other:
        # All that it knows share the code 0.
        other = OrdinalEncoder(
            handle_unknown="use_encoded_value", unknown_value=1, max_categories=1
        )
        yield "other", knowing(other, with_word(known, gap)), 1
    if plan.flags_gaps:
        yield "missing", one_hot(np.array([gap], dtype=object)), 1
