"""Reports that an earlier version stored still open, and say what they said then."""

import pickle

import numpy as np
import pytest

from brisklearn import load, save
from brisklearn.dummy import DummyClassifier
from brisklearn.model_selection import evaluate
from storage.make_fixtures import FIXTURES


@pytest.mark.parametrize("suffix", [".brisk", ".pickle"])
def test_old_reports_keep_their_figures(suffix):
    path = (FIXTURES / "v1" / "reports" / "reports").with_suffix(suffix)
    reports = load(path) if suffix == ".brisk" else pickle.loads(path.read_bytes())
    evaluation, comparison = reports["evaluation"], reports["comparison"]
    assert evaluation.metrics["accuracy"].upper == pytest.approx(1.07854971)
    assert "0.775 ± 0.304" in str(evaluation)
    assert "groups='duplicates'" in str(evaluation)
    assert comparison.differences["5", "25"].p_value == pytest.approx(0.54146974)
    assert "pairs" not in str(comparison)
    assert str(reports["interval"]) == "0.88 (95% interval 0.73 to 0.95)"
    assert reports["bias_variance"].loss == 0.22


def test_a_report_keeps_its_lopsided_bars_and_its_wording(tmp_path):
    y = [0, 0, 0, 1] * 5
    report = evaluate(DummyClassifier(), np.eye(20), y, sample_weight=[2] * 20, scoring="accuracy")
    save(report, tmp_path / "report.brisk")
    for copy in (load(tmp_path / "report.brisk"), pickle.loads(pickle.dumps(report))):
        assert str(copy) == str(report)
        assert copy.metrics["accuracy"].upper == report.metrics["accuracy"].upper < 0.9
