"""The data sets in ``_data``, each beside a text that gives its credit and licence."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import numpy as np

from brisklearn._runtime.bunch import Bunch
from brisklearn._runtime.valid import Range, checked

_FOLDER = Path(__file__).parent / "_data"


@checked
def load_digits(
    *, n_class: Annotated[int, Range(1, 10)] = 10, return_X_y: bool = False, as_frame: bool = False
) -> Any:
    """UCI's 1,797 handwritten digits of 8×8 pixels (CC BY 4.0).

    Parameters
    ----------
    n_class : int
        Keep the digits below this number.
    return_X_y : bool
        Return only ``(data, target)``.
    as_frame : bool
        Give ``data``, ``target`` and ``frame`` as pandas objects.

    Returns
    -------
    A dict with attribute access: ``data`` (1797, 64), ``target`` (1797,), ``images``
    (1797, 8, 8), ``feature_names``, ``target_names``, ``frame``, ``path`` and ``DESCR``.

    Examples
    --------
    >>> X, y = load_digits(return_X_y=True)
    >>> X.shape, y[:4].tolist()
    ((1797, 64), [0, 1, 2, 3])
    """
    path = _FOLDER / "digits.csv.gz"
    rows = np.loadtxt(path, delimiter=",", dtype=np.int64, encoding="utf-8")
    rows = rows[rows[:, -1] < n_class]
    pixels = rows[:, :-1].astype(np.float64)
    digits = Bunch(
        data=pixels,
        target=rows[:, -1].copy(),
        images=pixels.reshape(-1, 8, 8),
        feature_names=[f"pixel_{row}_{column}" for row in range(8) for column in range(8)],
        target_names=np.arange(n_class),
    )
    return _deliver(digits, path, "target", return_X_y, as_frame)


@checked
def load_penguins(*, return_X_y: bool = False, as_frame: bool = False) -> Any:
    """The 344 Palmer penguins (CC0): a raw table of text, numbers and missing values.

    Parameters
    ----------
    return_X_y, as_frame : bool
        As in `load_digits`.

    Returns
    -------
    A dict with attribute access: ``data`` (344, 7), objects with NaN for missing values;
    ``target`` (344,), the species' names; ``path``, a CSV file for any ``read_csv``;
    ``feature_names``, ``target_names``, ``frame`` and ``DESCR``.

    Examples
    --------
    >>> penguins = load_penguins()
    >>> penguins.data[0].tolist()
    ['Torgersen', 39.1, 18.7, 181.0, 3750.0, 'male', 2007]
    """
    path = _FOLDER / "penguins.csv"
    text = np.loadtxt(path, delimiter=",", dtype=str, encoding="utf-8")
    names, species, cells = text[0, 1:].tolist(), text[1:, 0].astype(object), text[1:, 1:]
    data = np.full(cells.shape, np.nan, object)
    for column, kind in enumerate((str, float, float, float, float, str, int)):
        is_given = cells[:, column] != ""
        data[is_given, column] = cells[is_given, column].astype(kind)
    penguins = Bunch(
        data=data, target=species, feature_names=names, target_names=np.unique(species)
    )
    return _deliver(penguins, path, "species", return_X_y, as_frame)


@checked
def load_sunspots(*, return_X_y: bool = False, as_frame: bool = False) -> Any:
    """The yearly sunspot numbers from 1700 to 2008 (public domain).

    Parameters
    ----------
    return_X_y, as_frame : bool
        As in `load_digits`.

    Returns
    -------
    A dict with attribute access: ``data`` (309, 1), the years; ``target`` (309,), the series;
    ``feature_names``, ``frame``, ``path`` and ``DESCR``.

    Examples
    --------
    >>> years, sunspots = load_sunspots(return_X_y=True)
    >>> int(years[sunspots.argmax(), 0])
    1957
    """
    path = _FOLDER / "sunspots.csv"
    rows = np.loadtxt(path, delimiter=",", skiprows=1, encoding="utf-8")
    years = rows[:, :1].astype(np.int64)
    sunspots = Bunch(data=years, target=rows[:, 1].copy(), feature_names=["year"])
    return _deliver(sunspots, path, "sunspots", return_X_y, as_frame)


def _deliver(dataset: Bunch, path: Path, target: str, return_X_y: bool, as_frame: bool) -> Any:
    dataset.frame = None
    dataset.path = path
    dataset.DESCR = (_FOLDER / f"{path.name.partition('.')[0]}.txt").read_text(encoding="utf-8")
    if as_frame:
        try:
            import pandas as pd
        except ImportError as error:
            raise ImportError("as_frame=True needs pandas: pip install pandas") from error
        dataset.data = pd.DataFrame(dataset.data, columns=dataset.feature_names).infer_objects()
        dataset.target = pd.Series(dataset.target, name=target)
        dataset.frame = pd.concat([dataset.data, dataset.target], axis=1)
    return (dataset.data, dataset.target) if return_X_y else dataset
