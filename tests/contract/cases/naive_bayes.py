from brisklearn.naive_bayes import BernoulliNB, ComplementNB, GaussianNB, MultinomialNB
from contract.case import Case

# The suite's sparse tables hold negative values, which are no counts.
ON_COUNTS = {
    "data": Case(MultinomialNB()).arguments,
    "expected_failures": {"test_same_bits_on_any_thread_count": "Its table starts no thread."},
}

CASES = [
    Case(GaussianNB()),
    Case(MultinomialNB(), **ON_COUNTS),
    Case(ComplementNB(), **ON_COUNTS),
    Case(BernoulliNB(binarize=24.0)),
]
