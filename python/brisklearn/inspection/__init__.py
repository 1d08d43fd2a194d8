"""Asking a fitted model what it relies on."""

from brisklearn._runtime.stored import publish
from brisklearn.inspection._dependence import partial_dependence
from brisklearn.inspection._permutation import permutation_importance
from brisklearn.inspection._shap.explain import shap_values

__all__ = ["partial_dependence", "permutation_importance", "shap_values"]

publish(__name__)
