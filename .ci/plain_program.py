"""A scikit-learn program, which fails unless the accelerator has fitted its forest."""

from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score

import brisklearn

forest = RandomForestClassifier(random_state=0)
assert cross_val_score(forest, *load_digits(return_X_y=True), n_jobs=2).mean() > 0.92
native = [calls.name for calls in brisklearn.acceleration_report().native]
assert "RandomForestClassifier.fit" in native, native
