"""Analogue FM video, by its line rate.

Each sync pulse pulls the carrier to the same frequency, so the power in every narrow part of the
signal repeats at the line rate. Looking for that needs no demodulator, and so has no FM threshold;
nor does it need the carrier's frequency or a view of the noise.
"""

import math
from typing import NamedTuple

import numpy as np
import scipy

from rotorwave.core.jit import compiled
from rotorwave.detection.bursts.grid import Batch, frame_power
from rotorwave.dsp.gamma import log_chance_above
from rotorwave.dsp.types import Doubles, Floats, Samples

SEARCHED_S = 30e-3
MIN_SAMPLE_RATE_HZ = 2e6
SHORTEST_S = 4e-3
_MIN_HALVED_S = 24e-3
# Frames of about 2 µs resolve the 4.7 µs sync pulse.
_BIN_HZ = 480e3
_HARMONICS = np.arange(1, 8)
# Of the whole pattern. A plain picture puts much into the first.
_MOST_SHARES = np.where(_HARMONICS == 1, 0.85, 0.6)
_CHUNK_LINES = 4
# Rates this close, such as PAL's and NTSC's, share their sums over a chunk, for a loss of 0.2 dB.
_SHARED_SPAN = 0.008
# Cameras run on crystals. This also takes in monochrome's 15,750 Hz.
_LINE_RATE_TOLERANCE = 0.0012
# Runs of bins to sum: the sync tip alone, and most of the picture.
_RUNS = (2, 8)
# A chance of exp(-30) for each of some 10⁵ runs and rates a second: once in three years.
MIN_SCORE = 30.0
# Every part of the stretch must show the pattern, with this share of the mean strength.
_PARTS, _MIN_PART_SHARE = 5, 0.25
_WIDEST_GAP_HZ = 3e6
# The line rate must score this many times as much as any rate this many steps away, beyond what
# noise does. Summing over a chunk has already halved those furthest away.
_ABOVE_COMB, _MAIN_LOBE_STEPS, _BEST_IN_NOISE = 6.0, 5, 7.0


class Video(NamedTuple):
    """Edges are offsets from the centre frequency."""

    low_hz: float
    high_hz: float
    line_rate_hz: float
    nominal_line_rate_hz: float
    score: float


class _Chunks(NamedTuple):
    """``harmonics`` has shape (harmonics, chunks, bins), and unit energy along the chunks."""

    harmonics: Samples
    levels: Floats
    times_s: Doubles


def find_video(batch: Batch, sample_rate_hz: float, line_rates_hz: list[float]) -> list[Video]:
    """Every video signal in the start of ``batch``, at the best of the given line rates."""
    n_fft = max(8, 2 ** round(math.log2(sample_rate_hz / _BIN_HZ)))
    power = frame_power(batch, n_fft, count=round(SEARCHED_S * sample_rate_hz))
    bin_hz = sample_rate_hz / n_fft
    found, left_hz = [], sorted(line_rates_hz)
    while left_hz:
        near_hz = [hz for hz in left_hz if hz < left_hz[0] * (1 + _SHARED_SPAN)]
        left_hz, middle_hz = left_hz[len(near_hz) :], (near_hz[0] + near_hz[-1]) / 2
        chunks = _harmonics_by_chunk(power, bin_hz, middle_hz)
        for line_rate_hz in near_hz:
            videos, rejected = _at_line_rate(chunks, bin_hz, line_rate_hz)
            found += videos
            # Lost samples or a switch of camera break the rhythm, but in one half only.
            if rejected and not videos and len(power) > _MIN_HALVED_S * bin_hz:
                for half in np.array_split(power, 2):
                    chunks_of_half = _harmonics_by_chunk(half, bin_hz, line_rate_hz)
                    found += _at_line_rate(chunks_of_half, bin_hz, line_rate_hz)[0]
    kept: list[Video] = []
    for video in sorted(found, key=lambda video: -video.score):
        if all(video.low_hz >= k.high_hz or video.high_hz <= k.low_hz for k in kept):
            kept.append(video)
    return kept


