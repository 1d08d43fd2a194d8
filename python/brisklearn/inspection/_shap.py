"""SHAP values."""


def shap_values() -> None:
    raise NotImplementedError
