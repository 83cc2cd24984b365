"""MD-Net's adaptive time-frequency masking (section 3.2 of its paper), on batches of samples.

Every function takes complex64 of shape (batch, n) and a generator, and leaves its input alone.
"""

from dataclasses import dataclass

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator

from rotorwave.dsp import welch_psd
from rotorwave.dsp.types import Floats, Indices, Mask, Samples

N_FFT = 256
HOP = 64
MAX_COVERAGE = 0.2
# A longer segment is masked in stretches of this many samples, or two masks would vanish in it.
STRETCH_SAMPLES = 16_384

_WINDOW = np.hanning(N_FFT + 1)[:-1].astype(np.float32)
# The core is the band around the track that holds this share of the energy,
_CORE_ENERGY = 0.5
# and never less than the window's main lobe.
_MAIN_LOBE_BINS = 2
_DRIFT_KNOT_SAMPLES = 2048


@dataclass(frozen=True)
class Masking:
    """The whole procedure. The last three values are ours; the paper does not give them."""

    frames: int = 10
    bins: int = 6
    count: int = 2
    augment_probability: float = 0.5
    mask_probability: float = 0.7
    snr_db: float = 40.0
    drift_rad: float = 0.5
    phase_noise_rad: float = 0.02
    max_psd_distance: float = 0.1

    def apply(self, samples: Samples, rng: Generator) -> tuple[Samples, Mask]:
        """The batch with some rows augmented, and which those are."""
        changed = rng.random(len(samples)) < self.augment_probability
        output = samples.copy()
        if not changed.any():
            return output, changed
        originals, trial = samples[changed], output[changed]
        if (masked := rng.random(len(trial)) < self.mask_probability).any():
            trial[masked] = mask_time_frequency(
                trial[masked],
                rng,
                frames=self.frames,
                bins=self.bins,
                count=self.count,
                fill_snr_db=self.snr_db,
            )
        trial = drift_frequency(trial, rng, spread_rad=self.drift_rad)
        trial = add_phase_noise(trial, rng, spread_rad=self.phase_noise_rad)
        passed = psd_distance(originals, trial) <= self.max_psd_distance
        changed[changed] = passed
        output[changed] = add_noise(trial[passed], rng, snr_db=self.snr_db)
        return output, changed


