"""Errors and warnings.

In a program that has imported scikit-learn, what brisklearn raises is also an instance of the
class of the same name in ``sklearn.exceptions``, so existing handlers and filters keep working.
"""

__all__ = [
    "ConvergenceWarning",
    "DataConversionWarning",
    "DataWarning",
    "FitFailedWarning",
    "NotFittedError",
    "UndefinedMetricWarning",
    "UnsupportedParameterError",
]


class NotFittedError(ValueError, AttributeError):
    """A model was used before ``fit``."""


class UnsupportedParameterError(ValueError, TypeError):
    """A parameter has a value that is valid in scikit-learn, but that brisklearn lacks."""


class ConvergenceWarning(UserWarning):
    """An iterative fit stopped short of its goal."""


class DataConversionWarning(UserWarning):
    """Input had to be reshaped or converted."""


class DataWarning(UserWarning):
    """The data is usable, but something in it makes the result doubtful."""


class FitFailedWarning(RuntimeWarning):
    """One of many fits failed, and the others went on."""


class UndefinedMetricWarning(UserWarning):
    """A metric has no value on this input, as when its denominator is zero."""
