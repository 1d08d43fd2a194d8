from brisklearn.naive_bayes import BernoulliNB, ComplementNB, GaussianNB, MultinomialNB
from contract.case import Case

CASES = [
    Case(GaussianNB()),
    Case(MultinomialNB()),
    Case(ComplementNB()),
    Case(BernoulliNB(binarize=24.0)),
]
