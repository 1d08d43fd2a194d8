"""The IDX format of MNIST: two zero bytes, a type, a rank, the sizes, then big-endian values."""

from __future__ import annotations

import gzip
import math
import os
import struct
import zlib
from io import BufferedIOBase

import numpy as np

from brisklearn._runtime.types import Array

_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_GZIP_SIGNATURE = b"\x1f\x8b"
_MOST_DIMENSIONS = 32
_MOST_BYTES = 2**40
_PIECE_BYTES = 2**20


def load_idx(path: str | os.PathLike[str]) -> Array:
    """Read one file in the IDX format of MNIST and Fashion-MNIST, gzipped or not.

    Parameters
    ----------
    path : str or path
        The file, such as "train-images-idx3-ubyte.gz".

    Returns
    -------
    An array of the file's own shape and type: for MNIST, uint8 images of shape (n, 28, 28) or
    labels of shape (n,). ``images.reshape(len(images), -1)`` gives one row per image.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "labels-idx1-ubyte")
    ...     _ = path.write_bytes(bytes([0, 0, 8, 1, 0, 0, 0, 3, 7, 2, 1]))
    ...     load_idx(path)
    array([7, 2, 1], dtype=uint8)
    """
    name = os.fspath(path)
    with open(name, "rb") as file:
        if not file.peek(2).startswith(_GZIP_SIGNATURE):
            return _read_array(file, name)
        try:
            with gzip.open(file) as unpacked:
                return _read_array(unpacked, name)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(
                f"{name} is a truncated or damaged gzip file ({error}). Download it again."
            ) from error


def _read_array(stream: BufferedIOBase, name: str) -> Array:
    magic = _read_exactly(stream, 4, name, "header")
    rank = magic[3]
    if any(magic[:2]) or magic[2] not in _TYPES or not 1 <= rank <= _MOST_DIMENSIONS:
        raise ValueError(
            f"{name} is not an IDX file: it starts with {bytes(magic)!r}, not with two zero "
            f"bytes, a type code and a rank from 1 to {_MOST_DIMENSIONS}."
        )
    dtype = np.dtype(_TYPES[magic[2]])
    shape = struct.unpack(f">{rank}I", _read_exactly(stream, 4 * rank, name, "header"))
    if math.prod(filter(None, shape)) * dtype.itemsize > _MOST_BYTES:
        raise ValueError(
            f"The header of {name} claims the shape {shape}, beyond the limit of 1 TiB. The file "
            "is damaged, or its sizes were not written big-endian."
        )
    body = _read_exactly(stream, math.prod(shape) * dtype.itemsize, name, f"array of shape {shape}")
    if stream.read(1):
        raise ValueError(f"{name} goes on after the array of shape {shape} that its header gives.")
    return np.frombuffer(body, dtype).reshape(shape).astype(dtype.newbyteorder("="), copy=False)


def _read_exactly(stream: BufferedIOBase, size: int, name: str, part: str) -> bytearray:
    # In pieces, so that memory follows what the file holds and not what its header claims.
    content = bytearray()
    while len(content) < size:
        piece = stream.read(min(size - len(content), _PIECE_BYTES))
        if not piece:
            raise ValueError(
                f"{name} is truncated: its {part} needs {size:,} bytes, and only "
                f"{len(content):,} are there. Download it again."
            )
        content += piece
    return content
