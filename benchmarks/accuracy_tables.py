"""Real tables, read as a user would: from CSV, with text left as text and nothing filled in."""

import io
import subprocess
from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from table_work import ADULT_COLUMNS


@dataclass(frozen=True)
class Table:
    read: Callable
    target: str | int
    is_regression: bool = False
    unused: tuple[str, ...] = ()

    def load(self, folder):
        table = self.read(folder).dropna(subset=[self.target]).drop(columns=list(self.unused))
        y = table.pop(self.target).to_numpy()
        X = table.rename(columns=str).reset_index(drop=True)
        return X, y.astype(float) if self.is_regression else pd.factorize(y, sort=True)[0]


def file(name, **options):
    return lambda folder: pd.read_csv(folder / f"{name}.csv.gz", **options)


def from_r(package, name):
    """A data set of Debian's r-cran-<package>."""
    script = f"data({name}, package='{package}'); write.csv({name}, row.names=FALSE)"
    return lambda _: pd.read_csv(io.BytesIO(subprocess.check_output(["Rscript", "-e", script])))


def flights(folder):
    table = file("flights")(folder).dropna(subset="arr_delay").sample(60_000, random_state=0)
    return table.assign(late=table.pop("arr_delay") > 15)


_ADULT = file("adult-train", names=ADULT_COLUMNS, skipinitialspace=True, na_values="?")

# Default settings may be chosen on these.
DEVELOPMENT = {
    "boston": Table(from_r("mlbench", "BostonHousing"), "medv", True),
    "pima": Table(from_r("mlbench", "PimaIndiansDiabetes2"), "diabetes"),
    "vehicle": Table(from_r("mlbench", "Vehicle"), "Class"),
    "sacramento": Table(from_r("modeldata", "Sacramento"), "price", True),
    "concrete": Table(from_r("modeldata", "concrete"), "compressive_strength", True),
    "wine": Table(file("winequality-red", sep=";"), "quality", True),
    "cells": Table(from_r("modeldata", "cells"), "class", unused=("case",)),
    "ames": Table(file("ames", keep_default_na=False), "Sale_Price", True, ("rownames",)),
    "hpc_jobs": Table(from_r("modeldata", "hpc_data"), "class"),
    "credit": Table(from_r("modeldata", "credit_data"), "Status"),
    "churn": Table(from_r("modeldata", "mlc_churn"), "churn"),
    "mammography": Table(file("mammography", header=None), 6),
    "letters": Table(file("letter-recognition", header=None), 0),
    "california": Table(file("california-housing"), "median_house_value", True),
    "adult": Table(_ADULT, "income"),
    "flights": Table(flights, "late"),
}

# Nothing may be chosen on these.
SET_ASIDE = {
    "soybean": Table(from_r("mlbench", "Soybean"), "Class"),
    "car_prices": Table(from_r("modeldata", "car_prices"), "Price", True),
    "attrition": Table(from_r("modeldata", "attrition"), "Attrition"),
    "spam": Table(from_r("kernlab", "spam"), "type"),
    "salaries": Table(from_r("modeldata", "stackoverflow"), "Salary", True),
    "satellite": Table(from_r("mlbench", "Satellite"), "classes"),
    "loans": Table(from_r("modeldata", "lending_club"), "Class"),
    "diamonds": Table(from_r("ggplot2", "diamonds"), "price", True),
}
