from brisklearn.svm import LinearSVC, LinearSVR
from contract.case import Case

CASES = [
    Case(LinearSVC()),
    Case(LinearSVC(loss="hinge"), "hinge"),
    Case(LinearSVC(penalty="l1", tol=1e-8), "l1"),
    Case(LinearSVC(multi_class="crammer_singer", C=0.01, tol=1e-9), "joint", ignores_n_jobs=True),
    Case(LinearSVR()),
]
