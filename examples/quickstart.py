"""Cross-validate three classifiers on handwritten digits, and cluster the digits."""

from time import perf_counter

from brisklearn.cluster import KMeans
from brisklearn.datasets import load_digits
from brisklearn.metrics import adjusted_rand_score
from brisklearn.model_selection import evaluate
from brisklearn.neighbors import KNeighborsClassifier
from brisklearn.neural_network import MLPClassifier
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import StandardScaler
from brisklearn.tree import DecisionTreeClassifier

X, y = load_digits(return_X_y=True)
network = MLPClassifier(solver="sgd", learning_rate_init=0.05, momentum=0.9, random_state=0)
models = {
    "Nearest neighbours": KNeighborsClassifier(3),
    "Decision tree": DecisionTreeClassifier(random_state=0),
    "Neural network": make_pipeline(StandardScaler(), network),
}

print(
    f"{len(X):,} digits of {X.shape[1]} pixels; accuracy on held-out folds, with its 95% error bar"
)
for name, model in models.items():
    start = perf_counter()
    accuracy = evaluate(model, X, y, scoring="accuracy").metrics["accuracy"]
    print(f"{name:20} {accuracy!s:24} {perf_counter() - start:.2f} s")

start = perf_counter()
clusters = KMeans(10, n_init=10, random_state=0).fit_predict(X)
agreement = adjusted_rand_score(y, clusters)
print(
    f"k-means without labels: adjusted Rand index {agreement:.2f}   {perf_counter() - start:.2f} s"
)
