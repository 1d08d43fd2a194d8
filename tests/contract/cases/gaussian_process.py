from brisklearn.gaussian_process import GaussianProcessRegressor
from brisklearn.gaussian_process.kernels import RBF, WhiteKernel
from contract.case import Case

CASES = [
    Case(GaussianProcessRegressor()),
    Case(GaussianProcessRegressor(2 * RBF(3.0) + WhiteKernel(0.1), optimizer=None), "given"),
]
