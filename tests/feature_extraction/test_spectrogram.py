import numpy as np
import pandas as pd
import pytest
from scipy.io import wavfile

from brisklearn.exceptions import DataWarning
from brisklearn.feature_extraction import SpectrogramFeatures
from brisklearn.linear_model import LogisticRegression
from brisklearn.model_selection import cross_val_score
from brisklearn.neighbors import KNeighborsClassifier
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import StandardScaler
from facilities import pl
from reference_data import reference_file

rng = np.random.default_rng(0)
RECORDINGS = [rng.integers(-32768, 32768, length, np.int16) for length in (90, 256, 1000, 3333)]
features = SpectrogramFeatures().transform


@pytest.mark.parametrize(("n_bands", "length", "hop"), [(16, 256, 128), (5, 51, 20), (4, 8, 8)])
def test_against_a_direct_fourier_sum(n_bands, length, hop):
    wave = RECORDINGS[2].astype(float)
    ticks = np.arange(length)
    window = np.sin(np.pi * ticks / length) ** 2
    band = np.minimum(2 * n_bands * np.minimum(ticks, length - ticks) // length, n_bands - 1)
    levels = []
    for start in sorted({*range(0, 1001 - length, hop), 1000 - length}):
        frame = wave[start : start + length]
        waves = np.exp(-2j * np.pi * np.outer(ticks, ticks) / length)
        power = np.abs(waves @ (window * (frame - frame.mean()))) ** 2
        levels.append(np.log(np.bincount(band, power) / (length * (window**2).sum())))
    actual = SpectrogramFeatures(n_bands, frame_length=length, hop_length=hop).transform([wave])
    np.testing.assert_allclose(actual[0], np.r_[np.mean(levels, 0), np.var(levels, 0)], rtol=1e-6)


def test_a_long_tone_has_its_mean_square_in_its_own_band():
    means, variances = features([3 * np.sin(np.pi * 5.5 / 16 * np.arange(300_000))]).reshape(2, 16)
    assert np.exp(means[5]) == pytest.approx(4.5)
    assert np.exp(np.delete(means, 5)).max() < 1e-9
    assert variances[5] < 1e-12


@pytest.mark.parametrize(("offset", "unit"), [(1.7e9, 1), (0, 1e-9), (0, 2.0**600)])
def test_an_offset_changes_nothing_and_a_unit_only_shifts_the_means(offset, unit):
    waves = [np.r_[recording, np.zeros(600)] for recording in RECORDINGS]
    expected = features(waves) + np.repeat([2 * np.log(unit), 0], 16)
    np.testing.assert_allclose(features([w * unit + offset for w in waves]), expected, atol=1e-6)


def test_every_container_gives_the_same_result():
    lists = [recording.tolist() for recording in RECORDINGS]
    forms = [lists, pd.Series(RECORDINGS), pd.DataFrame({"sound": RECORDINGS}), pl.Series(lists)]
    forms += [pl.DataFrame({"sound": lists}), [r.astype(np.float32)[:, None] for r in RECORDINGS]]
    for form in forms:
        np.testing.assert_array_equal(features(form), features(RECORDINGS))
    matrix = RECORDINGS[2].reshape(2, 500)
    for form in (matrix, pd.DataFrame(matrix), pl.DataFrame(matrix, orient="row")):
        np.testing.assert_array_equal(features(form), features(list(matrix)))
    table = SpectrogramFeatures(1).set_output(transform="pandas").fit_transform(RECORDINGS)
    assert table.columns.tolist() == ["band0_mean", "band0_variance"]


def test_silence_is_finite_and_warned_of():
    with pytest.warns(DataWarning, match=r"Recording\(s\) 1 "):
        assert np.isfinite(features([RECORDINGS[0], np.full(500, 14.62)])).all()


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (RECORDINGS[2], r"\[recording\]"),
        (np.ones((500, 2)), "one channel"),
        ([np.ones((500, 2))], "Average the channels"),
        ([RECORDINGS[0], []], "Recording 1 of X has only 0"),
        ([[1, 2, np.nan]], "NaN.*sample 2"),
        (["one.wav"], "wavfile.read"),
        ([(8000, RECORDINGS[0])], "only the samples"),
        ([], "empty"),
    ],
)
def test_bad_recordings_are_named(X, message):
    for call in (SpectrogramFeatures().fit, features):
        with pytest.raises(ValueError, match=message):
            call(X)


def test_bands_must_fit_in_a_frame():
    with pytest.raises(ValueError, match="frame_length of at least 400"):
        SpectrogramFeatures(200).fit(RECORDINGS)


def test_unequal_lengths_pass_through_a_cross_validated_pipeline():
    labels = np.arange(12) % 2
    sounds = [
        np.sin((0.5 + label) * np.arange(500 + 90 * n)) + rng.normal(0, 0.3, 500 + 90 * n)
        for n, label in enumerate(labels)
    ]
    model = make_pipeline(SpectrogramFeatures(), KNeighborsClassifier(1))
    assert cross_val_score(model, sounds, labels, cv=3).min() == 1


@pytest.mark.reference
def test_spoken_zero_against_one():
    paths = sorted(reference_file("spoken-digits").glob("*.wav"))
    sounds = pd.Series([wavfile.read(path)[1] for path in paths])
    digits = np.array([path.name[0] for path in paths])
    test = np.array([int(path.stem.rpartition("_")[2]) < 5 for path in paths])
    model = make_pipeline(SpectrogramFeatures(16), StandardScaler(), LogisticRegression())
    assert model.fit(sounds[~test], digits[~test]).score(sounds[test], digits[test]) >= 0.98