def mask_time_frequency(
    samples: Samples,
    rng: Generator,
    *,
    frames: int = 10,
    bins: int = 6,
    count: int = 2,
    fill_snr_db: float = 40.0,
) -> Samples:
    """Replace rectangles of the STFT, beside the signal's core, with faint Gaussian noise.

    The STFT is linear and a mask is local, so only the masked frames are transformed, and the
    difference is added back. Masks shrink where they would cover more than a fifth of the STFT.
    """
    output = samples.copy()
    length = samples.shape[1]
    stretches = max(1, length // STRETCH_SAMPLES)
    stretch_frames = (length // stretches - N_FFT) // HOP + 1
    frames = min(frames, stretch_frames)
    bins = min(bins, N_FFT // 4, int(MAX_COVERAGE * N_FFT * stretch_frames / (count * frames)))
    rows = np.repeat(np.arange(len(samples)), stretches)
    stretch_starts = np.tile(np.arange(stretches) * (length // stretches), len(samples))
    pieces = sliding_window_view(output, (frames - 1) * HOP + N_FFT, axis=1, writeable=True)
    for _ in range(count):
        starts = stretch_starts + HOP * rng.integers(stretch_frames - frames + 1, size=len(rows))
        piece = pieces[rows, starts]
        stft = scipy.fft.fft(sliding_window_view(piece, N_FFT, axis=1)[:, ::HOP] * _WINDOW)
        mask = place_mask(np.square(abs(stft)), rng, bins=bins)
        covered = stft[mask]
        fill = abs(covered) * gaussian_noise(rng, covered.shape) * 10 ** (-fill_snr_db / 20)
        change = np.zeros_like(stft)
        change[mask] = fill - covered
        pieces[rows, starts] = piece + _overlap_add(scipy.fft.ifft(change))
    return output


def place_mask(power: Floats, rng: Generator, *, bins: int) -> Mask:
    """A band just above or below the core of unshifted STFT frames, (batch, frames, N_FFT)."""
    grid = np.arange(N_FFT)
    # The first moment of a frame's spectrum is its instantaneous frequency.
    moments = (power * np.exp(2j * np.pi * grid / N_FFT).astype(np.complex64)).sum(axis=-1)
    track, center = _nearest_bin(moments), _nearest_bin(moments.sum(axis=1))
    around = np.take_along_axis(power.sum(axis=1), (center[:, None] + grid) % N_FFT, axis=1)
    by_distance = around[:, : N_FFT // 2].copy()
    by_distance[:, 1:] += around[:, : N_FFT // 2 : -1]
    held = by_distance.cumsum(axis=1)
    core = np.maximum((held < _CORE_ENERGY * held[:, -1:]).sum(axis=1), _MAIN_LOBE_BINS)

    side = rng.choice([-1, 1], len(power))
    near = core + 1 + rng.integers(max(bins, 1), size=len(power))
    outward = (side[:, None] * (grid - center[:, None])) % N_FFT
    far = np.minimum(near + bins, N_FFT - core)
    band = (near[:, None] <= outward) & (outward < far[:, None])
    # A hop or a sweep can carry the track out of the frames' common core.
    off_track = (grid - track[..., None] + _MAIN_LOBE_BINS) % N_FFT > 2 * _MAIN_LOBE_BINS
    return band[:, None] & off_track


def drift_frequency(samples: Samples, rng: Generator, *, spread_rad: float = 0.5) -> Samples:
    """Turn the phase along a smooth random curve (equation 3)."""
    count, length = samples.shape
    shape = (count, length // _DRIFT_KNOT_SAMPLES + 2, 1)
    knots = spread_rad * rng.standard_normal(shape, np.float32)
    ease = np.sin(np.linspace(0, np.pi / 2, _DRIFT_KNOT_SAMPLES, False, dtype=np.float32)) ** 2
    phase_rad = knots[:, :-1] + np.diff(knots, axis=1) * ease
    return _turned(samples, phase_rad.reshape(count, -1)[:, :length])


def add_phase_noise(samples: Samples, rng: Generator, *, spread_rad: float = 0.02) -> Samples:
    """Turn each sample by its own Gaussian angle (equation 4)."""
    return _turned(samples, spread_rad * rng.standard_normal(samples.shape, np.float32))


def add_noise(samples: Samples, rng: Generator, *, snr_db: float) -> Samples:
    """Add white noise ``snr_db`` below each row's mean power over the whole band."""
    level = np.sqrt(2 * np.square(samples.view(np.float32)).mean(axis=1, keepdims=True))
    return samples + gaussian_noise(rng, samples.shape) * (level * 10 ** (-snr_db / 20))


def psd_distance(originals: Samples, augmented: Samples) -> Floats:
    """Each row's change of PSD, relative to the original's (equation 5)."""
    before, after = (welch_psd(batch, N_FFT).astype(float) for batch in (originals, augmented))
    return np.linalg.norm(after - before, axis=1) / np.linalg.norm(before, axis=1)


def _nearest_bin(moments: Samples) -> Indices:
    return np.rint(np.nan_to_num(np.angle(moments)) * N_FFT / (2 * np.pi)).astype(np.intp)


def _overlap_add(frames: Samples) -> Samples:
    output = np.zeros((len(frames), (frames.shape[1] - 1) * HOP + N_FFT), np.complex64)
    synthesis = _WINDOW * (HOP / np.square(_WINDOW).sum())
    for index in range(frames.shape[1]):
        output[:, index * HOP : index * HOP + N_FFT] += frames[:, index] * synthesis
    return output


def gaussian_noise(rng: Generator, shape: tuple[int, ...]) -> Samples:
    """Complex, of unit power."""
    return rng.standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0] * 0.5**0.5


def _turned(samples: Samples, phase_rad: Floats) -> Samples:
    # A float32 sine and cosine are several times faster than a complex exponential.
    turn = np.empty_like(samples)
    turn.real, turn.imag = np.cos(phase_rad), np.sin(phase_rad)
    return np.multiply(samples, turn, out=turn)
