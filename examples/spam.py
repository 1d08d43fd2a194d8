"""From raw messages to a scored spam filter, and the words that tell it the most.

    python examples/spam.py                      # 50 messages that a language model made up
    python examples/spam.py SMSSpamCollection    # 5,574 real ones, plain or gzipped

The real ones are UCI's SMS Spam Collection (Almeida, Gómez Hidalgo and Yamakami 2011). Any file
will do that has a label, "spam" or "ham", a tab and a message on each line.
"""

import gzip
import sys
from pathlib import Path

from brisklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from brisklearn.model_selection import compare, evaluate
from brisklearn.naive_bayes import MultinomialNB
from brisklearn.pipeline import make_pipeline
from brisklearn.svm import LinearSVC

path = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).with_name("messages.tsv")
with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
    labels, messages = zip(*(line.rstrip("\n").split("\t", 1) for line in file), strict=True)

models = {
    "words, naive Bayes": make_pipeline(CountVectorizer(), MultinomialNB()),
    "words, linear SVM": make_pipeline(TfidfVectorizer(ngram_range=(1, 2)), LinearSVC()),
    "characters, linear SVM": make_pipeline(
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5)), LinearSVC()
    ),
}
# Spam is sent many times over. Its copies stay in one fold, or they would flatter the score.
print(compare(models, messages, labels, groups="duplicates"), end="\n\n")
model = models["words, linear SVM"]
print(evaluate(model, messages, labels, groups="duplicates"), end="\n\n")

model.fit(messages, labels)
terms = model[0].get_feature_names_out()[model[-1].coef_[0].argsort()]
print("Most telling of spam:", ", ".join(terms[:-13:-1]))
print("Most telling of ham: ", ", ".join(terms[:12]), end="\n\n")
for message in ("Txt WIN now to claim your free prize", "Sorry, I'll be home late tonight"):
    print(f"{model.predict([message])[0]:<5}{message}")
