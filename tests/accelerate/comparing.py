"""What the adapters' tests share. scikit-learn without the accelerator is their oracle."""

from contextlib import contextmanager

import brisklearn
from brisklearn._accelerate.dispatch import FAULT


@contextmanager
def natively(*names, force=True):
    """A block in which each of ``names``, such as "KMeans.fit", runs natively and only so."""
    with brisklearn.accelerate(force_native=force) as acceleration:
        yield
    report = acceleration.report()
    assert set(names) <= {calls.name for calls in report.native}, report
    assert not [c for c in report.fallbacks if c.name in names or c.reason == FAULT], report


@contextmanager
def falling_back(name, reason, force=True):
    """A block in which ``name`` falls back, for a reason with these words in it."""
    with brisklearn.accelerate(force_native=force) as acceleration:
        yield
    report = acceleration.report()
    assert any(c.name == name and reason in c.reason for c in report.fallbacks), report
    assert FAULT not in {calls.reason for calls in report.fallbacks}, report
