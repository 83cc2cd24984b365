"""Plain signal-processing functions on arrays. Samples are complex64 at full scale 1."""

from rotorwave.dsp.resampling import Resampler, resample, shift_frequency
from rotorwave.dsp.spectra import bin_frequencies_hz, spectrogram, welch_psd

__all__ = [
    "Resampler",
    "bin_frequencies_hz",
    "resample",
    "shift_frequency",
    "spectrogram",
    "welch_psd",
]
