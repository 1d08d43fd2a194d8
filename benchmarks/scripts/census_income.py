"""Who earns over $50,000? Compares three models on Adult, and explains the best."""

import sys

import pandas as pd
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import classification_report, roc_auc_score
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

COLUMNS = [
    "age",
    "workclass",
    "fnlwgt",
    "education",
    "education_years",
    "marital_status",
    "occupation",
    "relationship",
    "race",
    "sex",
    "capital_gain",
    "capital_loss",
    "hours_per_week",
    "country",
    "income",
]


def read(part):
    path = f"{sys.argv[1]}/adult-{part}.csv.gz"
    table = pd.read_csv(path, names=COLUMNS, skipinitialspace=True, na_values="?", comment="|")
    return table.drop(columns="income"), table["income"].str.rstrip(".")


X_train, y_train = read("train")
X_test, y_test = read("test")

text = make_pipeline(
    SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")
)
prepare = ColumnTransformer(
    [
        ("numbers", StandardScaler(), make_column_selector(dtype_include="number")),
        ("text", text, make_column_selector(dtype_exclude="number")),
    ]
)
models = {
    "logistic": LogisticRegression(max_iter=1000),
    "tree": DecisionTreeClassifier(max_depth=10, random_state=0),
    "forest": RandomForestClassifier(min_samples_leaf=2, random_state=0),
}
for name, model in models.items():
    pipeline = make_pipeline(prepare, model)
    scores = cross_validate(pipeline, X_train, y_train, scoring=["accuracy", "roc_auc"])
    print(f"{name} accuracy: {scores['test_accuracy'].mean():.4f}")
    print(f"{name} AUC: {scores['test_roc_auc'].mean():.4f}")

best = make_pipeline(prepare, models["forest"]).fit(X_train, y_train)
print(classification_report(y_test, best.predict(X_test)))
print(f"test AUC: {roc_auc_score(y_test, best.predict_proba(X_test)[:, 1]):.4f}")

importance = permutation_importance(best, X_test, y_test, n_repeats=3, random_state=0)
print(pd.Series(importance.importances_mean, X_test.columns).nlargest(5).to_string())
