"""Spectrograms at the size of a picture: of a recording, however long, and of single bursts."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rotorwave.core.parallel import ordered_map
from rotorwave.core.progress import progress
from rotorwave.detection import Detection
from rotorwave.dsp import spectrogram
from rotorwave.dsp.types import Floats, Indices, Samples
from rotorwave.recordings.metadata import Span
from rotorwave.recordings.recording import BLOCK_SAMPLES, Recording
from rotorwave.recordings.sample_format import Values
from rotorwave.reports.charts import Axis, png_url

SCREEN_COLUMNS = 1024
_MAX_BINS = 512
_MAX_COLUMNS = 8192
_MIN_RANGE_DB, _MAX_RANGE_DB = 15, 70
_GRAYS = 28
# Short of 255, so that a pale box shows on a strong burst.
_WHITE = 225
_NO_SAMPLES_COLOR = (110, 72, 16)
_CLOSE_UP_COLUMNS, _CLOSE_UP_BINS = 320, 128
_CLOSE_UP_MIN_SAMPLES, _CLOSE_UP_MAX_SAMPLES = 256, 1 << 20
# A close-up is this many times as long and as wide as its burst.
_CLOSE_UP_LENGTHS, _CLOSE_UP_WIDTHS = 1.6, 2.5


@dataclass(frozen=True, eq=False)
class Spectrogram:
    """``level_db`` is each bin's power over full scale, shape (bins, columns), lowest first.

    It is NaN where there were no usable samples. The edges are offsets unless ``absolute``.
    """

    level_db: Floats
    start_s: float
    stop_s: float
    low_hz: float
    high_hz: float
    absolute: bool

    @cached_property
    def range_db(self) -> tuple[float, float]:
        """The levels that are drawn as black and as white."""
        sample = self.level_db[:, :: 1 + self.level_db.shape[1] // SCREEN_COLUMNS]
        visible = sample[np.isfinite(sample)]
        low_db, high_db = np.percentile(visible, [10, 99.95]) if len(visible) else (-100, -100)
        # Noise alone must look flat, not be stretched over every shade.
        return max(low_db, high_db - _MAX_RANGE_DB), max(high_db, low_db + _MIN_RANGE_DB)

    @property
    def unit(self) -> tuple[str, float]:
        """Of frequency, by name and in hertz."""
        return ("MHz", 1e6) if max(-self.low_hz, self.high_hz) >= 5e5 else ("kHz", 1e3)

    def frequency_axis(self, steps: int = 7) -> Axis:
        name, unit_hz = self.unit
        label = f"{'Frequency' if self.absolute else 'Offset'}, {name}"
        return Axis.linear(label, self.low_hz / unit_hz, self.high_hz / unit_hz, steps=steps)

    def time_axis(self, steps: int = 6) -> Axis:
        return Axis.linear("Time, s", self.start_s, self.stop_s, steps=steps)

    @property
    def scale_text(self) -> str:
        black_db, white_db = self.range_db
        damaged = " Brown marks time with no usable samples." * bool(np.isnan(self.level_db).any())
        return f"Black is {black_db:.0f} dBFS a bin, and white {white_db:.0f}.{damaged}"

    def to_url(self) -> str:
        black_db, white_db = self.range_db
        shades = np.clip(
            (self.level_db - black_db) * (_GRAYS / (white_db - black_db)), 0, _GRAYS - 1
        )
        grays = np.linspace(0, _WHITE, _GRAYS).repeat(3).reshape(-1, 3)
        return png_url(np.nan_to_num(shades, nan=_GRAYS), np.vstack([grays, _NO_SAMPLES_COLOR]))


def overview(recording: Recording, max_pixels: int = _MAX_BINS * SCREEN_COLUMNS) -> Spectrogram:
    """All of a recording, in one pass. One that was retuned is drawn as offsets."""
    length, rate_hz = len(recording), recording.sample_rate_hz
    root = math.isqrt(min(length, max_pixels // 2))
    # Zooming is along time, so the last bins are added only once every column can be filled.
    most_bins = _MAX_BINS if length >= 2 * _MAX_BINS * _MAX_COLUMNS else _MAX_BINS // 2
    n_fft = int(np.clip(2 ** int(math.log2(max(root, 1))), 2, most_bins))
    frames = max(length // n_fft, 1)
    # Past a screen's width, a column averages some frames, as bare noise does not compress.
    columns = min(frames, max(SCREEN_COLUMNS, frames // 2), max_pixels // n_fft, _MAX_COLUMNS)
    ranges = [
        (start, stop)
        for span in recording.spans
        for start in range(span.start, span.stop, BLOCK_SAMPLES)
        if (stop := min(start + BLOCK_SAMPLES, span.stop)) - start >= n_fft
    ]

    def pool(job: tuple[tuple[int, int], Values]) -> tuple[Indices, Floats, Indices]:
        (start, _), values = job
        with np.errstate(all="ignore"):
            samples = _patched(recording.sample_format.decode(values))
            spectra = spectrogram(samples, n_fft, hop=n_fft).T
            column_of_frame = (start // n_fft + np.arange(len(spectra))) * columns // frames
            touched, firsts, counts = np.unique(
                column_of_frame, return_index=True, return_counts=True
            )
            sums = np.array([part.sum(axis=0) for part in np.split(spectra, firsts[1:])])
        return touched, sums, counts

    power, frame_counts = np.zeros((columns, n_fft), np.float32), np.zeros(columns, np.float32)
    jobs = zip(ranges, recording.read_values(ranges), strict=True)
    with progress(f"Drawing {recording.name}", len(ranges)) as advance, np.errstate(all="ignore"):
        for touched, sums, counts in ordered_map(pool, jobs):
            power[touched] += sums
            frame_counts[touched] += counts
            advance(1)
        level_db = _decibels(power.T / (frame_counts * n_fft))
    center_hz = only_center_hz(recording)
    low_hz = (center_hz or 0) - rate_hz / 2 - rate_hz / n_fft / 2
    return Spectrogram(
        level_db, 0, recording.duration_s, low_hz, low_hz + rate_hz, center_hz is not None
    )


def only_center_hz(recording: Recording) -> float | None:
    """None if it is unknown, or if the receiver was retuned."""
    centers_hz = {center_hz for _, center_hz in recording.captures}
    return recording.center_frequency_hz if len(centers_hz) == 1 else None


def spans_of(recording: Recording, bursts: Sequence[Detection]) -> list[Span]:
    """The span that holds the middle of each burst."""
    spans = recording.spans
    starts_s = [span.start / recording.sample_rate_hz for span in spans]
    return [spans[max(bisect_right(starts_s, (d.start_s + d.stop_s) / 2) - 1, 0)] for d in bursts]


def close_ups(recording: Recording, bursts: Sequence[Detection]) -> list[Spectrogram]:
    """Each burst with its surroundings, or the start of a long one."""
    rate_hz, spans = recording.sample_rate_hz, spans_of(recording, bursts)
    ranges = [_close_range(burst, span, rate_hz) for burst, span in zip(bursts, spans, strict=True)]
    # In order of time, since a compressed file can only be read forwards.
    order = sorted(range(len(bursts)), key=ranges.__getitem__)
    drawn = {}
    for index, values in zip(order, recording.read_values(ranges[i] for i in order), strict=True):
        with np.errstate(all="ignore"):
            drawn[index] = _close_up(
                _patched(recording.sample_format.decode(values)),
                rate_hz,
                ranges[index][0] / rate_hz,
                spans[index].center_frequency_hz,
                bursts[index],
            )
    return [drawn[index] for index in range(len(bursts))]


def _close_range(burst: Detection, span: Span, rate_hz: float) -> tuple[int, int]:
    length = (burst.stop_s - burst.start_s) * rate_hz
    count = round(np.clip(_CLOSE_UP_LENGTHS * length, _CLOSE_UP_MIN_SAMPLES, _CLOSE_UP_MAX_SAMPLES))
    lead = max(count - length, count * (1 - 1 / _CLOSE_UP_LENGTHS)) / 2
    start = max(min(round(burst.start_s * rate_hz - lead), span.stop - count), span.start)
    return start, min(start + count, span.stop)


def _close_up(
    samples: Samples, rate_hz: float, start_s: float, center_hz: float | None, burst: Detection
) -> Spectrogram:
    share = float(np.clip(_CLOSE_UP_WIDTHS * (burst.high_hz - burst.low_hz) / rate_hz, 1e-3, 1))
    # The view holds this many independent cells, and about twice as many lie along time as across.
    cells = len(samples) * share
    wanted_bins = np.clip(math.sqrt(cells / 2), 8, _CLOSE_UP_BINS)
    n_fft = min(2 ** round(math.log2(wanted_bins / share)), 2 ** int(math.log2(len(samples))))
    hop = max(n_fft // 4, 1)
    frames = (len(samples) - n_fft) // hop + 1
    power = spectrogram(samples, n_fft, hop=hop, columns=min(frames, _CLOSE_UP_COLUMNS))
    bin_hz, bins = rate_hz / n_fft, math.ceil(share * n_fft)
    edge_hz = (center_hz or 0) - rate_hz / 2 - bin_hz / 2
    middle = ((burst.low_hz + burst.high_hz) / 2 - edge_hz) / bin_hz
    first = int(np.clip(round(middle - bins / 2), 0, n_fft - bins))
    first_s = start_s + (n_fft - hop) / 2 / rate_hz
    return Spectrogram(
        _decibels(power[first : first + bins] / n_fft),
        first_s,
        first_s + frames * hop / rate_hz,
        edge_hz + first * bin_hz,
        edge_hz + (first + bins) * bin_hz,
        center_hz is not None,
    )


def _patched(samples: Samples) -> Samples:
    """Lone NaN samples as silence, lest a few blank the picture. Runs of them stay."""
    if np.isfinite(samples.sum()):
        return samples
    bad = ~np.isfinite(samples)
    return np.where(bad & ~(np.roll(bad, 1) & np.roll(bad, -1)), 0, samples)


def _decibels(power: Floats) -> Floats:
    """An overflow is no more usable than a NaN."""
    return 10 * np.log10(np.where(np.isinf(power), np.nan, power))
