"""A second signal generator, to test the detector on what it was not built from.

It shares no code and no table with rotorwave's simulator. Preambles, pilots, pulse shapes, burst
lengths, hop orders and the places of replies are drawn afresh for each transmitter, and what the
literature leaves open (Lightbridge's waveform, for one) is filled in differently.
"""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from scipy import fft, ndimage

import rotorwave


def detect(samples, rate_hz, **options):
    with rotorwave.Detector(rate_hz, **options) as detector:
        return detector.feed(samples) + detector.flush()


def overlap(detection, start_s, stop_s, low_hz, high_hz):
    """The area that a detection shares with a box, over the area that they cover together."""
    d = detection
    shared = max(0, min(d.stop_s, stop_s) - max(d.start_s, start_s))
    shared *= max(0, min(d.high_hz, high_hz) - max(d.low_hz, low_hz))
    areas = (d.stop_s - d.start_s) * (d.high_hz - d.low_hz), (stop_s - start_s) * (high_hz - low_hz)
    return shared / (sum(areas) - shared)


def gaussian(count, rng):
    return (rng.standard_normal(2 * count, np.float32) * np.float32(0.5**0.5)).view(np.complex64)


def fsk(length_s, rng, *, baud, deviation_hz, bt=None, preamble=24, code=None):
    count = int(length_s * baud)
    bits = rng.choice([-1.0, 1.0], count)
    if code is None:
        bits[:preamble] = np.resize([1, -1], min(preamble, count))
    else:
        bits = np.outer(bits[: count // len(code) + 1], code).ravel()[:count]
    tones = np.repeat(bits, 6)
    if bt:
        tones = ndimage.gaussian_filter1d(tones, 6 * 0.1325 / bt)
    return np.exp(2j * np.pi * np.cumsum(tones) * deviation_hz / (6 * baud)), 6 * baud


def ofdm(length_s, rng, *, spacing_hz, carriers, prefix=9 / 128, pilots=0):
    size = 2 ** int(np.ceil(np.log2(1.15 * carriers)))
    guard = round(prefix * size)
    count = max(1, round(length_s * spacing_hz * size / (size + guard)))
    used = np.r_[-(carriers // 2) : 0, 1 : carriers // 2 + 1]
    grid = np.zeros((count, size), complex)
    grid[:, used] = 1j ** rng.integers(4, size=(count, len(used)))
    if pilots:
        grid[::2, used[::pilots]] = 1.3 * np.sign(np.sin(used[::pilots] ** 2.0))
    symbols = fft.ifft(grid)
    return np.hstack([symbols[:, -guard:], symbols]).ravel(), size * spacing_hz


def droneid(length_s, rng):
    count, n = 9 if length_s > 600e-6 else 8, np.arange(601)
    grid = np.zeros((count, 1024), complex)
    grid[:, n - 300] = 1j ** rng.integers(4, size=(count, 601))
    for row, root in ((-6, 600), (-4, 147)):
        grid[row, n - 300] = np.exp(-1j * np.pi * root * n * (n + 1) / 601)
    grid[:, 0] = 0
    guards = [80, *[72] * (count - 2), 80]
    parts = [np.r_[s[-g:], s] for s, g in zip(fft.ifft(grid), guards, strict=True)]
    return np.concatenate(parts), 15.36e6


def lora(length_s, rng, *, factor, width_hz):
    chips = 2**factor
    shifts = rng.integers(chips, size=int(length_s * width_hz / chips) + 1)
    shifts[:10] = 0
    sweep = (np.arange(2 * chips) / 2 + shifts[:, None]) % chips / chips - 0.5
    sweep[12:14] *= -1
    return np.exp(1j * np.pi * np.cumsum(sweep))[: int(2 * length_s * width_hz)], 2 * width_hz


def video(length_s, rng, *, line_hz, swing_hz):
    """A picture of drifting bars. Whole lines only, with a pause in the picture each field."""
    lines, x = np.arange(int(length_s * line_hz) + 1)[:, None], np.arange(1024) / 1024
    bars = np.sin(rng.uniform(5, 30) * x + lines / rng.uniform(30, 300)).astype(np.float32)
    level = np.where((x > 0.16) & (x < 0.97) & (lines % 287 > 20), 0.62 + 0.3 * bars, 0.3)
    level[:, :76] = 0
    turns = np.cumsum(level - level.mean(), dtype=float) * (swing_hz / (1024 * line_hz))
    return np.exp(2j * np.pi * (turns % 1).astype(np.float32)), 1024 * line_hz


@dataclass(frozen=True)
class Radio:
    """``slots`` are (start, length) in ms; ``channels`` is (first, spacing, count) in MHz."""

    wave: object
    width_hz: float
    period_ms: float
    slots: tuple
    channels: tuple = (0, 0, 1)
    dwell: int = 1
    used: int = 0


def radios(rng):
    """Each link's modes, as one maker might have built them."""
    pick, anywhere = rng.choice, rng.uniform

    def keyed(baud, deviation_hz, **more):
        more = {"bt": pick([0, 0.5, 1]), "preamble": pick([16, 32, 48])} | more
        return partial(fsk, baud=baud, deviation_hz=deviation_hz, **more)

    def lte(carriers, spacing_hz=15e3):
        return partial(ofdm, spacing_hz=spacing_hz, carriers=carriers, pilots=pick([0, 6]))

    def chirp(factor):
        return partial(lora, factor=factor, width_hz=812.5e3)

    def about(length_ms):
        return length_ms * anywhere(0.94, 1.06)

    barker, elrs = [1, 1, 1, -1, -1, -1, 1, -1, -1, 1, -1], (2400.4, 1, 80)
    unpublished = partial(
        ofdm, spacing_hz=pick([10.9375e3, 15e3, 39e3]), prefix=pick([1 / 8, 1 / 16])
    )
    spacing_hz = unpublished.keywords["spacing_hz"]
    uplink = [
        keyed(800e3, 280e3),
        keyed(1e6, 250e3),
        partial(unpublished, carriers=int(1.2e6 / spacing_hz)),
    ]
    downlink = partial(unpublished, carriers=int(9.4e6 / spacing_hz))
    dsm, dsm_ms = keyed(1e6, 250e3, bt=0.5, code=pick([-1, 1], 64)), anywhere(1.0, 1.5)
    flysky = keyed(500e3, anywhere(150e3, 220e3))
    return {
        "dji-droneid": [Radio(droneid, 9e6, 200, ((0, ms),)) for ms in (0.643, 0.572)],
        "ocusync-video": [
            Radio(lte(1201), 18e6, 4, ((0, anywhere(0.94, 1.1)),)),
            Radio(lte(1201), 18e6, 8.7, ((0, 1.09), (2.9, 2.13), (5.8, 1.09))),
            Radio(lte(601), 9e6, 3, ((0, 1.0),)),
            Radio(lte(1185), 17.8e6, 5, ((0, anywhere(1.3, 2.9)), (3.2, anywhere(0.3, 1)))),
            Radio(lte(567, 30e3), 17e6, 2.5, ((0, anywhere(0.45, 0.6)),)),
            Radio(lte(301, 30e3), 9e6, 2.5, ((0, anywhere(0.45, 0.6)),)),
        ],
        "ocusync-control": [
            Radio(lte(73), 1.1e6, 10, ((0, 0.5), (4, 0.5)), (2402, 1, 78)),
            Radio(lte(145), 2.2e6, 10, ((0, 0.5), (4, 0.5)), (2402.3, 3, 26)),
            Radio(lte(293), 4.4e6, 10, ((0, 0.548), (6, 0.548)), (2404.5, 5, 14)),
            Radio(lte(161, 30e3), 4.8e6, 2.5, ((0, 0.43),), (2404.5, 5, 14)),
        ],
        "lightbridge": [
            Radio(downlink, 9.4e6, 14, ((0, 9.78),)),
            Radio(uplink[rng.integers(3)], 1.2e6, 14, ((0, 2.17),), (2404, 1.7, 45)),
        ],
        "analog-fpv": [
            Radio(partial(video, line_hz=hz, swing_hz=anywhere(4e6, 10e6)), 9e6, 0, ())
            for hz in (15734, 15625)
        ],
        "expresslrs": [
            Radio(chirp(5), 812.5e3, 2, ((0, 1.507),), elrs, 4),
            Radio(chirp(6), 812.5e3, 4, ((0, 3.3),), elrs, 4),
            Radio(chirp(7), 812.5e3, 6.666, ((0, 5.871),), elrs, 4),
            Radio(chirp(8), 812.5e3, 20, ((0, 10.798),), elrs, 2),
            Radio(keyed(650e3, 162e3, bt=1), 0.6e6, pick([1, 2]), ((0, 0.389),), elrs, 2),
        ],
        "frsky": [
            Radio(keyed(pick([70e3, 77e3]), 57.1e3), 0.2e6, 9, ((0, about(4.3)),), (2404, 1.5, 47)),
            Radio(keyed(100e3, 69.8e3), 0.26e6, 9, ((0, about(3.3)),), (2404, 1.5, 47)),
            Radio(keyed(31e3, 31.7e3), 0.1e6, 9, ((0, about(7.2)),), (2404, 1.5, 47)),
            Radio(keyed(100e3, 50e3), 0.21e6, 7, ((0, 2.845),), (2404, 1.5, 47)),
        ],
        "futaba": [
            Radio(keyed(1.5e6, 5e5, code=barker), 1.76e6, 7, ((0, 1.88),), (2405.376, 2.048, 36)),
            Radio(keyed(128.1e3, 38.1e3), 0.2e6, 6.8, ((0, 1.44), (1.625, 1.44)), (2404, 1.4996, 30), 2),
        ],
        "graupner-hott": [
            Radio(keyed(249.9e3, 62.5e3), 0.3e6, 10, ((0, about(3.71)), (anywhere(4.3, 7), 1.92)), (2404, 1.014, 75), 2)
        ],
        "flysky": [
            Radio(flysky, 0.85e6, 3.85, ((0, about(1.25)),), (2400.5, 0.5, 164), used=16),
            Radio(flysky, 0.85e6, 1.51, ((0, about(0.5)),), (2400.5, 0.5, 164), used=16),
        ],
        "spektrum": [
            Radio(dsm, 1e6, ms, ((0, dsm_ms), (4.01, dsm_ms)), (2403, 2, 37), used=23)
            for ms in (11, 22)
        ],
    }  # fmt: skip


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


@dataclass(frozen=True)
class Packet:
    samples: np.ndarray
    rate_hz: float
    width_hz: float
    channels_mhz: tuple


def real_packets(folder, kinds=("wifi", "ble")):
    """The real captures whose names begin with one of ``kinds``, without their silent ends."""
    facts = {
        "wifi": (17e6, (2412, 2437, 2462)),
        "ble": (1e6, tuple(range(2402, 2481, 2))),
        "zigbee": (2e6, tuple(range(2405, 2481, 5))),
    }
    packets = []
    for kind in kinds:
        for path in sorted(Path(folder, "captures").glob(f"{kind}*.sigmf-meta")):
            recording = rotorwave.open(path)
            samples = recording[:]
            loud = np.flatnonzero(np.abs(samples) > 0.2 * np.abs(samples).max())
            packets.append(
                Packet(samples[loud[0] : loud[-1]], recording.sample_rate_hz, *facts[kind])
            )
    return packets


def published_boxes(folder):
    """The DroneID bursts of the Mavic capture, as (start sample, stop sample, low Hz, high Hz)."""
    metadata = json.loads(Path(folder, "captures", "mavic-air-2.sigmf-meta").read_text())
    return [
        (start := box["core:sample_start"], start + box["core:sample_count"], *edges_hz)
        for box in metadata["annotations"]
        if box["core:label"] == "dji-droneid"
        for edges_hz in [(box["core:freq_lower_edge"], box["core:freq_upper_edge"])]
    ]


def real_drone_signals(folder):
    """One DroneID burst and the FPV video, by link. Each is 25 dB or more above its own noise."""
    mavic, fpv = (
        rotorwave.open(Path(folder, "captures", f"{name}.sigmf-meta"))
        for name in ("mavic-air-2", "analog-fpv")
    )
    start, stop, low_hz, high_hz = published_boxes(folder)[0]
    burst, center_hz = mavic[start:stop], (low_hz + high_hz) / 2 - mavic.center_frequency_hz
    spectrum = np.roll(fft.fft(burst), -round(center_hz / mavic.sample_rate_hz * len(burst)))
    spectrum[abs(fft.fftfreq(len(burst), 1 / mavic.sample_rate_hz)) > 5e6] = 0
    shares = rotorwave.dsp.welch_psd(fpv[:]).cumsum()
    low, high = shares.searchsorted(np.array([0.005, 0.995]) * shares[-1]) / len(shares)
    return {
        "dji-droneid": Packet(fft.ifft(spectrum), mavic.sample_rate_hz, 9e6, ()),
        "analog-fpv": Packet(fpv[:], fpv.sample_rate_hz, (high - low) * fpv.sample_rate_hz, ()),
    }
