"""The container: a zip of manifest.json and .npy arrays.

Nothing is compressed, so every declared size can be checked against the size of the file.
"""

import json
import math
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO
from zipfile import ZIP_STORED, ZipFile, ZipInfo

import numpy as np

from brisklearn._runtime.config import __version__
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.types import Array
from brisklearn._storage.arrays import (
    check_elements,
    checked_shape,
    dtype_named,
    name_of_dtype,
    npy_header,
)
from brisklearn._storage.errors import Unreadable, blamed_on_file, require

_FORMAT = "brisklearn-model"
_VERSION = 2
_MANIFEST = "manifest.json"
_MOST_BRACKETS = 256
_CHUNK_BYTES = 2**20
_UNIX = 3  # In the zip format's list of systems.


def _entry_name(index: int) -> str:
    return f"arrays/{index}.npy"


def _new_entry(name: str, size: int) -> ZipInfo:
    # Its date and its system are fixed, so that the same model gives the same bytes.
    entry = ZipInfo(name)
    entry.file_size, entry.external_attr, entry.create_system = size, 0o644 << 16, _UNIX
    return entry


@contextmanager
def _replacing(path: str) -> Iterator[BinaryIO]:
    """A new file that takes the place of ``path`` once it is complete."""
    target = os.path.realpath(path)
    if os.path.exists(target) and not os.path.isfile(target):
        raise OSError(f"Cannot save to {path!r}, which is not a regular file.")
    folder = os.path.dirname(target)
    if not os.path.isdir(folder):
        raise FileNotFoundError(f"Cannot save to {path!r}: there is no folder {folder!r}.")
    draft = os.path.join(folder, f".brisklearn-{os.urandom(8).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    finally:
        with suppress(OSError):
            os.chmod(draft, 0o600)  # Windows does not delete a read-only file.
        with suppress(FileNotFoundError):
            os.unlink(draft)


def write_archive(path: str, content: dict[str, Any], arrays: list[Array]) -> None:
    layouts: list[dict[str, Any]] = [
        {
            "dtype": name_of_dtype(array.dtype),
            "shape": array.shape,
            "fortran_order": array.flags.fnc,
            "read_only": not array.flags.writeable,
        }
        for array in arrays
    ]
    head = {"format": _FORMAT, "version": _VERSION, "written_by": __version__}
    manifest = json.dumps({**head, **content, "arrays": layouts}, allow_nan=False).encode()
    with _replacing(path) as file, ZipFile(file, "w") as archive:
        archive.writestr(_new_entry(_MANIFEST, len(manifest)), manifest)
        for index, (array, layout) in enumerate(zip(arrays, layouts, strict=True)):
            header = npy_header(layout["dtype"], layout["shape"], layout["fortran_order"])
            flat = np.asarray(array, layout["dtype"]).ravel("A")
            entry = _new_entry(_entry_name(index), len(header) + flat.nbytes)
            with archive.open(entry, "w") as stream:
                stream.write(header)
                stream.write(flat.view(np.uint8).data)


def read_archive(file: BinaryIO) -> tuple[dict[str, Any], list[Array]]:
    """The manifest and the arrays."""
    if file.read(4) != b"PK\x03\x04":
        raise Unreadable("it is not a model file, as brisklearn.save writes them.")
    with blamed_on_file("the file is truncated or damaged"), ZipFile(file) as archive:
        entries = archive.infolist()
        if _MANIFEST not in archive.namelist():
            raise Unreadable(f"it is not a model file, or is damaged: it has no {_MANIFEST}.")
        file_bytes = os.fstat(file.fileno()).st_size
        _check_sizes([archive.getinfo(_MANIFEST)], file_bytes)
        # A newer format may have other rules for the rest, so its version is read first.
        manifest = _parse_manifest(archive.read(_MANIFEST))
        _check_sizes(entries, file_bytes)
        require_memory(file_bytes, "This model", "Load it on a larger machine.")
        names = [_entry_name(index) for index in range(len(manifest["arrays"]))]
        is_listed = sorted(archive.namelist()) == sorted([_MANIFEST, *names])
        require(is_listed, "its entries are not those that the manifest lists")
        layouts = zip(names, manifest["arrays"], strict=True)
        return manifest, [_read_array(archive, name, **layout) for name, layout in layouts]


def _check_sizes(entries: list[ZipInfo], file_bytes: int) -> None:
    for entry in entries:
        require(entry.compress_type == ZIP_STORED, f"{entry.filename!r:.40} is compressed")
    declared = sum(max(entry.file_size, entry.compress_size) for entry in entries)
    require(declared <= file_bytes, f"it declares {declared:,} bytes, and has {file_bytes:,}")


def _bracket_depth(text: bytes) -> int:
    """Found without recursion, which the JSON parser would use."""
    others = bytes(set(range(256)) - set(b'"[]{}'))
    marks = np.frombuffer(re.sub(rb"\\.", b"", text).translate(None, others), np.uint8)
    is_quote = marks == ord('"')
    brackets = marks[~(is_quote | np.logical_xor.accumulate(is_quote))]
    opens = (brackets == ord("[")) | (brackets == ord("{"))
    return int(np.where(opens, 1, -1).cumsum().max(initial=0))


def _parse_manifest(text: bytes) -> dict[str, Any]:
    require(_bracket_depth(text) <= _MOST_BRACKETS, "the manifest is nested too deeply")
    manifest: dict[str, Any] = json.loads(text.decode())
    if not isinstance(manifest, dict) or manifest.get("format") != _FORMAT:
        raise Unreadable("it is not a model file: its manifest is of something else.")
    version: Any = manifest.get("version")
    require(type(version) is int and version >= 1, "it has no format version")
    if version > _VERSION:
        raise Unreadable(
            f"it has format version {version}, from brisklearn {manifest.get('written_by')!s:.20},"
            f" and brisklearn {__version__} reads up to version {_VERSION}; upgrade brisklearn."
        )
    return manifest


def _read_array(
    archive: ZipFile, name: str, dtype: str, shape: Any, fortran_order: bool, read_only: bool
) -> Array:
    element, shape = dtype_named(dtype), checked_shape(shape)
    header = npy_header(dtype, shape, fortran_order)
    n_bytes = math.prod(shape) * element.itemsize
    has_room = archive.getinfo(name).file_size == len(header) + n_bytes
    require(has_room, f"{name} does not have the {n_bytes:,} bytes that the manifest declares")
    array = np.empty(shape, element, "F" if fortran_order else "C")
    target = array.ravel("A").view(np.uint8).data
    # zipfile verifies the checksum as it reads the last byte.
    with archive.open(name) as stream:
        require(stream.read(len(header)) == header, f"{name} disagrees with the manifest")
        for start in range(0, n_bytes, _CHUNK_BYTES):
            target[start : start + _CHUNK_BYTES] = stream.read(_CHUNK_BYTES)
    check_elements(array)
    array.flags.writeable = not read_only
    return array
