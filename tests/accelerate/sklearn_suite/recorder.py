"""A pytest plug-in that forces the native path, and notes what each test ran and how it ended."""

import json
import os

import pytest

import brisklearn
from brisklearn._accelerate.dispatch import FAULT

brisklearn.accelerate(force_native=True)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    with brisklearn.accelerate() as item.acceleration:
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if call.when == "call" or report.failed:
        calls = item.acceleration.report()
        faults = [each.name for each in calls.fallbacks if each.reason == FAULT]
        if faults and not report.failed:
            report.outcome, report.longrepr = "failed", f"{FAULT}, in {faults}"
        record = {
            "function": f"{item.module.__name__}.{item.originalname}",
            "native": sorted({each.name for each in calls.native}),
            "fell_back": bool(calls.fallbacks),
            "outcome": report.outcome,
        }
        # A file for each process, since appending is not atomic on Windows.
        path = os.path.join(os.environ["SKLEARN_SUITE_RECORDS"], str(os.getpid()))
        with open(path, "a", encoding="utf-8") as records:
            records.write(json.dumps(record) + "\n")
    return report
