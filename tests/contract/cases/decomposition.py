from brisklearn.decomposition import GPLVM, PCA, TruncatedSVD
from contract.case import Case

CASES = [
    Case(GPLVM(max_iter=3)),
    Case(PCA()),
    Case(PCA(0.9, whiten=True), "whitened"),
    Case(TruncatedSVD()),
    Case(TruncatedSVD(algorithm="arpack"), "exact"),
]
