from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.cbook import is_math_text

from brisklearn import plot
from brisklearn.datasets import load_penguins
from brisklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

HOSTILE = r"$\oops{$ <b>"


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


def test_each_box_stands_under_its_test():
    X = pd.DataFrame({"size": [1, 2, 3, 4, None]})
    ax = plot.tree(DecisionTreeClassifier().fit(X, list("aabbb")))
    texts = sorted(ax.texts, key=lambda text: text.get_position())
    assert [" ".join(text.get_text().split()) for text in texts] == [
        *("size <= 2.5", "a 100% of 2 rows"),
        "b 60% of 5 rows",
        *("size > 2.5 or missing", "b 100% of 3 rows"),
    ]


@pytest.mark.parametrize("figsize", [None, (5, 3)])
def test_no_two_texts_overlap(figsize):
    X, y = load_penguins(return_X_y=True, as_frame=True)
    X["island"] += "-in-the-far-south-of-the-world"
    model = DecisionTreeClassifier(random_state=0).fit(X, y)
    ax = plot.tree(model, ax=figsize and plt.subplots(figsize=figsize)[1])
    ax.figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in ax.texts]
    assert len(boxes) > 20
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    assert all(ax.figure.bbox.contains(*corner) for box in boxes for corner in box.corners())


def test_users_text_stays_text():
    model = DecisionTreeClassifier().fit(pd.DataFrame({HOSTILE: [HOSTILE, "$"]}), [HOSTILE, "$$"])
    for ax in (plot.tree(model), plot.images(np.eye(4)[:1], titles=[HOSTILE])):
        ax.figure.draw_without_rendering()
        lines = [line for text in ax.texts for line in text.get_text().splitlines()]
        assert HOSTILE in [line.replace(r"\$", "$") for line in lines]
        assert not any(map(is_math_text, lines))


def test_a_large_tree_is_cut_or_refused():
    model = DecisionTreeRegressor().fit(np.arange(256)[:, None], np.arange(256))
    texts = [text.get_text() for text in plot.tree(model, max_depth=1).texts]
    assert texts[1:3] == [f"{mean}\n128 rows\n… 128 leaves" for mean in (63.5, 191.5)]
    plt.close("all")
    with pytest.raises(ValueError, match="256 boxes wide"):
        plot.tree(model, max_depth=None)
    assert not plt.get_fignums()


def test_a_share_of_the_weight_is_not_called_a_share_of_rows():
    X, y = [[0]] * 4 + [[1]] * 4, list("aaabbbbb")
    plain, weighted = (DecisionTreeClassifier().fit(X, y, w) for w in (None, [1, 1, 1, 9] * 2))
    assert plot.tree(plain).texts[1].get_text() == "a\n75% of 4 rows"
    assert plot.tree(weighted).texts[1].get_text() == "b\n75% by weight\n4 rows"


def test_long_names_stay_whole_and_apart():
    towns = ["Llanfair Pwllgwyngyll Gogerych", "Saint-Remy-en-Bouzemont", "Ely", "King's Lynn West"]
    X = pd.DataFrame({"the town where the parcel was sent": towns})
    labels = ["delivered before the promised day"] * 2 + ["Rueckversand_an_den_Absender"] * 2
    ax = plot.tree(DecisionTreeClassifier().fit(X, labels))
    drawn = "|".join(text.get_text() for text in ax.texts)
    assert all(name in drawn for name in [*towns, *labels, *X.columns])
    ax.figure.draw_without_rendering()
    frames = [text.get_window_extent() for text in ax.texts]
    assert [frame.count_overlaps(frames) for frame in frames] == [1] * 5


def test_images_are_the_rows_in_reading_order_on_one_scale():
    X = np.arange(30.0).reshape(5, 6)
    drawn = plot.images(X, (2, 3), n_columns=3).images
    in_order = sorted(drawn, key=lambda image: (image.get_extent()[2], image.get_extent()[0]))
    np.testing.assert_array_equal([image.get_array() for image in in_order], X.reshape(5, 2, 3))
    assert {image.get_clim() for image in drawn} == {(0, 29)}
    assert plot.images(X, (2, 3), shared_scale=False).images[1].get_clim() == (6, 11)
    assert plot.images(X - 10, (2, 3)).images[0].get_clim() == (-19, 19)


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (np.zeros((2, 6)), {}, r"shape=\(height, width\)"),
        (np.zeros((401, 4)), {}, "limit is 400"),
        (np.zeros((2, 4, 4, 3)), {}, "grey"),
        (np.zeros((2, 4)), {"titles": ["one"]}, "each of the 2"),
    ],
)
def test_bad_images_are_refused(X, options, message):
    with pytest.raises(ValueError, match=message):
        plot.images(X, **options)
