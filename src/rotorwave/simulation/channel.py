"""The way from a transmitter's antenna to the receiver's converter."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rotorwave.dsp.types import Doubles, Samples
from rotorwave.simulation.receiver import Receiver
from rotorwave.simulation.waveforms.sample_clock import phasor

ECHO_DELAYS_S = (20e-9, 400e-9)
_ECHOES = 4
_RESPONSE_POINTS = 4097


@dataclass(frozen=True, eq=False)
class Path:
    """A line of sight and its echoes, followed by the receiver's filter.

    ``snr_db`` holds the SNR on each channel in view, and ``response`` the gain that takes a
    waveform of unit power to the receiver's scale, at each of ``offsets_hz``.
    """

    snr_db: dict[float, float]
    offsets_hz: Doubles
    response: Samples

    def gain(self, offsets_hz: Doubles) -> Samples:
        return np.interp(offsets_hz, self.offsets_hz, self.response).astype(np.complex64)


def draw_path(
    receiver: Receiver,
    *,
    channels_hz: Sequence[float],
    bandwidth_hz: float,
    snr_db: float,
    echo_db: float,
    rng: np.random.Generator,
) -> Path:
    """A Rician path, scaled so that the mean SNR over ``channels_hz`` is ``snr_db``."""
    delays_s = np.append(0.0, np.geomspace(*ECHO_DELAYS_S, 100)[rng.integers(100, size=_ECHOES)])
    echoes = rng.standard_normal(2 * _ECHOES).view(np.complex128)
    taps = np.append(1.0, echoes * math.sqrt(10 ** (echo_db / 10) / (2 * _ECHOES)))

    def fading(offsets_hz: Doubles) -> Samples:
        return (phasor(-offsets_hz[..., None] * delays_s) * taps).sum(axis=-1)

    across_hz = bandwidth_hz * np.linspace(-0.5, 0.5, 129)
    centers_hz = np.subtract(channels_hz, receiver.center_frequency_hz)
    powers = np.mean(np.abs(fading(centers_hz[:, None] + across_hz)) ** 2, axis=1)
    scale = 10 ** (snr_db / 10) / powers.mean()
    amplitude = math.sqrt(scale * bandwidth_hz / receiver.sample_rate_hz)
    offsets_hz = receiver.sample_rate_hz * np.linspace(-0.5, 0.5, _RESPONSE_POINTS)
    return Path(
        snr_db=dict(zip(channels_hz, (10 * np.log10(scale * powers)).tolist(), strict=True)),
        offsets_hz=offsets_hz,
        response=amplitude * fading(offsets_hz) * receiver.response(offsets_hz),
    )
