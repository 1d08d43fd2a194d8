"""Predicts house values in California by stacking four models, and compares it with each."""

import sys

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor, StackingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.metrics import r2_score
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

X = pd.read_csv(f"{sys.argv[1]}/california-housing.csv.gz")
y = X.pop("median_house_value")
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)

prepare = make_column_transformer(
    (OneHotEncoder(handle_unknown="ignore"), ["ocean_proximity"]),
    remainder=make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
)
models = {
    "ridge": Ridge(),
    "neighbours": KNeighborsRegressor(10),
    "forest": RandomForestRegressor(max_features="sqrt", min_samples_leaf=2, random_state=0),
    "boosting": GradientBoostingRegressor(random_state=0),
}
stack = StackingRegressor(
    [(name, make_pipeline(prepare, model)) for name, model in models.items()], RidgeCV()
).fit(X_train, y_train)

for name, model in stack.named_estimators_.items():
    print(f"{name} R2: {model.score(X_test, y_test):.4f}")
print(f"stack R2: {r2_score(y_test, stack.predict(X_test)):.4f}")
print(pd.Series(stack.final_estimator_.coef_, list(models)).round(2).to_string())
