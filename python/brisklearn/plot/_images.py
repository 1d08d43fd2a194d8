"""A grid of small pictures."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Annotated, Any

import numpy as np

from brisklearn._input.frames import as_frame
from brisklearn._input.numbers import as_array, check_matrix
from brisklearn._runtime.errors import ParameterError
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Count, Values, check_value, checked
from brisklearn.plot._canvas import Axes, axes_or_new, literal, matplotlib_module

_MOST_IMAGES = 400


def _check_shape(name: str, shape: Any) -> None:
    if np.shape(shape) != (2,):
        raise ParameterError(f"{name} must be (height, width), got {shape!r}.")
    for side in shape:
        check_value(name, side, Count)


def _read_images(X: Any, shape: Any) -> Array:
    """As float64 of shape (n_images, height, width)."""
    if as_frame(X) is None:
        X = as_array(X, "X")
        if X.ndim > 3:
            raise ValueError(f"X must hold grey images, with no colour axis; got shape {X.shape}.")
        if X.ndim == 3:
            shape = X.shape[1:] if shape is None else shape
            X = X.reshape(len(X), math.prod(X.shape[1:]))
    if len(X.shape) == 2 and len(X) > _MOST_IMAGES:
        raise ValueError(f"X has {len(X):,} images, and the limit is {_MOST_IMAGES}. Pass fewer.")
    pixels = check_matrix(X, dtype=np.float64, allow_nan=True)
    side = math.isqrt(pixels.shape[1])
    height, width = (side, side) if shape is None else map(int, shape)
    if height * width != pixels.shape[1]:
        raise ValueError(
            f"Rows of {pixels.shape[1]} values are not images of {height}×{width}. "
            "Pass their shape=(height, width)."
        )
    return pixels.reshape(-1, height, width)


@checked
def images(
    X: Data,
    shape: Annotated[Values, _check_shape] | None = None,
    *,
    titles: Iterable[Any] | None = None,
    n_columns: Count | None = None,
    shared_scale: bool = True,
    cmap: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw rows, such as cluster centres or principal components, as a grid of pictures.

    Parameters
    ----------
    X : array-like of shape (n_images, height * width) or (n_images, height, width)
        At most 400 images. Missing values are left blank.
    shape : (height, width), optional
        Needed if the rows are flat and the images not square.
    titles : sequence of length n_images, optional
        A text to write above each image.
    n_columns : int, optional
        The number of images in a row. By default the grid is somewhat wider than tall.
    shared_scale : bool
        Whether a shade means the same value in every image; otherwise each uses its whole range.
    cmap : the name of a matplotlib colour map, optional
        By default grey, from black to white. Values well on both sides of zero are blue and red.
    ax : matplotlib Axes, optional
        Where to draw the whole grid; by default a new figure. It is returned.

    Examples
    --------
    >>> from brisklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> ax = images(X[:20], titles=y[:20])
    """
    stack = _read_images(X, shape)
    count, height, width = stack.shape
    names = [] if titles is None else [titles] if isinstance(titles, str) else list(titles)
    if titles is not None and len(names) != count:
        raise ValueError(f"titles needs one for each of the {count} images, got {len(names)}.")
    n_columns = min(count, n_columns or (count if count <= 6 else _even_columns(count)))
    n_rows = -(-count // n_columns)

    flat = stack.reshape(count, -1)
    low, high = np.fmin.reduce(flat, axis=1), np.fmax.reduce(flat, axis=1)
    least, most = np.fmin.reduce(low), np.fmax.reduce(high)
    # A reconstruction that dips a little below zero is still a picture.
    is_signed = most > 0 and least < 0 and min(most, -least) > max(most, -least) / 3
    if shared_scale:
        low, high = np.full(count, least), np.full(count, most)
    if is_signed:
        high = np.maximum(high, -low)
        low = -high

    # An image is one unit wide.
    tall = height / width
    pitch = np.array([1.08, tall + (0.3 if names else 0.08)])
    extent = pitch * (n_columns, n_rows)
    inches = min(1.2, 14 / extent.max())
    ax = axes_or_new(ax, figsize=np.maximum(extent * inches, 1) + 0.2)
    # A letter is about 0.6 of the font's size wide, and a title must not run into the next.
    longest = max((len(line) for name in names for line in str(name).splitlines()), default=0)
    size = max(4, inches * min(8, 72 / (0.6 * max(longest, 1))))
    cmap = cmap or ("RdBu_r" if is_signed else "gray")
    for index, image in enumerate(stack):
        row, column = divmod(index, n_columns)
        left, bottom = pitch * (column, row + 1)
        frame = (left, left + 1, bottom, bottom - tall)
        scale = matplotlib_module("colors").Normalize(*np.nan_to_num([low[index], high[index]]))
        ax.imshow(image, cmap, scale, extent=frame, origin="upper", interpolation="nearest")
        if names:
            title = literal(names[index])
            ax.text(left + 0.5, bottom - tall - 0.03, title, ha="center", va="bottom", size=size)
    ax.set(xlim=(-0.08, extent[0]), ylim=(extent[1] + 0.08, 0))
    ax.set_axis_off()
    return ax


def _even_columns(count: int) -> int:
    """For a grid that is somewhat wider than tall, with as few empty places as can be."""
    narrowest = math.ceil(math.sqrt(1.2 * count))
    return min(range(narrowest, math.ceil(1.5 * narrowest) + 1), key=lambda n: -count % n)
