"""Train a network on the digits with early stopping, and draw its learning."""

from brisklearn import plot
from brisklearn.datasets import load_digits
from brisklearn.model_selection import train_test_split
from brisklearn.neural_network import MLPClassifier
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import StandardScaler

X, y = load_digits(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

network = MLPClassifier(
    (128, 64),
    solver="sgd",
    learning_rate_init=0.02,
    batch_size=32,
    dropout=0.2,
    early_stopping=True,
    validation_fraction=0.2,
    n_iter_no_change=25,
    random_state=0,
)
model = make_pipeline(StandardScaler(), network).fit(X_train, y_train)
print(f"Kept epoch {network.best_epoch_} of {network.n_iter_}.")
print(f"Accuracy on the test digits: {model.score(X_test, y_test):.3f}")

axes = plot.training_curve(model)
axes.set_title("Digits: the epoch with the best validation accuracy is kept")
axes.figure.savefig("network.png")
print("The curves are in network.png.")
