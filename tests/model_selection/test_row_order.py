"""A target that was sorted without its table is pointed out before the split hides it."""

import numpy as np
import pandas as pd
import pytest

from brisklearn import model_selection as ours
from brisklearn.exceptions import DataWarning
from brisklearn.inspection import permutation_importance
from brisklearn.linear_model import LogisticRegression

X = pd.DataFrame({"a": np.arange(40.0)})
Y = X.a >= 20
MODEL = LogisticRegression().fit(X, Y)


@pytest.mark.parametrize(
    "call",
    [
        lambda y: ours.train_test_split(X, y),
        lambda y: ours.cross_val_score(MODEL, X, y),
        lambda y: ours.evaluate(MODEL, X, y, scoring="accuracy"),
        lambda y: ours.GridSearchCV(MODEL, {}).fit(X, Y, sample_weight=1 + y),
        lambda y: ours.TunedThresholdClassifierCV(MODEL, thresholds=2).fit(X, y),
        lambda y: ours.bias_variance_decomposition(MODEL, X, Y, X, y, n_rounds=2),
        lambda y: permutation_importance(MODEL, X, y),
    ],
)
def test_the_same_index_in_another_order(call):
    with pytest.warns(DataWarning, match="same index in different orders"):
        call(Y[::-1])
