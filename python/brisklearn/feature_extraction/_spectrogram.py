"""A fixed number of features from a recording of any length."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY
from typing import Annotated, Self

import numpy as np

from brisklearn._input.frames import as_frame
from brisklearn._input.numbers import as_array, as_floats
from brisklearn._numeric.design import row_blocks
from brisklearn._runtime.errors import ParameterError, listing, warn
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data, Output
from brisklearn._runtime.valid import Count, Range, check_integer, check_parameters
from brisklearn.base import BaseEstimator, TransformerMixin
from brisklearn.exceptions import DataWarning

# Added to each band's energy, in units of the recording's squared peak: silence has no logarithm.
_FLOOR = 1e-12


class SpectrogramFeatures(TransformerMixin, BaseEstimator):
    """The mean and variance over time of the log energy in each frequency band.

    Recordings may differ in length, but must share their sampling rate and units. A constant
    offset changes nothing; a change of loudness shifts all means alike. Nothing is learned.

    Parameters
    ----------
    n_bands
        The number of frequency bands, of equal width from 0 to half the sampling rate.
    frame_length
        Samples in each Hann window; at least twice ``n_bands``. The default is 32 ms at 8 kHz.
    hop_length
        Samples from one window to the next, at most ``frame_length``. None means half a window.

    Examples
    --------
    >>> import numpy as np
    >>> low, high = np.sin(0.3 * np.arange(4000)), np.sin(2.8 * np.arange(2500))
    >>> features = SpectrogramFeatures(n_bands=4).fit_transform([low, high])
    >>> features.shape, features[:, :4].argmax(axis=1).tolist()
    ((2, 8), [0, 3])
    """

    n_bands: Count = 16
    _: KW_ONLY
    frame_length: Annotated[int, Range(2, 2**20)] = 256
    hop_length: Count | None = None

    _traits = with_traits(takes_table=False, requires_fit=False)

    def fit(self, X: Data, y: Data = None) -> Self:
        """Check the parameters and the recordings."""
        self._settings()
        _check_recordings(X)
        return self

    def transform(self, X: Data) -> Output:
        """(n_recordings, 2 × n_bands): the means from the lowest band up, then the variances.

        ``X`` is a list, a series or one column of 1-D recordings, or a matrix with one per row.
        """
        n_bands, frame_length, hop_length = self._settings()
        recordings = _check_recordings(X)
        features = np.empty((len(recordings), 2, n_bands))
        silent = []
        for number, recording in enumerate(recordings):
            wave = recording.astype(np.float64)
            # An exact change of unit, so that no sum overflows.
            exponent = int(np.frexp(np.abs(wave).max())[1])
            wave = np.ldexp(wave, -exponent) - np.ldexp(wave[0], -exponent)
            peak = np.abs(wave - wave.mean()).max()
            if peak == 0:
                silent.append(number)
                peak, exponent = 1.0, 0
            energy = _band_energy((wave - wave.mean()) / peak, n_bands, frame_length, hop_length)
            levels = np.log(energy + _FLOOR)
            loudness = 2 * (math.log(peak) + exponent * math.log(2))
            features[number] = levels.mean(axis=0) + loudness, levels.var(axis=0)
        if silent:
            warn(
                DataWarning,
                f"Recording(s) {listing(silent)} of X are silent, and get an energy of {_FLOOR:g} "
                "in every band. Check how they were read.",
            )
        return features.reshape(len(recordings), -1)

    def get_feature_names_out(self, input_features: Data = None) -> Array:
        """``band0_mean``, ``band1_mean``, ..., then ``band0_variance``, ..."""
        bands = range(self._settings()[0])
        names = [f"band{band}_{measure}" for measure in ("mean", "variance") for band in bands]
        return np.array(names, dtype=object)

    def _settings(self) -> tuple[int, int, int]:
        """The parameters, checked here too since ``transform`` needs no ``fit``."""
        n_bands, frame_length, hop_length = check_parameters(self).values()
        if frame_length < 2 * n_bands:
            raise ParameterError(
                f"n_bands={n_bands} needs a frame_length of at least {2 * n_bands}, "
                f"got {frame_length}."
            )
        hop_length = check_integer("hop_length", hop_length or frame_length // 2, 1, frame_length)
        return n_bands, frame_length, hop_length


def _check_recordings(X: Data) -> list[Array]:
    if not isinstance(X, (list, tuple)):
        frame = as_frame(X)
        X = as_array(X, "X") if frame is None else frame.to_numpy()
        if X.ndim == 0:
            raise TypeError(f"X must be a list of recordings, got {X.item()!r:.60}.")
        if X.shape[1:] == (1,) and X.dtype == object:
            X = X[:, 0]
    if len(X) == 0:
        raise ValueError("X is empty; it needs at least one recording.")
    return [_check_recording(item, f"Recording {number} of X") for number, item in enumerate(X)]


def _check_recording(item: Data, name: str) -> Array:
    if isinstance(item, tuple) and len(item) == 2 and isinstance(item[1], np.ndarray):
        raise ValueError(f"{name} is a pair, like (rate, samples). Pass only the samples.")
    samples = as_array(item, name)
    if samples.dtype.kind not in "iu":
        samples = as_floats(samples, name, "Read a WAV file with scipy.io.wavfile.read(path)[1].")
    if samples.ndim == 2 and 1 in samples.shape:
        samples = samples.ravel()
    if samples.ndim > 1:
        raise ValueError(
            f"{name} has shape {samples.shape}, but must have one channel. Average the channels."
        )
    if samples.size <= 2:
        raise ValueError(
            f"{name} has only {samples.size} sample(s). X is a list of recordings, each with one "
            "channel: pass a single one as [recording]."
        )
    if not (finite := np.isfinite(samples)).all():
        raise ValueError(
            f"{name} contains NaN, a missing value or infinity (first at sample {finite.argmin()})."
            " Recordings need no padding: pass a list of arrays of their own lengths."
        )
    return samples


def _band_energy(wave: Array, n_bands: int, frame_length: int, hop_length: int) -> Array:
    """The mean square that each band holds in each frame: (n_frames, n_bands)."""
    from scipy.signal import periodogram

    if (lacking := frame_length - len(wave)) > 0:
        # In the middle, where the window lets it through.
        wave = np.pad(wave, (lacking // 2, lacking - lacking // 2))
    frames = np.lib.stride_tricks.sliding_window_view(wave, frame_length)
    # The last frame ends with the recording, so that no sample is left out.
    starts = np.append(np.arange(0, len(frames) - 1, hop_length), len(frames) - 1)
    first_bins = -(-np.arange(n_bands) * frame_length // (2 * n_bands))
    blocks = []
    for block in row_blocks(len(starts), frame_length):
        density = periodogram(frames[starts[block]], window="hann")[1]
        blocks.append(np.add.reduceat(density, first_bins, axis=1) / frame_length)
    return np.concatenate(blocks)
