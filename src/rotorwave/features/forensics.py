"""What a segment shows of its receiver and of its own origin, whatever is transmitting."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.fft

from rotorwave.dsp import welch_psd
from rotorwave.dsp.statistics import Moments
from rotorwave.dsp.types import Floats, Samples

STATE = ("power_db", "quiet_db", "floor_db", "dc_i", "dc_q", "imbalance_db", "correlation")
MARK_SAMPLES = 128
MARKS = 2
_PIECES = 64
_MIN_PIECE_SAMPLES = 2048
_FLOOR_BINS = 32
# A position is kept as two digits, since float32 cannot count to a long segment's end.
_DIGIT = 1 << 16
_TINY = 1e-30


@dataclass(frozen=True)
class Forensics:
    """The `STATE` of the receiver in the segment's quietest piece, then `MARKS` marks.

    A mark is its position and the signs of a short spectrum there, which a copy keeps through a
    change of gain or format. One is taken at the start. The other is at the highest peak, which
    is found again in a copy that was cut elsewhere.
    """

    min_samples = 1
    shape = (len(STATE) + MARKS * (2 + 2 * MARK_SAMPLES),)

    def __call__(self, segments: Samples) -> Floats:
        if (missing := MARK_SAMPLES - segments.shape[1]) > 0:
            segments = np.pad(segments, ((0, 0), (0, missing)))
        rows = [np.concatenate([_state(segment), *_marks(segment)]) for segment in segments]
        return np.nan_to_num(np.array(rows, np.float32), posinf=0, neginf=0)


def _state(segment: Samples) -> list[float]:
    count = int(np.clip(len(segment) // _MIN_PIECE_SAMPLES, 1, _PIECES))
    pieces = segment[: len(segment) // count * count].reshape(count, -1)
    values = pieces.view(np.float32)
    powers = np.einsum("pn,pn->p", values, values) / pieces.shape[1]
    # Zeros are a dropout, and say nothing of the noise.
    quietest = np.where(powers > 0, powers, np.inf).argmin()
    moments = Moments.of(pieces[quietest])
    # A signal that never stops still leaves part of the band to the noise.
    floor = np.quantile(welch_psd(pieces[quietest], _FLOOR_BINS), 0.3)
    (ii, iq), (_, qq) = moments.covariance
    levels = np.maximum([powers.mean(), powers[quietest], floor], _TINY)
    return [*10 * np.log10(levels), *moments.mean, 10 * np.log10(ii / qq), iq / np.sqrt(ii * qq)]


def _marks(segment: Samples) -> list[Floats]:
    peak = int(segment.view(np.float32).argmax()) // 2
    marks = []
    for start in (0, int(np.clip(peak - MARK_SAMPLES // 2, 0, len(segment) - MARK_SAMPLES))):
        piece = segment[start : start + MARK_SAMPLES]
        spectrum = scipy.fft.fft(piece * np.hanning(MARK_SAMPLES))
        power = np.square(abs(spectrum))
        # Zeros, a constant or a noiseless tone look alike in recordings that are not copies.
        noisy = np.median(power) > 1e-9 * power.max() and len(np.unique(piece)) > 8
        signs = np.sign(spectrum.view(np.float64)) * noisy
        marks.append(np.array([*divmod(start, _DIGIT), *signs], np.float32))
    return marks


def read_marks(features: Floats) -> Iterator[tuple[int, int, bytes]]:
    """Each usable mark's segment, its first sample in that segment, and its bits."""
    marks = features[:, len(STATE) :].reshape(len(features) * MARKS, -1)
    bits = np.packbits(marks[:, 2:] > 0, axis=1)
    for row in np.flatnonzero(marks[:, 2:].any(axis=1)).tolist():
        yield row // MARKS, int(marks[row, 0]) * _DIGIT + int(marks[row, 1]), bits[row].tobytes()
