"""Changes made to samples before a model's features are taken, to see what its answers rest on."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from rotorwave.dsp import shift_frequency, spectrogram
from rotorwave.dsp.spectra import count_frames
from rotorwave.dsp.types import Floats, Samples
from rotorwave.features.augmentation import generator_for
from rotorwave.features.psd import NormalizedPsd, normalized_db
from rotorwave.features.segments import Extractor

# ±40 kHz at 250 kS/s.
RETUNE_SHARE = 0.16
_SHIFT_STEPS = 256
_COLUMNS = 128
# With this many frames in a window, the one that overhangs its end hardly counts.
_MIN_COLUMN_FRAMES = 16


class Alteration(ABC):
    """Its repr keys the cache."""

    @abstractmethod
    def __call__(self, segments: Samples) -> Samples: ...

    def for_recording(self, content: str) -> "Alteration":
        return self

    def of_power(self, power: Floats, segment_samples: int) -> Floats | None:
        """The altered spectrum from the unaltered (segments, bins, columns), if it follows."""
        return None


@dataclass(frozen=True)
class Gain(Alteration):
    db: float

    def __call__(self, segments: Samples) -> Samples:
        return segments * np.float32(10 ** (self.db / 20))

    def of_power(self, power: Floats, segment_samples: int) -> Floats:
        return power.sum(axis=-1) * np.float32(10 ** (self.db / 10))


@dataclass(frozen=True)
class Retune(Alteration):
    """One random shift for a recording. What leaves the band comes in at its other edge."""

    seed: int
    content: str = ""

    def __call__(self, segments: Samples) -> Samples:
        steps = self._steps(self.content.encode() or segments.tobytes())
        shifted = shift_frequency(segments.ravel(), shift_hz=steps, sample_rate_hz=_SHIFT_STEPS)
        return shifted.reshape(segments.shape)

    def for_recording(self, content: str) -> "Retune":
        return replace(self, content=content)

    def of_power(self, power: Floats, segment_samples: int) -> Floats | None:
        bins_per_step, rest = divmod(power.shape[1], _SHIFT_STEPS)
        if rest or not self.content:
            return None
        return np.roll(power.sum(axis=-1), bins_per_step * self._steps(self.content.encode()), 1)

    def _steps(self, content: bytes) -> int:
        most = round(RETUNE_SHARE * _SHIFT_STEPS)
        return int(generator_for([self.seed], content).integers(-most, most, endpoint=True))


@dataclass(frozen=True)
class Window(Alteration):
    """One of a segment's consecutive pieces, or the last that a short segment has."""

    length: int
    index: int

    def __call__(self, segments: Samples) -> Samples:
        return np.ascontiguousarray(segments[:, slice(*self._bounds(segments.shape[1]))])

    def of_power(self, power: Floats, segment_samples: int) -> Floats | None:
        edges = np.array(self._bounds(segment_samples)) * power.shape[-1] / segment_samples
        if abs(edges - edges.round()).max() > 0.05:
            return None
        return power[..., slice(*edges.round().astype(int))].sum(axis=-1)

    def _bounds(self, segment_samples: int) -> tuple[int, int]:
        stop = min((self.index + 1) * self.length, segment_samples)
        return max(0, stop - self.length), stop


@dataclass(frozen=True)
class Noise(Alteration):
    """White noise over the whole band, ``ratio_db`` below each segment's mean power."""

    ratio_db: float
    seed: int

    def __call__(self, segments: Samples) -> Samples:
        values = segments.view(np.float32)
        scale = np.sqrt(np.square(values).mean(axis=1) * np.float32(10 ** (-self.ratio_db / 10)))
        noisy = generator_for([self.seed], values[:, :4096].tobytes()).standard_normal(
            values.shape, np.float32
        )
        noisy *= scale[:, None]
        noisy += values
        return noisy.view(np.complex64)


@dataclass(frozen=True)
class Altered:
    """An extractor's features of altered segments."""

    extractor: Extractor
    alteration: Alteration

    @property
    def min_samples(self) -> int:
        return self.extractor.min_samples

    @property
    def shape(self) -> tuple[int, ...]:
        return self.extractor.shape

    def __call__(self, segments: Samples) -> Floats:
        return self.extractor(self.alteration(segments))


@dataclass(frozen=True)
class AlteredMany:
    """Several alterations in one pass. A spectrum's are derived from one FFT where they can be."""

    extractor: Extractor
    alterations: tuple[Alteration, ...]

    @property
    def min_samples(self) -> int:
        return self.extractor.min_samples

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.alterations), *self.extractor.shape)

    def __call__(self, segments: Samples) -> Floats:
        derived = self._derived(segments)
        features = [
            self.extractor(alteration(segments)) if known is None else known
            for alteration, known in zip(self.alterations, derived, strict=True)
        ]
        # A window of zeros has no features, which must not cost its segment the others.
        return np.nan_to_num(np.stack(features, axis=1), posinf=0, neginf=0)

    def _derived(self, segments: Samples) -> list[Floats | None]:
        extractor, length = self.extractor, segments.shape[1]
        if (
            not isinstance(extractor, NormalizedPsd)
            or length < _COLUMNS * _MIN_COLUMN_FRAMES * extractor.n_fft // 2
            or all(type(x).of_power is Alteration.of_power for x in self.alterations)
        ):
            return [None] * len(self.alterations)
        frames = count_frames(length, extractor.n_fft, extractor.n_fft - extractor.n_fft // 2)
        power = spectrogram(segments, extractor.n_fft, columns=_COLUMNS)
        # Columns are means of unequal numbers of frames.
        power *= np.diff(np.arange(_COLUMNS + 1) * frames // _COLUMNS).astype(np.float32)
        spectra = (alteration.of_power(power, length) for alteration in self.alterations)
        return [None if x is None else extractor.from_db(normalized_db(x)) for x in spectra]
