"""Small real data sets that ship with the package, and a reader of MNIST-format files."""

from brisklearn._runtime.stored import publish
from brisklearn.datasets._bundled import load_digits, load_penguins, load_sunspots
from brisklearn.datasets._idx import load_idx

__all__ = ["load_digits", "load_idx", "load_penguins", "load_sunspots"]

publish(__name__)
