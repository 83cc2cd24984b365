"""What a receiver hears: noise, and the signals that fall in its band."""

import copy
from functools import cache

import numpy as np
from scipy.linalg.blas import caxpy

from airwaves.resampling import resample
from airwaves.transmitter import play
from airwaves.waveforms import gaussian

# Long arrays are worked on in pieces that stay in the processor's cache.
_PIECE = 2**15
_POOL = 2**19


@cache
def _pools():
    rng = np.random.default_rng(0)
    phases = np.exp(2j * np.pi * rng.random(_POOL + _PIECE)).astype(np.complex64)
    noise = gaussian(_POOL + _PIECE, rng)
    return noise / noise.std(), phases


class Air:
    """White noise of unit power, to which signals are added at an SNR in their own width."""

    def __init__(self, rate_hz, duration_s, rng, center_hz=2440e6, *, noise=True):
        self.rate_hz, self.center_hz, self.rng = rate_hz, center_hz, rng
        count = round(rate_hz * duration_s)
        self.samples = gaussian(count, rng) if noise else np.zeros(count, np.complex64)
        self.duration_s = duration_s

    @classmethod
    def pooled(cls, rate_hz, duration_s, rng, center_hz=2440e6):
        """Much quicker than new noise, and as white: stored noise, turned by stored phases."""
        air, (noise, phases) = cls(rate_hz, duration_s, rng, center_hz, noise=False), _pools()
        for piece in air._pieces():
            a, b = rng.integers(_POOL, size=2)
            np.multiply(noise[a : a + len(piece)], phases[b : b + len(piece)], out=piece)
        return air

    def _pieces(self):
        return np.split(self.samples, range(_PIECE, len(self.samples), _PIECE))

    def retuned(self, center_hz):
        """The same samples under another centre, to mix signals that belong to different bands."""
        air = copy.copy(self)
        air.center_hz = center_hz
        return air

    def ticks(self, period_s):
        return np.arange(self.rng.random() * period_s, self.duration_s, period_s)

    def arrivals(self, per_second):
        """The times of a Poisson process, with at least one."""
        count = max(1, self.rng.poisson(per_second * self.duration_s))
        return np.sort(self.rng.uniform(0, self.duration_s, count))

    def channel_in_view(self, channels_mhz, width_hz=8e6):
        near = [mhz for mhz in channels_mhz if self.sees(mhz * 1e6 - self.center_hz, width_hz)]
        return self.rng.choice(near or channels_mhz)

    def excerpt(self, duration_s, rng):
        """A copy of a random stretch, which is much quicker than new noise."""
        air = Air(self.rate_hz, duration_s, rng, self.center_hz, noise=False)
        first = rng.integers(len(self.samples) - len(air.samples) + 1)
        air.samples[:] = self.samples[first:][: len(air.samples)]
        return air

    def add(self, wave, wave_rate_hz, *, start_s, offset_hz, width_hz, snr_db):
        """What falls outside the band is lost. Returns whether half of the signal is in it."""
        if self.sees(offset_hz, width_hz):
            self.place(self.render(wave, wave_rate_hz, offset_hz, width_hz, snr_db), start_s)
        return abs(offset_hz) < 0.48 * self.rate_hz

    def sees(self, offset_hz, width_hz):
        return abs(offset_hz) < (self.rate_hz + width_hz) / 2

    def scaled(self, wave, width_hz, snr_db):
        wave = np.asarray(wave, np.complex64)
        power = 10 ** (snr_db / 10) * width_hz / self.rate_hz
        return wave * np.float32((power / np.mean(np.abs(wave) ** 2)) ** 0.5)

    def render(self, wave, wave_rate_hz, offset_hz, width_hz, snr_db):
        return resample(self.scaled(wave, width_hz, snr_db), wave_rate_hz, self.rate_hz, offset_hz)

    def place(self, rendered, start_s, gain=1, carrier_hz=0):
        """With its ``carrier_hz``, a wave keeps the phase of an oscillator that never stopped."""
        first = round(start_s * self.rate_hz)
        part = rendered[max(-first, 0) :]
        place = self.samples[max(first, 0) :][: len(part)]
        if len(place):
            turn = np.exp(2j * np.pi * carrier_hz * first / self.rate_hz)
            caxpy(part[: len(place)], place, a=gain * turn)

    def transmit(self, radio, **options):
        """Returns the number of bursts in view. `transmitter.play` has the options."""
        return play(self, radio, **options)

    def scatter(self, packets, *, per_second, snr_db=(5, 25)):
        """Real packets at random times, on their standard's channels."""
        for packet in packets:
            offsets_hz = np.array(packet.channels_mhz) * 1e6 - self.center_hz
            offsets_hz = offsets_hz[self.sees(offsets_hz, packet.width_hz)]
            count = self.rng.poisson(per_second * self.duration_s / len(packets))
            for _ in range(count if len(offsets_hz) else 0):
                self.add(
                    packet.samples,
                    packet.rate_hz,
                    start_s=self.rng.uniform(0, self.duration_s),
                    offset_hz=self.rng.choice(offsets_hz) + self.rng.uniform(-5e4, 5e4),
                    width_hz=packet.width_hz,
                    snr_db=self.rng.uniform(*snr_db),
                )

    def add_anywhere(self, packet, *, snr_db):
        """At a random time and offset at which all of it is in view."""
        room_s = self.duration_s - len(packet.samples) / packet.rate_hz
        self.add(
            packet.samples,
            packet.rate_hz,
            start_s=self.rng.uniform(0, max(room_s, 0)),
            offset_hz=self.rng.uniform(-1, 1) * max(0, 0.48 * self.rate_hz - packet.width_hz / 2),
            width_hz=packet.width_hz,
            snr_db=snr_db,
        )

    def add_dc(self, over_noise_db):
        """A receiver's DC offset, in dB over the noise power of the whole band. None adds none."""
        if over_noise_db is not None:
            self.samples += np.complex64(10 ** (over_noise_db / 20) * (0.8 - 0.6j))

    def digitize(self, *, hackrf=False):
        """Scale the samples in place to a receiver's range, and return them.

        A HackRF has eight bits with the noise at three steps, and a spike at DC.
        """
        for piece in self._pieces():
            pairs = piece.view(np.float32)
            if hackrf:
                pairs *= 3
                piece += np.complex64(4 - 3j)
                np.rint(pairs, out=pairs).clip(-128, 127, out=pairs)
            pairs *= 1 / 128 if hackrf else 1 / 512
        return self.samples

    def as_hackrf(self):
        return copy.deepcopy(self).digitize(hackrf=True)
