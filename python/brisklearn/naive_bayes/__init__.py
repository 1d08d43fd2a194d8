"""Naive Bayes classifiers."""

from brisklearn._runtime.stored import publish
from brisklearn.naive_bayes._discrete import BernoulliNB, ComplementNB, MultinomialNB
from brisklearn.naive_bayes._gaussian import GaussianNB

__all__ = ["BernoulliNB", "ComplementNB", "GaussianNB", "MultinomialNB"]

publish(__name__)
