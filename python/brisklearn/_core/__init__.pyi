"""The native core. Matrices named X are C-ordered float32 or float64."""

from brisklearn._core.bayes import *
from brisklearn._core.blocks import *
from brisklearn._core.boosting import *
from brisklearn._core.cells import *
from brisklearn._core.density import *
from brisklearn._core.distance import *
from brisklearn._core.donors import *
from brisklearn._core.exact_boosting import *
from brisklearn._core.isolation import *
from brisklearn._core.l1 import *
from brisklearn._core.linear import *
from brisklearn._core.linkage import *
from brisklearn._core.manifold import *
from brisklearn._core.margins import *
from brisklearn._core.mixture import *
from brisklearn._core.network import *
from brisklearn._core.pairs import *
from brisklearn._core.runtime import *
from brisklearn._core.sgd import *
from brisklearn._core.shap import *
from brisklearn._core.svm import *
from brisklearn._core.table import *
from brisklearn._core.text import *
from brisklearn._core.tree import *
