"""Gaussian-process regression: smooth maps from scattered points, with their uncertainty."""

from brisklearn._runtime.stored import publish
from brisklearn.gaussian_process import kernels
from brisklearn.gaussian_process._regressor import GaussianProcessRegressor

__all__ = ["GaussianProcessRegressor", "kernels"]

publish(__name__)
