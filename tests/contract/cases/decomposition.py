from brisklearn.decomposition import GPLVM
from contract.case import Case

CASES = [
    Case(GPLVM(max_iter=3)),
]
