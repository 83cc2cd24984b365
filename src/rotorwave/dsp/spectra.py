"""Welch PSD and pooled spectrogram, on one blocked, threaded, float32 kernel."""

import operator
from functools import lru_cache
from itertools import pairwise

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from rotorwave.core.errors import InputError
from rotorwave.core.parallel import ordered_map
from rotorwave.dsp.types import Doubles, Floats, Indices

# Frames are windowed, transformed and squared this many samples at a time, which stay in cache.
_BLOCK_SAMPLES = 1 << 17
# Blocks to a thread's job. It is fixed, so that results do not depend on the number of cores.
_JOB_BLOCKS = 8
# The compiled kernel takes a while to load, and works on up to 16 frames of a column at once.
_MIN_LANE_SAMPLES, _MIN_LANE_FRAMES, _MAX_LANE_FFT = 1 << 20, 16, 4096


def welch_psd(
    samples: ArrayLike, n_fft: int = 1024, *, hop: int | None = None, sample_rate_hz: float = 1.0
) -> Floats:
    """Power spectral density by Welch's method: Hann window, two-sided, no detrending.

    Parameters
    ----------
    samples : shape (..., n)
    n_fft : samples per frame
    hop : samples from one frame to the next; half a frame by default
    sample_rate_hz : sets the unit of the density, power per hertz

    Returns
    -------
    float32, shape (..., n_fft), lowest frequency first (see `bin_frequencies_hz`)

    Examples
    --------
    >>> tone = np.exp(2j * np.pi * 0.25 * np.arange(4096))
    >>> int(welch_psd(tone, 8).argmax())
    6
    """
    return spectrogram(samples, n_fft, hop=hop, columns=1, sample_rate_hz=sample_rate_hz)[..., 0]


