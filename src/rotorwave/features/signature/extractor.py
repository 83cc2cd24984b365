"""The feature vector of `signature`, as named groups."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import scipy.fft
from scipy.ndimage import uniform_filter1d

from rotorwave.dsp.types import Floats, Mask, Samples
from rotorwave.features.signature import scales
from rotorwave.features.signature.evidence import Evidence
from rotorwave.features.signature.scales import TINY, band_means, band_peaks, centered_log, pooled
from rotorwave.features.signature.snr_map import BAND_WIDTHS, DURATIONS, Layer, MapLayout

_BANDS = 32
_ENVELOPE_BANDS = 48
_ENVELOPE_POINTS = 4096
_LAG_BANDS = 40
_RUN_VALUES = 3 * (scales.RUN_BINS + len(scales.RUN_QUANTILES))
_LAYER_VALUES = len(BAND_WIDTHS) * (_BANDS + DURATIONS)
# An outline is followed this far down from its peak. Further, it would measure the SNR.
_OUTLINE_RANGE = 0.01
# Standard deviations of the quiet level between it and a keyed envelope's pulses.
_KEYING_CONTRAST = 3.5


def _layer(layer: Layer) -> Floats:
    rhythms = centered_log(band_peaks(layer.rhythms, _BANDS) + 1)
    return np.append(rhythms, np.log(np.maximum(layer.peaks, 1)))


def _widths(evidence: Evidence) -> Floats:
    """How often a burst of each bandwidth is on the air."""
    snr_map = evidence.snr_map
    least = np.maximum(snr_map.burst_level, _OUTLINE_RANGE * snr_map.smooth.max(1, keepdims=True))
    starts, stops = scales.runs(np.pad(snr_map.smooth > least, ((0, 0), (0, 1))).ravel())
    counts = np.bincount((stops - starts) * _BANDS // snr_map.layout.bins, minlength=_BANDS + 1)
    return np.log1p(counts[1:] * (1000 / len(snr_map.power)))


def _packets(evidence: Evidence) -> Floats:
    """The timing of wide bursts. Clipping each bin keeps narrow ones out, however strong."""
    snr_map, layout = evidence.snr_map, evidence.layout
    level = np.einsum("tf->t", np.minimum(snr_map.level, 3)) / layout.bins
    on = level > 1 + max(0.35, 4 / np.sqrt(snr_map.averages * layout.bins))
    histograms, quantiles = scales.run_lengths(on, layout.rows)
    return np.append(np.log1p(histograms), quantiles)


def _pieces(evidence: Evidence) -> tuple[Samples, Samples, int]:
    """The samples in short rows, the same one sample later, and the rows in a full segment."""
    full = evidence.layout.segment_samples
    size = max(4, round(full / _ENVELOPE_POINTS))
    count = (len(evidence.samples) - 1) // size * size
    now, later = (evidence.samples[lag : lag + count].reshape(-1, size) for lag in (0, 1))
    return now, later, full // size


def _modulation(evidence: Evidence) -> Floats:
    """The spectra of the amplitude and of the frequency, and the lengths of keyed pulses."""
    now, later, full = _pieces(evidence)
    unit = np.float32(1 / (now.shape[1] * evidence.power))
    power, turn = np.vecdot(now, now).real * unit, np.vecdot(now, later) * unit
    # The turn across the mean one is the frequency's swing about the carrier, wherever that is.
    swing = (turn * np.exp(-1j * np.angle(turn.sum()))).imag / (power + 1)
    amplitude = np.sqrt(power)
    spectra = scales.power_spectrum(
        np.stack([amplitude, swing]), scipy.fft.next_fast_len(2 * full, real=True)
    )
    histograms, quantiles = scales.run_lengths(_keyed(uniform_filter1d(amplitude, 3)), full)
    return np.concatenate(
        [
            centered_log(band_means(spectra[0], _ENVELOPE_BANDS)),
            centered_log(band_peaks(spectra[1], _BANDS)),
            np.sqrt(histograms / (histograms.sum(axis=1, keepdims=True) + 2)).ravel(),
            quantiles.ravel(),
            [np.log(evidence.kurtosis)],
        ]
    )


def _keyed(amplitude: Floats) -> Mask:
    """Where the envelope is at the upper of two clear levels."""
    ranked = np.sort(amplitude)
    middle = (ranked[len(ranked) // 20] + ranked[-1 - len(ranked) // 200]) / 2
    for _ in range(4):
        low, high = np.split(ranked, [ranked.searchsorted(middle, "right")])
        if not (len(low) and len(high)):
            return np.zeros(len(amplitude), bool)
        middle = (low.mean() + high.mean()) / 2
    return (amplitude > middle) & (high.mean() - low.mean() > _KEYING_CONTRAST * low.std())


def _repeats(evidence: Evidence) -> Floats:
    return np.log1p(band_peaks(evidence.repeats(), _LAG_BANDS, first=8))


def _excess(evidence: Evidence) -> Floats:
    """The emitters' mean spectrum without the receiver's, with a peak of 1."""
    mean = evidence.snr_map.coarse.mean(axis=0)
    floor = np.quantile(mean, 0.1) if evidence.steady else evidence.snr_map.floor
    excess = np.maximum(mean - floor, TINY)
    return excess / excess.max()


def _in_bands(spectrum: Floats) -> Floats:
    return np.log(np.maximum(pooled(spectrum, len(spectrum) // _BANDS) / _OUTLINE_RANGE, 1))


def _outline(evidence: Evidence) -> Floats:
    """That spectrum, centred on the emitter."""
    excess = _excess(evidence)
    turns = np.angle(np.fft.ifft(np.square(excess))[1]) / (2 * np.pi)
    return _in_bands(np.roll(excess, len(excess) // 2 - round(turns * len(excess))))


_GROUPS: dict[str, tuple[int, Callable[[Evidence], Floats]]] = {
    "signal": (1, lambda evidence: np.ones(1, np.float32)),
    "rhythm": (_LAYER_VALUES, lambda evidence: _layer(evidence.snr_map.everything)),
    "faint": (_LAYER_VALUES, lambda evidence: _layer(evidence.snr_map.faint)),
    "widths": (_BANDS, _widths),
    "packets": (_RUN_VALUES, _packets),
    "modulation": (_ENVELOPE_BANDS + _BANDS + _RUN_VALUES + 1, _modulation),
    "repeats": (_LAG_BANDS, _repeats),
    "outline": (_BANDS, _outline),
    # The only group that moves when the receiver is retuned.
    "channel": (_BANDS, lambda evidence: _in_bands(_excess(evidence))),
}
_STOPS = list(accumulate(size for size, _ in _GROUPS.values()))
COLUMNS = {
    name: slice(stop - size, stop)
    for (name, (size, _)), stop in zip(_GROUPS.items(), _STOPS, strict=True)
}


def shows_pulses(features: Floats) -> Mask:
    """Which segments have an envelope that is keyed on and off."""
    first = COLUMNS["modulation"].start + _ENVELOPE_BANDS + _BANDS
    # The second histogram is of the gaps between pulses.
    return np.any(features[:, first + scales.RUN_BINS :][:, : scales.RUN_BINS], axis=1)


@dataclass(frozen=True)
class SignatureFeatures:
    """All zero for a segment without a signal, so that nothing can be learned from silence."""

    segment_samples: int
    # Part of the cache's key. Raise it when the features change.
    revision: int = 2

    @property
    def min_samples(self) -> int:
        return MapLayout(self.segment_samples).min_samples

    @property
    def shape(self) -> tuple[int, ...]:
        return (_STOPS[-1],)

    def __call__(self, segments: Samples) -> Floats:
        features = np.zeros((len(segments), *self.shape), np.float32)
        for row, segment in zip(features, segments, strict=True):
            evidence = Evidence(segment, MapLayout(self.segment_samples))
            if not evidence.readable:
                row[:] = np.nan
            elif evidence.holds_signal:
                for name, (_, measure) in _GROUPS.items():
                    row[COLUMNS[name]] = measure(evidence)
        return features

    def describe(self) -> str:
        groups = ", ".join(f"{name} {part.start}:{part.stop}" for name, part in COLUMNS.items())
        return (
            f"The vector that rotorwave.features.signature.extractor.SignatureFeatures"
            f"({self.segment_samples}) computes, in the groups {groups}. It is all zero for a "
            "segment without a signal."
        )
