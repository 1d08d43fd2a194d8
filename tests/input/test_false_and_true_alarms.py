"""Networks, boosting and label spreading point out doubtful labels, and miss no names falsely."""

import warnings

import numpy as np
import pandas as pd
import pytest

from brisklearn import clone, dask, plot
from brisklearn.cluster import KMeans
from brisklearn.decomposition import GPLVM, PCA
from brisklearn.ensemble import HistGradientBoostingClassifier
from brisklearn.exceptions import DataWarning
from brisklearn.neighbors import KNeighborsClassifier, KNeighborsClassifierCV
from brisklearn.neural_network import Autoencoder, MLPClassifier, transfer_network
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import MinMaxScaler, StandardScaler
from brisklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier

pytestmark = pytest.mark.filterwarnings("ignore::brisklearn.exceptions.ConvergenceWarning")

TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(48, 2)), columns=["a", "b"])
Y = TABLE["a"].to_numpy() > 0
CLASSIFIERS = [
    HistGradientBoostingClassifier(max_iter=2),
    MLPClassifier(4, max_iter=2),
    KNeighborsClassifierCV(),
    LabelSpreading(),
    SelfTrainingClassifier(KNeighborsClassifier()),
]


def alarms(call, phrase):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        call()
    return sum(phrase in str(warning.message) for warning in caught)


@pytest.mark.parametrize("model", CLASSIFIERS, ids=repr)
@pytest.mark.parametrize(
    ("y", "phrase"), [(np.arange(48), "use a regressor"), (["cat", "Cat ", "dog"] * 16, "in case")]
)
def test_doubtful_labels_are_pointed_out_once(model, y, phrase):
    assert alarms(lambda: clone(model).fit(TABLE, y), phrase) == 1


def test_a_stream_is_judged_by_its_classes_and_not_by_a_batch():
    def feed(classes):
        MLPClassifier(4).partial_fit(TABLE, np.resize(classes, 48), classes=classes)

    assert alarms(lambda: feed(np.arange(48)), "use a regressor") == 0
    with pytest.warns(DataWarning, match="in case"):
        feed(["cat", "Cat"])


@pytest.mark.parametrize(
    "model",
    [
        PCA(1),
        GPLVM(1, max_iter=2),
        Autoencoder(1, max_iter=2),
        make_pipeline(MinMaxScaler(), StandardScaler(), PCA(1)),
    ],
    ids=lambda model: type(model).__name__,
)
def test_the_way_back_needs_no_names(model):
    codes = clone(model).fit_transform(TABLE)
    assert alarms(lambda: clone(model).fit(TABLE).inverse_transform(codes), "feature names") == 0


@pytest.mark.parametrize(
    "model",
    [
        *CLASSIFIERS,
        KMeans(2, init=[[0, 0], [1, 1]]),
        HistGradientBoostingClassifier(max_iter=2, early_stopping=True, scoring="accuracy"),
    ],
    ids=repr,
)
def test_names_are_not_lost_inside_a_fit_or_a_plot(model):
    pyplot = pytest.importorskip("matplotlib.pyplot")

    def draw():
        plot.decision_boundary(clone(model).fit(TABLE, Y), TABLE, grid_resolution=3)

    assert alarms(draw, "feature names") == 0
    pyplot.close("all")


def test_a_transferred_network_misses_only_names_that_are_missing():
    moved = transfer_network(MLPClassifier(4, max_iter=2).fit(TABLE, Y))
    assert alarms(lambda: moved.fit(TABLE, Y).partial_fit(TABLE, Y), "feature names") == 0
    assert alarms(lambda: moved.partial_fit(TABLE.to_numpy(), Y), "feature names") == 1


@pytest.mark.parametrize(("name", "method"), [("KMeans", "predict"), ("PCA", "transform")])
def test_names_reach_the_blocks_on_dask(name, method):
    blocks = pytest.importorskip("dask.dataframe").from_pandas(TABLE, npartitions=2)
    model = getattr(dask, name)(2)
    assert alarms(lambda: getattr(model.fit(blocks), method)(blocks).compute(), "names") == 0
