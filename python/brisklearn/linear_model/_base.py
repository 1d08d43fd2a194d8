"""What this family's classifiers share beyond their predictions."""

from dataclasses import KW_ONLY

from brisklearn._base.linear import LinearBoundaries


class LinearClassifier(LinearBoundaries):
    """Linear boundaries whose search may go on from an earlier fit.

    Parameters
    ----------
    warm_start
        Start from the last fit's coefficients.
    """

    _: KW_ONLY
    warm_start: bool = False
