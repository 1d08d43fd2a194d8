"""The reliability diagram."""


def calibration_curve() -> None:
    raise NotImplementedError
