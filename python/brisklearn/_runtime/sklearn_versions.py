"""The releases of scikit-learn whose private attributes we are known to fill rightly."""

import re

TESTED_VERSIONS = ("1.9",)


def is_tested_version(version: str) -> bool:
    release = re.fullmatch(r"(\d+\.\d+)\.\d+(\.post\d+)?", version)
    return release is not None and release[1] in TESTED_VERSIONS
