"""Will a flight be late? Tunes boosting on earlier flights, and tests it on later ones."""

import sys

import pandas as pd
from scipy.stats import loguniform
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.inspection import permutation_importance
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import RandomizedSearchCV, TimeSeriesSplit, train_test_split

flights = pd.read_csv(f"{sys.argv[1]}/flights.csv.gz").dropna(subset="arr_delay")
y = flights.pop("arr_delay") > 15
X = flights.drop(columns=["tailnum", "flight"])
X = X.astype(dict.fromkeys(["carrier", "origin", "dest"], "category"))
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, shuffle=False)

search = RandomizedSearchCV(
    HistGradientBoostingClassifier(max_iter=200, early_stopping=False, random_state=0),
    {
        "learning_rate": loguniform(0.01, 0.2),
        "max_leaf_nodes": [7, 15, 31, 63],
        "min_samples_leaf": [20, 100, 300],
        "l2_regularization": loguniform(0.01, 10),
    },
    n_iter=15,
    scoring="roc_auc",
    cv=TimeSeriesSplit(4),
    random_state=0,
).fit(X_train, y_train)
print(search.best_params_)
print(f"validation AUC: {search.best_score_:.4f}")

risk = search.predict_proba(X_test)[:, 1]
print(f"test AUC: {roc_auc_score(y_test, risk):.4f}")
print(f"test average precision: {average_precision_score(y_test, risk):.4f}")

importance = permutation_importance(search, X_test, y_test, random_state=0)
print(pd.Series(importance.importances_mean, X.columns).nlargest(5).to_string())
