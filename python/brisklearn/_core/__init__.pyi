"""The native core. Matrices named X are C-ordered float32 or float64."""

from brisklearn._core.boosting import *
from brisklearn._core.cells import *
from brisklearn._core.distance import *
from brisklearn._core.exact_boosting import *
from brisklearn._core.linear import *
from brisklearn._core.network import *
from brisklearn._core.runtime import *
from brisklearn._core.table import *
from brisklearn._core.tree import *
