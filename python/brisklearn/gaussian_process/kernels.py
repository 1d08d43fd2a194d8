"""Covariance functions for Gaussian processes. Combine them with ``+`` and ``*``."""

from brisklearn._runtime.stored import publish
from brisklearn.gaussian_process._algebra import ConstantKernel, Kernel, Product, Sum, WhiteKernel
from brisklearn.gaussian_process._radial import RBF, Matern

__all__ = ["RBF", "ConstantKernel", "Kernel", "Matern", "Product", "Sum", "WhiteKernel"]

publish(__name__)
