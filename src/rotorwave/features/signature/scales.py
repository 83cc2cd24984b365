"""Summaries of a series on logarithmic scales: its spectrum, its repeats and its run lengths."""

from functools import lru_cache, reduce
from typing import Any

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from rotorwave.dsp.types import Floats, Indices, Mask

TINY = np.float32(1e-20)
RUN_BINS = 32
RUN_QUANTILES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])


def pooled(values: Floats, size: int) -> Floats:
    """Means of each ``size`` rows. Rows that are left over are dropped."""
    whole = values[: len(values) // size * size].reshape(-1, size, *values.shape[1:])
    return np.einsum("ij...->i...", whole) / np.float32(size)


@lru_cache(maxsize=64)
def log_edges(first: int, stop: int, count: int) -> Indices:
    """Starts of ``count`` bands, of one index each at first and then growing in proportion.

    With fewer indices than bands, the last one repeats.
    """
    edges = [first]
    for remaining in range(count, 1, -1):
        edges.append(max(edges[-1] + 1, round(edges[-1] * (stop / edges[-1]) ** (1 / remaining))))
    return np.minimum(edges, stop - 1)


def band_peaks(values: Floats, count: int, first: int = 1) -> Floats:
    return np.maximum.reduceat(values, log_edges(first, values.shape[-1], count), axis=-1)


def band_means(values: Floats, count: int) -> Floats:
    edges = log_edges(1, values.shape[-1], count)
    widths = np.maximum(np.diff(edges, append=values.shape[-1]), 1)
    return (np.add.reduceat(values, edges, axis=-1) / widths).astype(np.float32)


def power_spectrum(series: Floats, length: int) -> Floats:
    """Along the last axis, less the mean, padded to ``length``. Noise gives its variance."""
    spectrum = scipy.fft.rfft(series - series.mean(axis=-1, keepdims=True), length)
    return (np.square(spectrum.real) + np.square(spectrum.imag)) / np.float32(series.shape[-1])


def runs(on: Mask) -> tuple[Indices, Indices]:
    """Where each stretch of True starts, and where it stops."""
    changes = np.flatnonzero(np.diff(on, prepend=False, append=False))
    return changes[::2], changes[1::2]


def run_lengths(on: Mask, longest: int) -> tuple[Floats, Floats]:
    """For pulses, gaps and spacings in turn: a histogram, and the logarithms of some quantiles."""
    starts, stops = runs(on)
    histograms = np.zeros((3, RUN_BINS), np.float32)
    quantiles = np.zeros((3, len(RUN_QUANTILES)), np.float32)
    for row, lengths in enumerate((stops - starts, starts[1:] - stops[:-1], np.diff(starts))):
        if not len(lengths):
            continue
        logs = np.sort(np.log(lengths.clip(1, longest)))
        quantiles[row] = logs[(RUN_QUANTILES * len(logs)).astype(np.intp)]
        # Each length is shared between its two nearest bins, so that a small change stays small.
        share, below = np.modf(logs * ((RUN_BINS - 1) / np.log(longest + 1)))
        histograms[row] = np.bincount(below.astype(np.intp), 1 - share, RUN_BINS)
        histograms[row] += np.bincount(below.astype(np.intp) + 1, share, RUN_BINS)
    return histograms, quantiles


def neighbourhood(values: NDArray[Any], rows: int, columns: int) -> NDArray[Any]:
    """Each cell added to those so many steps around it. For a mask, that is a dilation.

    Columns are frequencies, and wrap around.
    """
    padded = np.concatenate([values[:1]] * rows + [values] + [values[-1:]] * rows)
    tall = reduce(np.add, (padded[row : row + len(values)] for row in range(2 * rows + 1)))
    padded = np.hstack([tall[:, -columns:], tall, tall[:, :columns]])
    return reduce(np.add, (padded[:, i : i + tall.shape[1]] for i in range(2 * columns + 1)))


def centered_log(values: Floats) -> Floats:
    logs = np.log(np.maximum(values, 1e-5 * values.max() + TINY))
    return logs - logs.mean()
