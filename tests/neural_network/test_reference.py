import numpy as np
import pytest

from brisklearn.datasets import load_digits
from brisklearn.model_selection import train_test_split
from brisklearn.neural_network import MLPClassifier, transfer_network
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import StandardScaler
from reference_data import fashion_mnist, reference_file

pytestmark = [pytest.mark.reference, pytest.mark.filterwarnings("ignore:.*has not converged")]


def test_fashion_mnist_reaches_the_published_accuracy():
    X, y, X_test, y_test = fashion_mnist()
    model = make_pipeline(StandardScaler(), MLPClassifier(random_state=0))
    accuracy = model.fit(X.astype(np.float32), y).score(X_test, y_test)
    print(f"accuracy {accuracy:.4f}")
    assert accuracy >= 0.871 - 0.005


def test_early_stopping_beats_long_training_on_noisy_labels():
    X, y = load_digits(return_X_y=True)
    X, X_test, y, y_test = train_test_split(X / 16, y, random_state=0)
    rng = np.random.default_rng(0)
    y = np.where(rng.random(len(y)) < 0.3, rng.integers(10, size=len(y)), y)
    stopped = MLPClassifier(early_stopping=True, random_state=0).fit(X, y)
    long = MLPClassifier(max_iter=1000, n_iter_no_change=1000, random_state=0).fit(X, y)
    early, late = stopped.score(X_test, y_test), long.score(X_test, y_test)
    print(f"stopped {early:.3f}, 1,000 epochs {late:.3f}")
    assert long.n_iter_ == 1000
    assert early > late + 0.05


def test_coarse_classes_teach_the_digits():
    table = np.loadtxt(reference_file("mnist-5k.csv.gz"), delimiter=",", dtype=np.float32)
    X, X_new, y, y_new = train_test_split(table[:, :-1] / 255, table[:, -1], random_state=0)
    coarse = MLPClassifier(max_iter=60, random_state=0).fit(X, 2 * (y % 2) + (y > 4))
    scores = []
    for seed in range(5):
        few, X_test, labels, y_test = train_test_split(
            X_new, y_new, train_size=100, stratify=y_new, random_state=seed
        )
        models = (
            transfer_network(coarse, freeze=1, max_iter=1000, random_state=seed),
            MLPClassifier(max_iter=1000, random_state=seed),
        )
        scores.append([model.fit(few, labels).score(X_test, y_test) for model in models])
    frozen, new = np.mean(scores, axis=0)
    print(f"frozen {frozen:.3f}, new {new:.3f}")
    assert frozen > new + 0.02
