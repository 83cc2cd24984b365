"""Whether anything is transmitting, told without knowing the receiver's gain or noise."""

import numpy as np

from rotorwave.dsp import spectrogram
from rotorwave.dsp.types import Floats, Mask, Samples

BANDS = 32
MIN_SAMPLES = 256
_COLUMN_FRAMES = 16
# A band this far above the quieter bands holds a signal; a receiver's passband is flatter.
_STANDS_OUT = 10 ** (10 / 10)
# Standard deviations between a band's floor and the highest that noise alone reaches.
_NOISE_SPREAD = 9.0
# Below the strongest band by this much, a change is rounding error or leakage.
_DYNAMIC_RANGE = 1e-7


def band_extremes(samples: Samples) -> Floats:
    """For each band, the level that noise stays under and the highest level seen.

    Shape (..., n) becomes (..., 2, BANDS), in power.
    """
    if (missing := MIN_SAMPLES - samples.shape[-1]) > 0:
        samples = np.pad(samples, [(0, 0)] * (samples.ndim - 1) + [(0, missing)], "wrap")
    frames = samples.shape[-1] // MIN_SAMPLES
    columns = max(1, frames // _COLUMN_FRAMES)
    power = spectrogram(samples, MIN_SAMPLES, hop=MIN_SAMPLES, columns=columns)
    # The receiver's DC offset is no transmission.
    middle = MIN_SAMPLES // 2
    power[..., middle - 1 : middle + 2, :] = power[..., middle + 2 : middle + 5, :]
    cells = power.reshape(*power.shape[:-2], BANDS, -1, columns).mean(axis=-2)
    # Under a Hann window, two neighbouring bins are about one independent average.
    averages = frames / columns * MIN_SAMPLES / BANDS / 2
    floor = np.quantile(cells, 0.1, axis=-1) * np.exp(_NOISE_SPREAD / np.sqrt(averages))
    return np.stack([floor, cells.max(axis=-1)], axis=-2).astype(np.float32)


def burst_strength(extremes: Floats) -> Floats:
    """For pieces of one recording, (pieces, 2, BANDS): above 1 where something came or went.

    Each band is compared with its own quietest time, so spurs and filter shapes do not count.
    """
    floor, peaks = extremes[:, 0].min(axis=0), extremes[:, 1]
    least = _DYNAMIC_RANGE * peaks.max() + np.finfo(np.float32).tiny
    return (peaks / np.maximum(floor, least)).max(axis=1)


def transmitting(extremes: Floats) -> Mask:
    """Which pieces of one recording hold a burst, or a steady signal above the other bands."""
    floors = extremes[:, 0]
    high = floors > _STANDS_OUT * np.quantile(floors, 0.25, axis=1, keepdims=True)
    # In a short piece, some band stands out by chance; it does not do so in most pieces.
    steady = (high & (high.mean(axis=0) >= 0.5)).any(axis=1)
    return steady | (burst_strength(extremes) > 1)


def pauses(active: Mask, recordings: np.ndarray | None = None) -> Mask:
    """The idle segments of recordings that also have active ones.

    A recording that never changes has no pause: it may be a signal that fills the band and never
    stops, or one too weak to see, as well as noise. ``recordings`` numbers each segment's.
    """
    if recordings is None:
        return ~active & active.any()
    return ~active & np.isin(recordings, recordings[active])
