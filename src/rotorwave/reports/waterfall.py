"""A whole recording's spectrogram at the size of a picture, however long it is."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from rotorwave.core.parallel import ordered_map
from rotorwave.core.progress import progress
from rotorwave.dsp import spectrogram
from rotorwave.dsp.types import Doubles, Floats, Indices
from rotorwave.recordings.recording import BLOCK_SAMPLES, Recording
from rotorwave.recordings.sample_format import Values

_MAX_BINS = 512
_MAX_COLUMNS = 1000
_MAX_RANGE_DB = 70


def frequency_axis(recording: Recording) -> tuple[float | None, str, float]:
    """The centre, or None where the axis shows offsets; then its unit, by name and in hertz."""
    centers_hz = {center_hz for _, center_hz in recording.captures}
    center_hz = recording.center_frequency_hz if len(centers_hz) == 1 else None
    if max(center_hz or 0, recording.sample_rate_hz) >= 1e6:
        return center_hz, "MHz", 1e6
    return center_hz, "kHz", 1e3


def draw_waterfall(
    axes: Axes,
    recording: Recording,
    *,
    first_sample: int = 0,
    max_samples: int | None = None,
    colors: str = "magma",
) -> Any:
    """Draw level against time and frequency, and return the image for a colour bar."""
    length = min(len(recording) - first_sample, max_samples or len(recording))
    level_db = _pooled_level_db(recording, first_sample, length)
    start_s, stop_s = (n / recording.sample_rate_hz for n in (first_sample, first_sample + length))
    visible = level_db[np.isfinite(level_db)]
    low_db, high_db = np.percentile(visible, [10, 99.95]) if len(visible) else (-1, 0)
    center_hz, unit, unit_hz = frequency_axis(recording)
    middle, half_band = (center_hz or 0) / unit_hz, recording.sample_rate_hz / 2 / unit_hz
    axes.set(facecolor="black", ylabel=f"Frequency, {unit}" if center_hz else f"Offset, {unit}")
    return axes.imshow(
        level_db,
        extent=(start_s, stop_s, middle - half_band, middle + half_band),
        origin="lower",
        aspect="auto",
        cmap=colors,
        vmin=max(low_db, high_db - _MAX_RANGE_DB),
        # Noise alone must look flat, not be stretched over every colour.
        vmax=max(high_db, low_db + 15),
    )


def _pooled_level_db(recording: Recording, first: int, length: int) -> Doubles:
    """Power in each bin relative to full scale, shape (bins, columns)."""
    n_fft = int(np.clip(2 ** int(np.log2(length) / 2), 2, _MAX_BINS))
    columns = int(np.clip(length // n_fft, 1, _MAX_COLUMNS))
    ranges = [
        (start, stop)
        for span in recording.spans
        for start in range(max(span.start, first), min(span.stop, first + length), BLOCK_SAMPLES)
        if (stop := min(start + BLOCK_SAMPLES, span.stop, first + length)) - start >= n_fft
    ]

    def pool(job: tuple[tuple[int, int], Values]) -> tuple[Indices, Floats, Indices]:
        (start, _), values = job
        with np.errstate(all="ignore"):
            frames = spectrogram(recording.sample_format.decode(values), n_fft, hop=n_fft).T
        numbers = (start - first) // n_fft + np.arange(len(frames))
        column_of_frame = numbers * columns // (length // n_fft)
        touched, firsts, counts = np.unique(column_of_frame, return_index=True, return_counts=True)
        sums = np.array([part.sum(axis=0) for part in np.split(frames, firsts[1:])])
        return touched, sums, counts

    power, frame_counts = np.zeros((columns, n_fft)), np.zeros(columns)
    jobs = zip(ranges, recording.read_values(ranges), strict=True)
    with progress(f"Drawing {recording.name}", len(ranges)) as advance:
        for touched, sums, counts in ordered_map(pool, jobs):
            power[touched] += sums
            frame_counts[touched] += counts
            advance(1)
    with np.errstate(all="ignore"):
        return 10 * np.log10(power.T / (frame_counts * n_fft))
