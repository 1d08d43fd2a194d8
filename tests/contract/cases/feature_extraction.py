import numpy as np

from brisklearn.feature_extraction import SpectrogramFeatures
from contract.case import Case


def recordings():
    rng = np.random.default_rng(0)
    return ([rng.normal(size=length) for length in (100, 700, 1500)],)


CASES = [Case(SpectrogramFeatures(), data=recordings)]
