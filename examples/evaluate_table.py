"""From a CSV file of text, numbers and missing values to scores with error bars.

    python examples/evaluate_table.py               # the bundled penguins
    python examples/evaluate_table.py adult.data    # UCI's Adult, plain or gzipped

It reads the file with each of pandas and polars that is installed, and gets the same report.
"""

import gzip
import io
import sys
from importlib.util import find_spec
from pathlib import Path

from brisklearn.datasets import load_penguins
from brisklearn.model_selection import GridSearchCV, compare, evaluate
from brisklearn.neighbors import KNeighborsClassifier
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import TableEncoder

ADULT_HEADER = (
    b"age,workclass,fnlwgt,education,education_years,marital_status,occupation,relationship,"
    b"race,sex,capital_gain,capital_loss,hours,country,income\n"
)


def adult_csv(path):
    """Adult has no header, and a space after each comma."""
    content = path.read_bytes()
    content = gzip.decompress(content) if path.suffix == ".gz" else content
    return ADULT_HEADER + content.replace(b", ", b",").strip()


def read_tables(csv):
    if find_spec("pandas"):
        import pandas as pd

        yield "pandas", pd.read_csv(io.BytesIO(csv), na_values="?")
    if find_spec("polars"):
        import polars as pl

        yield "polars", pl.read_csv(csv, null_values="?")


if len(sys.argv) > 1:
    csv, target = adult_csv(Path(sys.argv[1])), "income"
else:
    csv, target = Path(load_penguins().path).read_bytes(), "species"

tables = dict(read_tables(csv))
if not tables:
    sys.exit("This example needs pandas or polars.")

# The encoder and the search are inside the model, so neither ever sees a row that it is tested on.
search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [5, 25]}, cv=3)
model = make_pipeline(TableEncoder(), search)

for library, table in tables.items():
    X, y = table[[name for name in table.columns if name != target]], table[target]
    print(f"--- Read with {library} ---\n\n{evaluate(model, X, y)}\n")

rivals = {f"{k}-NN": make_pipeline(TableEncoder(), KNeighborsClassifier(k)) for k in (1, 25)}
print(f"--- Which is better? ---\n\n{compare(rivals, X, y)}\n")

model.fit(X, y)
reordered = X[list(X.columns)[::-1]]
print("Reordered columns predict the same:", (model.predict(reordered) == model.predict(X)).all())
try:
    model.predict(X[list(X.columns)[1:]])
except ValueError as error:
    print("A missing column is named:", error)
