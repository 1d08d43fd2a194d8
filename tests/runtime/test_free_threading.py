"""What differs on free-threaded Python: threads run at once, and inherit or own more state."""

import contextvars
import pickle
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest

from brisklearn._runtime.prepared import Preparations, prepared, sharing_work
from brisklearn._runtime.relay import Caller
from brisklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer
from brisklearn.preprocessing import OrdinalEncoder
from runtime.threads import all_at_once


@contextmanager
def meanwhile(change):
    is_done = threading.Event()

    def repeat():
        while not is_done.is_set():
            change()

    with ThreadPoolExecutor(1) as pool:
        changing = pool.submit(repeat)
        try:
            yield
        finally:
            is_done.set()
        changing.result()


def test_cells_may_be_replaced_while_they_are_read():
    def column():
        return [f"word {i}" for i in range(8)]

    table = {"words": column()}
    encoder = OrdinalEncoder().fit(table)
    with meanwhile(lambda: table["words"].__setitem__(slice(None), column())):
        for _ in range(200):
            assert encoder.transform(table).ravel().tolist() == list(range(8))


@pytest.mark.parametrize("kind", [HashingVectorizer, TfidfVectorizer])
def test_threads_may_meet_the_same_unknown_letters(kind):
    first = 0x4E00 if kind is HashingVectorizer else 0x6000
    texts = [f"seen {chr(code) * 2}" for code in range(first, first + 2048, 128)]
    vectorizer = kind().fit(["seen before"])
    for found in all_at_once(lambda: vectorizer.transform(texts), n_threads=4):
        np.testing.assert_array_equal(found.data, vectorizer.transform(texts).data)
        assert found.nnz == len(texts) * (2 if kind is HashingVectorizer else 1)


def test_a_thread_that_inherits_the_context_shares_no_work():
    X = object()
    with sharing_work(Preparations(X)), ThreadPoolExecutor(1) as pool:
        work = prepared(X, "key", object)
        assert prepared(X, "key", object) is work
        inheriting = contextvars.copy_context().run
        assert pool.submit(inheriting, prepared, X, "key", object).result() is not work


def remote_caller():
    """As a worker in another process would get it."""
    with warnings.catch_warnings(action="always"):
        warnings.filterwarnings("ignore", "dropped")
        warnings.filterwarnings("error", "raised")
        caller = pickle.loads(pickle.dumps(Caller()))
    caller._process = None
    return caller


def test_tasks_that_overlap_each_relay_their_warnings():
    caller, usual, together = remote_caller(), warnings.showwarning, threading.Barrier(3)

    def task():
        with caller.relaying() as caught:
            number = together.wait()
            warnings.warn("dropped", stacklevel=1)
            warnings.warn(f"kept {number}", stacklevel=1)
            with pytest.raises(UserWarning, match="raised"):
                warnings.warn("raised", stacklevel=1)
        return number, list(map(str, caught))

    with warnings.catch_warnings(action="ignore"):
        found = all_at_once(task, n_threads=3)
    assert sorted(found) == [(number, [f"kept {number}"]) for number in range(3)]
    assert warnings.showwarning is usual


def test_a_task_may_record_its_own_warnings():
    with remote_caller().relaying() as caught:
        with warnings.catch_warnings(record=True, action="always") as recorded:
            warnings.warn("its own", stacklevel=1)
        warnings.warn("the caller's", stacklevel=1)
    assert [str(each.message) for each in recorded] == ["its own"]
    assert list(map(str, caught)) == ["the caller's"]
