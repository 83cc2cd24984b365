"""What a receiver hears: noise, and the signals that fall in its band."""

from functools import partial

import numpy as np
from scipy import fft

from airwaves.waveforms import gaussian


class Air:
    """White noise of unit power, to which signals are added at an SNR in their own width."""

    def __init__(self, rate_hz, duration_s, rng, center_hz=2440e6, *, noise=True):
        self.rate_hz, self.center_hz, self.rng = rate_hz, center_hz, rng
        count = round(rate_hz * duration_s)
        self.samples = gaussian(count, rng) if noise else np.zeros(count, np.complex64)
        self.duration_s = duration_s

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

    def render(self, wave, wave_rate_hz, offset_hz, width_hz, snr_db):
        wave = np.asarray(wave / np.sqrt(np.mean(np.abs(wave) ** 2)), np.complex64)
        size = fft.next_fast_len(int(len(wave) * self.rate_hz / wave_rate_hz) + 64)
        own = max(len(wave), round(size * wave_rate_hz / self.rate_hz))
        bins = np.arange(-(own // 2), (own + 1) // 2)
        moved = bins + round(offset_hz * size / self.rate_hz)
        seen = abs(moved) < 0.48 * size
        spectrum = np.zeros(size, np.complex64)
        spectrum[moved[seen]] = fft.fft(wave, own, norm="forward")[bins[seen]]
        spectrum *= (10 ** (snr_db / 10) * width_hz / self.rate_hz) ** 0.5
        return fft.ifft(spectrum, norm="forward")

    def place(self, rendered, start_s):
        first = round(start_s * self.rate_hz)
        part = rendered[max(-first, 0) :]
        place = self.samples[max(first, 0) :][: len(part)]
        place += part[: len(place)]

    def transmit(self, radio, *, snr_db, offset_hz=None):
        """With a crystal that is off by up to 25 ppm. Returns the number of bursts in view."""
        rng = self.rng
        clock = 1 + rng.uniform(-25e-6, 25e-6)
        first, spacing, count = radio.channels
        if offset_hz is None:
            offset_hz = rng.uniform(-1, 1) * max(0, 0.45 * self.rate_hz - radio.width_hz / 2)
        offsets_hz = [offset_hz]
        if count > 1:
            used = radio.used or count
            numbers = np.array([rng.choice(p) for p in np.array_split(np.arange(count), used)])
            offsets_hz = (first + spacing * rng.permutation(numbers)) * 1e6 * clock - self.center_hz
        add = partial(self.add, width_hz=radio.width_hz, snr_db=snr_db)
        if not radio.slots:
            wave, rate_hz = radio.wave(min(self.duration_s, 0.055), rng)
            piece = self.render(wave, rate_hz * clock, offset_hz, radio.width_hz, snr_db)
            for start_s in np.arange(0, self.duration_s, len(wave) / (rate_hz * clock)):
                self.place(piece, start_s)
            return 1
        period_s, hop, seen = radio.period_ms / 1e3 / clock, 0, 0
        for frame_s in np.arange(-rng.random() * period_s, self.duration_s, period_s):
            for start_ms, length_ms in radio.slots:
                offset_hz = offsets_hz[hop // radio.dwell % len(offsets_hz)]
                hop += 1
                if self.sees(offset_hz, radio.width_hz):
                    wave, rate_hz = radio.wave(length_ms / 1e3, rng)
                    start_s = frame_s + start_ms / 1e3
                    seen += add(wave, rate_hz * clock, start_s=start_s, offset_hz=offset_hz)
        return seen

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

    def as_hackrf(self):
        """Eight bits with the noise at three steps, and a spike at DC."""
        pairs = (3 * self.samples + np.complex64(4 - 3j)).view(np.float32)
        np.rint(pairs, out=pairs).clip(-128, 127, out=pairs)
        pairs /= 128
        return pairs.view(np.complex64)
