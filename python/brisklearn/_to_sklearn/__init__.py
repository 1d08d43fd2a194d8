"""Our fitted models as scikit-learn's, for ``export.to_sklearn`` and for the accelerator.

A module here is named after the public package whose classes it converts. Its ``CONVERTERS`` maps
each of them to a function from a fitted model to a new scikit-learn one.
"""
