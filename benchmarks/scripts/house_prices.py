"""Predicts sale prices in Ames with penalised regression, a forest and boosting."""

import sys

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import LassoCV, RidgeCV
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

houses = pd.read_csv(f"{sys.argv[1]}/ames.csv.gz", keep_default_na=False).drop(columns="rownames")
y = np.log(houses.pop("Sale_Price"))
numbers = houses.select_dtypes("number").columns

prepare = make_column_transformer(
    (StandardScaler(), numbers),
    remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
)
folds = KFold(5, shuffle=True, random_state=0)
for name, model in {
    "ridge": RidgeCV(np.logspace(-2, 3, 20)),
    "lasso": LassoCV(max_iter=5000),
    "forest": RandomForestRegressor(random_state=0),
    "boosting": HistGradientBoostingRegressor(learning_rate=0.05, max_iter=300, random_state=0),
}.items():
    scores = cross_val_score(make_pipeline(prepare, model), houses, y, cv=folds)
    print(f"{name} R2: {scores.mean():.4f}")

forest = make_pipeline(prepare, RandomForestRegressor(oob_score=True, random_state=0))
forest.fit(houses, y)
print(f"out-of-bag R2: {forest[-1].oob_score_:.4f}")
importances = pd.Series(forest[-1].feature_importances_, forest[0].get_feature_names_out())
print(importances.nlargest(8).to_string())