def spectrogram(
    samples: ArrayLike,
    n_fft: int = 1024,
    *,
    hop: int | None = None,
    columns: int | None = None,
    bins: int | None = None,
    sample_rate_hz: float = 1.0,
) -> Floats:
    """Power spectral density over time, mean-pooled in linear power.

    Parameters
    ----------
    samples, n_fft, hop, sample_rate_hz : as for `welch_psd`
    columns : time steps to pool the frames into, evenly to within a frame; one each by default
    bins : frequency steps to pool into, a divisor of ``n_fft``

    Returns
    -------
    float32, shape (..., bins, columns), lowest frequency first
    """
    signal, n_fft = np.ascontiguousarray(samples, dtype=np.complex64), operator.index(n_fft)
    hop = n_fft - n_fft // 2 if hop is None else hop
    frame_count = count_frames(signal.shape[-1], n_fft, hop)
    columns = frame_count if columns is None else columns
    bins = n_fft if bins is None else bins
    if not 1 <= columns <= frame_count:
        raise InputError(f"columns is {columns}. It must be from 1 to the {frame_count} frames.")
    if bins < 1 or n_fft % bins:
        raise InputError(f"bins is {bins}. It must divide n_fft, {n_fft}.")

    rows = signal.reshape(-1, signal.shape[-1]).view(np.float32)
    edges = np.arange(columns + 1) * frame_count // columns
    power = _pooled_power(rows, n_fft, hop, edges)

    window_energy = np.square(_interleaved_hann(n_fft)[::2], dtype=np.float64).sum()
    power *= (1 / (np.diff(edges) * window_energy * sample_rate_hz)).astype(np.float32)[:, None]
    power = np.fft.fftshift(power, axes=-1)
    if bins != n_fft:
        power = power.reshape(len(rows), columns, bins, n_fft // bins).mean(axis=-1)
    return power.reshape(*signal.shape[:-1], columns, bins).swapaxes(-1, -2)


def bin_frequencies_hz(n_fft: int, *, sample_rate_hz: float) -> Doubles:
    """Each bin's offset from the centre frequency, in the order that the spectra use."""
    return (np.arange(n_fft, dtype=np.float64) - n_fft // 2) * (sample_rate_hz / n_fft)


def count_frames(sample_count: int, n_fft: int, hop: int) -> int:
    if n_fft < 2 or hop < 1:
        raise InputError(f"n_fft is {n_fft} and hop {hop}. They must be at least 2 and 1.")
    if sample_count < n_fft:
        raise InputError(
            f"{sample_count} samples are fewer than n_fft, {n_fft}. Give more, or lower n_fft."
        )
    return (sample_count - n_fft) // hop + 1


@lru_cache(maxsize=16)
def _interleaved_hann(n_fft: int) -> Floats:
    """Each weight twice, for I and Q: a real product is half the work of a complex one."""
    return np.repeat(np.hanning(n_fft + 1)[:-1], 2).astype(np.float32)


def _pooled_power(signals: Floats, n_fft: int, hop: int, edges: Indices) -> Floats:
    """Sum |FFT|² over the frames between each pair of edges: (rows, columns, n_fft)."""
    frames = sliding_window_view(signals, 2 * n_fft, axis=-1)[:, :: 2 * hop]
    row_count, frame_count, width = frames.shape
    in_lanes = (
        n_fft.bit_count() == 1
        and 16 <= n_fft <= _MAX_LANE_FFT
        and frame_count * n_fft >= _MIN_LANE_SAMPLES
        and frame_count >= _MIN_LANE_FRAMES * (len(edges) - 1)
    )
    block_frames = max(1, 2 * _BLOCK_SAMPLES // width)
    job_frames = block_frames * _JOB_BLOCKS
    job_rows = max(1, job_frames // frame_count)
    jobs = [
        (slice(row, row + job_rows), start, stop)
        for row in range(0, row_count, job_rows)
        for start, stop in pairwise([*range(0, frame_count, job_frames), frame_count])
    ]

    def run(job: tuple[slice, int, int]) -> tuple[slice, int, Floats]:
        rows, start, stop = job
        first, last = edges.searchsorted(start, "right") - 1, edges.searchsorted(stop)
        job_edges = edges[first : last + 1].clip(start, stop) - start
        if in_lanes:
            sums = [_sum_in_lanes(x, n_fft, hop, job_edges + start) for x in signals[rows]]
            return rows, int(first), np.stack(sums)
        return rows, int(first), _sum_blocks(frames[rows, start:stop], job_edges, block_frames)

    power = np.zeros((row_count, len(edges) - 1, width // 2), np.float32)
    for rows, first, part in ordered_map(run, jobs):
        power[rows, first : first + part.shape[1]] += part
    return power


def _sum_in_lanes(signal: Floats, n_fft: int, hop: int, edges: Indices) -> Floats:
    from rotorwave.dsp import lane_fft

    window = _interleaved_hann(n_fft)[::2].astype(np.complex64)
    return lane_fft.power_between(signal.reshape(-1, 2), window, hop=hop, edges=edges)


def _sum_blocks(frames: Floats, edges: Indices, block_frames: int) -> Floats:
    row_count, frame_count, width = frames.shape
    window = _interleaved_hann(width // 2)
    # Short rows share a block, so that many small segments cost no more than one long one.
    block_rows = min(row_count, max(1, block_frames // frame_count))
    scratch = np.empty(block_rows * min(block_frames, frame_count) * width, np.float32)
    squares = np.zeros((row_count, len(edges) - 1, width), np.float32)
    column_of_frame = np.repeat(np.arange(len(edges) - 1), np.diff(edges))
    for row in range(0, row_count, block_rows):
        sums = squares[row : row + block_rows]
        for start in range(0, frame_count, block_frames):
            block = frames[row : row + block_rows, start : start + block_frames]
            windowed = np.multiply(block, window, out=scratch[: block.size].reshape(block.shape))
            spectra = scipy.fft.fft(windowed.view(np.complex64), overwrite_x=True).view(np.float32)
            columns = column_of_frame[start : start + block_frames]
            first, last = int(columns[0]), int(columns[-1])
            if last - first + 1 == len(columns):
                sums[:, first : last + 1] += np.square(spectra, out=spectra)
                continue
            for column in range(first, last + 1):
                part = spectra[:, max(edges[column] - start, 0) : edges[column + 1] - start]
                sums[:, column] += np.einsum("rfk,rfk->rk", part, part)
    return squares[..., ::2] + squares[..., 1::2]
