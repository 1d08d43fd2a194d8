"""Covariance functions for Gaussian processes. Combine them with ``+`` and ``*``."""

from brisklearn.gaussian_process._algebra import ConstantKernel, Kernel, Product, Sum, WhiteKernel
from brisklearn.gaussian_process._radial import RBF, Matern

__all__ = ["RBF", "ConstantKernel", "Kernel", "Matern", "Product", "Sum", "WhiteKernel"]

# As publish does for a package: pickles then carry the public names.
for _name in __all__:
    globals()[_name].__module__ = __name__
