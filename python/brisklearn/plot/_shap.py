"""Pictures of SHAP values."""


def beeswarm() -> None:
    raise NotImplementedError


def waterfall() -> None:
    raise NotImplementedError