def _at_line_rate(chunks: _Chunks, bin_hz: float, line_rate_hz: float) -> tuple[list[Video], bool]:
    """The videos, and whether a line was turned down. There are ``bin_hz`` frames a second."""
    harmonics, levels, times_s = chunks
    step_hz = 0.4 / (_HARMONICS[-1] * times_s[-1])
    reach = math.ceil(_LINE_RATE_TOLERANCE * line_rate_hz / step_hz)
    errors_hz = step_hz * np.arange(-reach, reach + 1)
    turns = _HARMONICS[:, None, None] * (line_rate_hz + errors_hz[:, None]) * times_s
    steering = _phasors(turns)
    # Of unit mean wherever the chunks' phases are unrelated, whatever their strengths.
    both = _product(np.hstack([steering.real, steering.imag]), harmonics.view(np.float32))
    real, imaginary = np.split(both.view(np.complex64), 2, axis=1)
    strength = (np.abs(real + 1j * imaginary) ** 2).sum(axis=0)

    videos: list[Video] = []
    free = np.ones(levels.shape[1], bool)
    while True:
        score, error, run = _best_run(strength * free)
        if score < MIN_SCORE:
            return videos, not free.all()
        aligned = harmonics * steering[:, error, :, None]
        reach = round(_WIDEST_GAP_HZ / bin_hz)
        around = slice(max(run.start - reach, 0), run.stop + reach)
        loudness = levels[:, around].sum(axis=1)
        # Only odd harmonics count: ZigBee's byte and symbol rates are PAL's second and fourth.
        odd = aligned[::2, :, run]
        if (
            _is_rich(aligned[:, :, run].sum(axis=1))
            and _lasts(odd)
            and _lasts(odd[:, loudness.argsort()], only_first=True)
            and score > _ABOVE_COMB * (_score_beside(aligned[:, :, around]) - _BEST_IN_NOISE)
        ):
            run = _extent(strength[error] * free, run, reach)
            if not _is_pulsed(aligned[:, :, run].sum(axis=1)):
                low_hz, high_hz = (
                    (max(b - 0.5, 0) - len(free) // 2) * bin_hz for b in (run.start, run.stop)
                )
                measured_hz = line_rate_hz + float(errors_hz[error])
                videos.append(Video(low_hz, high_hz, measured_hz, line_rate_hz, score))
        free[run] = False


def _harmonics_by_chunk(power: Floats, frame_rate_hz: float, line_rate_hz: float) -> _Chunks:
    length = round(_CHUNK_LINES * frame_rate_hz / line_rate_hz)
    chunks = power[: len(power) // length * length].reshape(-1, length, power.shape[1])
    turns = _HARMONICS[:, None] * (line_rate_hz / frame_rate_hz)
    basis = np.exp(-2j * np.pi * turns * np.arange(length))
    basis -= basis.mean(axis=1, keepdims=True)
    rows = np.vstack([basis.real, basis.imag, np.ones(length)]).astype(np.float32)
    sums = _product(rows[None], chunks)
    harmonics = np.empty((len(_HARMONICS), len(chunks), power.shape[1]), np.complex64)
    _normalise(sums, harmonics.view(np.float32))
    return _Chunks(harmonics, sums[:, -1], length * np.arange(len(chunks)) / frame_rate_hz)


@compiled
def _normalise(sums: Floats, harmonics: Floats) -> None:
    """From each chunk's real parts, imaginary parts and power, in this order."""
    count, energy = len(harmonics), np.empty(sums.shape[2], np.float32)
    for harmonic in range(count):
        # A steady tone has no harmonics, and its rounding errors must not be scaled up to some.
        energy[:] = 1e-4
        for again in range(2):
            for chunk in range(len(sums)):
                row, out = sums[chunk], harmonics[harmonic, chunk]
                for k in range(len(energy)):
                    # Dividing by the chunk's power keeps a strong packet from drowning the others.
                    scale = np.float32(1) / (row[2 * count, k] + np.float32(1e-36))
                    real, imaginary = row[harmonic, k] * scale, row[count + harmonic, k] * scale
                    if again:
                        scale = np.float32(1) / np.sqrt(energy[k])
                        out[2 * k], out[2 * k + 1] = real * scale, imaginary * scale
                    else:
                        energy[k] += real * real + imaginary * imaginary


def _phasors(turns: Doubles) -> Samples:
    angles = (-2 * np.pi * (turns - np.rint(turns))).astype(np.float32)
    return np.asarray(np.cos(angles) + 1j * np.sin(angles), np.complex64)


def _product(left: Floats, right: Floats) -> Floats:
    """``left @ right`` for stacks. BLAS would start threads, which spin long after they finish."""
    total = np.zeros((len(right), left.shape[1], right.shape[2]), np.float32)
    _accumulate(np.ascontiguousarray(left), np.ascontiguousarray(right), total)
    return total


@compiled
def _accumulate(left: Floats, right: Floats, total: Floats) -> None:
    terms = right.shape[1]
    for n in range(len(total)):
        for row in range(total.shape[1]):
            weights, sums, rows = left[n % len(left), row], total[n, row], right[n]
            # Four terms at a time save three quarters of the writing.
            for t in range(0, terms - 3, 4):
                a, b, c, d = weights[t], weights[t + 1], weights[t + 2], weights[t + 3]
                for k in range(len(sums)):
                    sums[k] += (
                        a * rows[t, k]
                        + b * rows[t + 1, k]
                        + c * rows[t + 2, k]
                        + d * rows[t + 3, k]
                    )
            for t in range(terms - terms % 4, terms):
                for k in range(len(sums)):
                    sums[k] += weights[t] * rows[t, k]


def _best_run(strength: Floats) -> tuple[float, int, slice]:
    """The least likely run of bins in shape (line-rate errors, bins): its score, row and bins."""
    best = 0.0, 0, slice(0, 0)
    running = np.pad(strength.cumsum(axis=1), ((0, 0), (1, 0)))
    for bins in (min(size, strength.shape[1]) for size in _RUNS):
        sums = running[:, bins:] - running[:, :-bins]
        error, low = map(int, np.unravel_index(sums.argmax(), sums.shape))
        # Neighbouring bins share some of their noise.
        powers = bins * len(_HARMONICS)
        score = -log_chance_above(powers / 1.4, float(sums[error, low]) / powers)
        if score > best[0]:
            best = score, error, slice(low, low + bins)
    return best


def _is_rich(harmonics: Samples) -> bool:
    """Whether several harmonics show, as a pulse's do. An alias of a symbol rate hits only one."""
    excess = (np.abs(harmonics) ** 2).mean(axis=1) - 1
    return bool((excess < _MOST_SHARES * excess.sum()).all())


def _score_beside(harmonics: Samples) -> float:
    """The best score at rates well off the line rate.

    Whatever repeats exactly, such as a test packet or a looped file, has a comb of lines, and
    one of them may fall on the line rate.
    """
    strength = (np.abs(scipy.fft.fft(harmonics, 2 * harmonics.shape[1], axis=1)) ** 2).sum(axis=0)
    return _best_run(strength[_MAIN_LOBE_STEPS : 1 - _MAIN_LOBE_STEPS])[0]


def _lasts(harmonics: Samples, *, only_first: bool = False) -> bool:
    """Whether every part of the chunks agrees with the others, as no train of packets would.

    With the quietest chunks first, the first part is the pauses between any packets.
    """
    splits = np.array_split(harmonics, 3 if only_first else _PARTS, axis=1)
    parts = np.array([part.sum(axis=1) for part in splits])
    agreement = (parts * (parts.sum(axis=0) - parts).conj()).real.sum(axis=(1, 2))
    by_chance = math.sqrt(parts[0].size * 2 * (len(parts) - 1) / len(parts))
    weakest = agreement[0] if only_first else agreement.min()
    return bool(agreement.sum() > 4 * by_chance and weakest > _MIN_PART_SHARE * agreement.mean())


def _extent(strength: Floats, run: slice, gap_bins: int) -> slice:
    """The bins around ``run`` that repeat at the line rate too."""
    count = len(_HARMONICS)
    repeats = strength > max(count + 5 * math.sqrt(count), 0.15 * strength[run].max())
    repeats[run] = True
    joined = scipy.ndimage.binary_closing(np.pad(repeats, gap_bins), np.ones(gap_bins))
    labels, _ = scipy.ndimage.label(joined[gap_bins:-gap_bins])
    inside = np.flatnonzero(labels == labels[run.start])
    return slice(int(inside[0]), int(inside[-1]) + 1)


def _is_pulsed(harmonics: Samples) -> bool:
    """Whether all bins rise and fall together, as under a switching supply. FM moves its power."""
    together = np.abs(harmonics.sum(axis=1)).sum() / np.abs(harmonics).sum()
    return bool(harmonics.shape[1] >= 4 and together > 0.9)
