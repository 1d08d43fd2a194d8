"""Turning data that is not a table into one."""

from brisklearn._runtime.stored import publish
from brisklearn.feature_extraction import text as text
from brisklearn.feature_extraction._spectrogram import SpectrogramFeatures

__all__ = ["SpectrogramFeatures"]

publish(__name__)
