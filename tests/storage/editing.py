"""Takes a model file apart and puts it together again, with valid checksums."""

import json
import zipfile

import numpy as np


def unpack(path):
    """The manifest and the arrays, by json and NumPy alone."""
    with np.load(path) as archive:
        manifest = json.loads(archive["manifest.json"])
        return manifest, [archive[f"arrays/{n}"] for n in range(len(manifest["arrays"]))]


def npy(array):
    """The header that the format prescribes, and the elements."""
    text = repr(dict(sorted(np.lib.format.header_data_from_array_1_0(array).items()))).encode()
    text = text.ljust((len(text) + 10) // 64 * 64 + 53) + b"\n"
    return np.lib.format.magic(1, 0) + len(text).to_bytes(2, "little") + text + array.tobytes("A")


def layout_of(array):
    order = array.flags.fnc
    return {"dtype": array.dtype.str, "shape": list(array.shape), "fortran_order": order}


def pack(path, manifest, arrays, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        text = manifest if isinstance(manifest, str) else json.dumps(manifest)
        archive.writestr("manifest.json", text)
        for index, array in enumerate(arrays):
            archive.writestr(f"arrays/{index}.npy", npy(array))
    return path
