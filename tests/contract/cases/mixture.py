from brisklearn.mixture import GaussianMixture
from contract.case import Case


def densities_and_samples(fitted, X):
    return fitted.score_samples(X), *fitted.sample(5)


CASES = [
    Case(GaussianMixture(2), use=densities_and_samples),
    Case(GaussianMixture(2, covariance_type="tied", init_params="k-means++"), "tied"),
    Case(GaussianMixture(2, covariance_type="diag", init_params="random", n_init=2), "diag"),
    Case(GaussianMixture(2, covariance_type="spherical"), "spherical"),
]
