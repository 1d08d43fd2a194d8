"""Reading what is to be explained."""

from typing import Any, NamedTuple

import numpy as np

from brisklearn._input.frames import read_frame
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.types import Array, Data, Output
from brisklearn.inspection._shap import columns, outputs, steps


class Task(NamedTuple):
    chain: list[Any]  # transformers, and last the model
    X: Data
    background: Data
    data: Any
    names: list[str]
    players: Array  # of the columns that the first of the chain was fitted on
    are_terms: bool = False


def read_task(model: Any, X: Data, background: Data) -> Task:
    if isinstance(model, type):
        raise TypeError(f"model is the class {model.__name__}. Pass a fitted model.")
    if steps.kind_of(model):
        check_fitted(model)
    outputs.predictor_of(model)
    chain = steps.chain_of(model)
    if n_readers := steps.count_text_readers(chain):
        return _of_documents(chain[:n_readers], chain[n_readers:], X, background)
    first = chain[0]
    X, background = (_as_rows(model, rows) for rows in (X, background))
    data = columns.cells_in(X)
    count = data.shape[1]
    names, players = columns.names_of(X, first, count), columns.first_players(X, first, count)
    if background is not None:
        background = columns.aligned(background, X, names)
    return Task(chain, X, background, data, names, players)


def _of_documents(readers: list[Any], chain: list[Any], X: Data, background: Data) -> Task:
    """One column of text would get all the credit, so its terms are the players."""
    terms = columns.cells_in(steps.transformed(readers, X))
    if background is not None:
        background = steps.transformed(readers, background)
    try:
        names = list(map(str, readers[-1].get_feature_names_out()))
    except AttributeError:  # Hashed terms have none.
        names = columns.names_of(terms, readers[-1], terms.shape[1])
    return Task(chain, terms, background, terms, names, np.arange(len(names)), are_terms=True)


def _as_rows(model: Any, X: Data) -> Output:
    frame = read_frame(X := steps.readable(model, X))
    return X if frame is None or isinstance(X, np.ndarray) else columns.as_table(frame)
