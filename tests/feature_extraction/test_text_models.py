"""Text on its way through pipelines, column transformers and model selection."""

import csv
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn import model_selection as their_selection
from sklearn.feature_extraction import text as their_text
from sklearn.pipeline import make_pipeline as their_pipeline
from sklearn.svm import LinearSVC as TheirLinearSVC

import brisklearn
from brisklearn.compose import ColumnTransformer
from brisklearn.export import to_sklearn
from brisklearn.feature_extraction.text import (
    CountVectorizer,
    HashingVectorizer,
    TfidfTransformer,
    TfidfVectorizer,
)
from brisklearn.linear_model import LogisticRegression
from brisklearn.model_selection import (
    GridSearchCV,
    cross_val_predict,
    cross_val_score,
    evaluate,
    train_test_split,
)
from brisklearn.naive_bayes import MultinomialNB
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import StandardScaler
from brisklearn.svm import LinearSVC
from brisklearn.tree import DecisionTreeClassifier
from facilities import pl
from reference_data import reference_file

_RNG = np.random.default_rng(0)
_WORDS = {"spam": ["win", "prize", "free", "now"], "ham": ["lunch", "home", "see", "now"]}
LABELS = ["spam", "ham"] * 30
TEXTS = [" ".join([*_RNG.choice(_WORDS[y], 4), f"n{i}"]) for i, y in enumerate(LABELS)]
COLUMNS = {"message": TEXTS, "hour": _RNG.uniform(0, 24, len(TEXTS)).tolist()}
any_column = pytest.mark.parametrize(
    "column", [list, np.array, pd.Series, pl.Series, pa.array], ids=lambda each: each.__module__
)
any_table = pytest.mark.parametrize(
    "table", [pd.DataFrame, pl.DataFrame, pa.table], ids=lambda each: each.__module__
)


def classifier(*steps):
    return make_pipeline(*(steps or [TfidfVectorizer()]), LogisticRegression())


@any_column
def test_model_selection_takes_a_column_of_texts(column):
    texts = column(TEXTS)
    assert cross_val_score(classifier(), texts, LABELS, cv=3).tolist() == [1, 1, 1]
    assert cross_val_predict(classifier(), texts, LABELS, cv=3).tolist() == LABELS
    train, test, y_train, y_test = train_test_split(texts, LABELS, random_state=0)
    assert classifier().fit(train, y_train).score(test, y_test) == 1
    assert "1.0" in str(evaluate(classifier(), texts, LABELS, cv=3))


def test_a_search_over_the_vectorizer_scores_as_scikit_learns():
    grid = {"tfidfvectorizer__ngram_range": [(1, 1), (1, 2)], "logisticregression__C": [1, 9]}
    options = {"cv": 3, "scoring": "neg_log_loss"}
    search = GridSearchCV(classifier(), grid, **options).fit(pd.Series(TEXTS), LABELS)
    peer = their_pipeline(their_text.TfidfVectorizer(), LogisticRegression())
    expected = their_selection.GridSearchCV(peer, grid, **options).fit(TEXTS, LABELS)
    scores = [each.cv_results_["mean_test_score"] for each in (search, expected)]
    np.testing.assert_allclose(*scores, rtol=1e-6)
    assert search.predict(["free prize"]).tolist() == ["spam"]
    assert to_sklearn(search).predict(["free prize"]).tolist() == ["spam"]


@any_table
def test_a_text_column_beside_numbers(table, tmp_path):
    parts = [("words", TfidfVectorizer(), "message"), ("numbers", StandardScaler(), ["hour"])]
    model = classifier(ColumnTransformer(parts)).fit(table(COLUMNS), LABELS)
    words = TfidfVectorizer().fit_transform(TEXTS)
    assert (model[0].transform(table(COLUMNS))[:, :-1] != words).nnz == 0
    assert model[0].get_feature_names_out()[[0, -1]].tolist() == ["words__free", "numbers__hour"]
    assert cross_val_score(model, table(COLUMNS), LABELS, cv=3).min() > 0.9
    brisklearn.save(model, tmp_path / "model.brisk")
    record = {"hour": 3.0, "message": "win a free prize"}
    assert brisklearn.load(tmp_path / "model.brisk").predict(record).tolist() == ["spam"]
    assert to_sklearn(model).predict(pd.DataFrame([record])).tolist() == ["spam"]


@any_table
def test_a_column_in_a_list_is_explained(table):
    with pytest.raises(ValueError, match="not in a list"):
        ColumnTransformer([("words", CountVectorizer(), ["message"])]).fit(table(COLUMNS))


@pytest.mark.parametrize(
    "first", [CountVectorizer(), HashingVectorizer(n_features=512, alternate_sign=False)], ids=repr
)
def test_counts_and_then_weights(first):
    model = classifier(first, TfidfTransformer()).fit(iter(TEXTS), LABELS)
    assert model.predict(iter(TEXTS)).tolist() == LABELS
    np.testing.assert_allclose(to_sklearn(model).predict_proba(TEXTS), model.predict_proba(TEXTS))
    with pytest.raises(ValueError, match="string object received"):
        model.predict("free prize")


@pytest.mark.parametrize("model", [LogisticRegression(), DecisionTreeClassifier()], ids=repr)
@pytest.mark.parametrize("column", [list, np.array, pd.Series], ids=lambda each: each.__module__)
def test_texts_without_a_vectorizer_are_explained(model, column):
    with pytest.raises(ValueError, match=r"list of texts.*TfidfVectorizer"):
        model.fit(column(TEXTS), LABELS)


def test_one_long_document_does_not_widen_every_row():
    rows = [[text, 1] for text in ["spam " * 100_000, *TEXTS]]
    tracemalloc.start()
    try:
        ColumnTransformer([("words", CountVectorizer(), 0)]).fit(rows)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


@pytest.mark.reference
def test_sms_spam():
    path = reference_file("sms-spam.tsv.gz")
    table = pd.read_csv(path, sep="\t", names=["label", "text"], quoting=csv.QUOTE_NONE)
    for model in (
        make_pipeline(CountVectorizer(), MultinomialNB()),
        make_pipeline(TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5)), LinearSVC()),
    ):
        assert cross_val_score(model, table["text"], table["label"]).mean() >= 0.98


@pytest.mark.reference
@pytest.mark.parametrize(("analyzer", "lengths"), [("word", (1, 2)), ("char_wb", (2, 5))])
def test_banking77(analyzer, lengths):
    train, test = (pd.read_csv(reference_file(f"banking77-{s}.csv.gz")) for s in ("train", "test"))
    settings = {"analyzer": analyzer, "ngram_range": lengths, "sublinear_tf": True}
    mine = make_pipeline(TfidfVectorizer(**settings), LinearSVC(random_state=0))
    peer = their_pipeline(their_text.TfidfVectorizer(**settings), TheirLinearSVC(random_state=0))
    found, expected = (
        model.fit(train["text"], train["category"]).score(test["text"], test["category"])
        for model in (mine, peer)
    )
    print(f"{analyzer}: {found:.4f}; scikit-learn: {expected:.4f}")
    assert mine[0].vocabulary_ == peer[0].vocabulary_
    assert found == pytest.approx(expected, abs=0.005)
