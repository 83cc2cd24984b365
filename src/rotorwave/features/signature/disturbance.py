"""Training copies of segments: farther away, among household devices, or from another sitting."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.random import Generator

from rotorwave.dsp import resample, shift_frequency
from rotorwave.dsp.types import Floats, Samples
from rotorwave.features.augmentation import generator_for
from rotorwave.features.masking import gaussian_noise
from rotorwave.features.signature.evidence import Evidence
from rotorwave.features.signature.extractor import SignatureFeatures
from rotorwave.features.signature.snr_map import MapLayout
from rotorwave.simulation import Emitter, Receiver
from rotorwave.simulation.interferers import interferer_modes
from rotorwave.simulation.propagation import render, split_into_pieces
from rotorwave.simulation.transmitter import place_emitter

# A narrower receiver is not where these links are, or could not tell them from noise.
INTERFERENCE_RATES_HZ = (2e6, 500e6)
# The mean number of each on the air. Each copy has from none to twice as many.
_CROWD = {"wifi": 1.0, "bluetooth": 1.5, "zigbee": 0.3, "microwave-oven": 0.1}
_INTERFERER_SNR_DB = (0.0, 25.0)
_CENTERS_HZ = (2425e6, 2455e6)
# These bound the memory that the simulated devices take, to about 100 MB.
_DEVICES = 40
_DEVICE_SAMPLES = 1 << 22
_ALL_DEVICE_SAMPLES = 12e6
_NOISE_CHANCE = 0.65
# A segment whose bursts stand less far above the floor has no SNR to spare.
_LEAST_LEVEL_DB = 4.0
_NOISE_TAPE_SAMPLES = 1 << 21
# Sensors and remotes are timed by RC oscillators, which differ by a few percent.
_CLOCK_PERCENT = 3
# Of the band: a step of the map's frequency axis, and so too little to leave a channel.
_MOST_SHIFT = 1 / 64
_CUT_CHANCE, _CUT_SHARES = 0.5, (0.1, 0.6)
_CLIP_CHANCE, _CLIP_SHARES = 0.3, (0.4, 1.0)


@dataclass(frozen=True)
class DisturbedCopies:
    """The features of a ``share`` of the segments. One that was left alone gives NaN."""

    extractor: SignatureFeatures
    sample_rate_hz: float
    interferers: tuple[str, ...]
    adds_noise: bool
    share: float
    seed: tuple[int, int]
    # Part of the cache's key. Raise it when the copies change.
    revision: int = 2

    @property
    def min_samples(self) -> int:
        return self.extractor.min_samples

    @property
    def shape(self) -> tuple[int, ...]:
        return self.extractor.shape

    def __call__(self, segments: Samples) -> Floats:
        features = np.full((len(segments), *self.shape), np.nan, np.float32)
        for row, segment in zip(features, segments, strict=True):
            rng = generator_for(self.seed, segment[:4096].tobytes())
            if rng.random() < self.share and (copy := self.disturb(segment, rng)) is not None:
                row[:] = self.extractor(copy[None])[0]
        return features

    def disturb(self, segment: Samples, rng: Generator) -> Samples | None:
        evidence = Evidence(segment, MapLayout(self.extractor.segment_samples))
        if evidence.constant or not evidence.readable:
            return None
        floor = evidence.steady_floor or evidence.snr_map.floor
        level_db = 10 * np.log10(np.quantile(evidence.snr_map.coarse / floor, 0.9, axis=0).max())
        crowding = rng.uniform(0, 2)
        links = [x for x in self.interferers for _ in range(rng.poisson(crowding * _CROWD[x]))]
        loss_db = 0.0
        if self.adds_noise and level_db > _LEAST_LEVEL_DB and rng.random() < _NOISE_CHANCE:
            # Longer segments show fainter signals: down to 6 dB at 12,500 samples, -9 at a million.
            faintest_db = 6 - 8 * np.log10(len(segment) / 12_500)
            loss_db = max(0.0, (level_db - faintest_db) * rng.uniform(0.3, 1))
        moves = self.adds_noise and is_narrow(self.sample_rate_hz) and evidence.holds_signal
        if not (links or loss_db or moves):
            return None
        # On the scale of the noise, which has unit power.
        copy = segment * np.float32((np.median(floor) * evidence.power) ** -0.5)
        if moves:
            copy = _retimed(copy, rng)
        # A copy whose signal has drowned would teach that interference is its class.
        for share in (1, 0.6) if loss_db else ():
            weaker = _weakened(copy, rng, loss_db=share * loss_db)
            if Evidence(weaker, evidence.layout).holds_signal:
                copy = weaker
                break
        for link in links:
            _add_link(copy, rng, link=link, sample_rate_hz=self.sample_rate_hz)
        return _clipped(copy, rng) if moves and rng.random() < _CLIP_CHANCE else copy


def is_narrow(sample_rate_hz: float) -> bool:
    """Whether this is a receiver of sub-GHz sensors, which sees one transmitter at a time."""
    return sample_rate_hz < INTERFERENCE_RATES_HZ[0]


def _retimed(samples: Samples, rng: Generator) -> Samples:
    """On another clock and carrier, and perhaps with its first or last packets missing."""
    length, percent = len(samples), int(rng.integers(-_CLOCK_PERCENT, _CLOCK_PERCENT + 1))
    samples = resample(samples - samples.mean(), from_hz=100, to_hz=100 + percent)
    samples = np.pad(samples, (0, max(0, length - len(samples))), "reflect")[:length]
    if rng.random() < _CUT_CHANCE:
        cut, tape = round(rng.uniform(*_CUT_SHARES) * length), _noise_tape()
        pause = np.resize(tape[rng.integers(len(tape) // 2) :][:cut], cut)
        late = rng.random() < 0.5
        samples = np.concatenate(
            [pause, samples[: length - cut]] if late else [samples[cut:], pause]
        )
    return shift_frequency(samples, shift_hz=rng.uniform(-1, 1) * _MOST_SHIFT, sample_rate_hz=1)


def _clipped(samples: Samples, rng: Generator) -> Samples:
    values = samples.view(np.float32)
    limit = np.float32(np.quantile(abs(values[::7]), 0.99) * rng.uniform(*_CLIP_SHARES))
    return values.clip(-limit, limit).view(np.complex64)


def _weakened(samples: Samples, rng: Generator, *, loss_db: float) -> Samples:
    """Noise is added until it has unit power again."""
    tape, power = _noise_tape(), 1 - 10 ** (-loss_db / 10)
    samples = samples * np.float32(10 ** (-loss_db / 20))
    for start in range(0, len(samples), len(tape) // 2):
        piece = samples[start : start + len(tape) // 2]
        piece += tape[rng.integers(len(tape) // 2) :][: len(piece)] * np.float32(power**0.5)
    return samples


@lru_cache(maxsize=1)
def _noise_tape() -> Samples:
    """Drawing noise afresh would take longer than the features do."""
    return gaussian_noise(np.random.default_rng(0), (_NOISE_TAPE_SAMPLES,))


def _add_link(samples: Samples, rng: Generator, *, link: str, sample_rate_hz: float) -> None:
    """One of a few simulated devices, at a random level and time, and mirrored or not."""
    length = min(len(samples), _DEVICE_SAMPLES)
    devices = max(2, round(_CROWD[link] * min(_DEVICES, _ALL_DEVICE_SAMPLES / length)))
    gain = np.float32(10 ** (rng.uniform(*_INTERFERER_SNR_DB) / 20))
    bursts = _device(link, int(rng.integers(devices)), sample_rate_hz, length)
    mirrored = rng.random() < 0.5
    for start in range(-rng.integers(length), len(samples), length):
        for first, burst in bursts:
            part = burst[max(0, -start - first) : max(0, len(samples) - start - first)]
            place = samples[max(0, start + first) :][: len(part)]
            place += gain * (part.conj() if mirrored else part)


@lru_cache(maxsize=3 * _DEVICES)
def _device(link: str, number: int, rate_hz: float, length: int) -> list[tuple[int, Samples]]:
    """Its bursts at 0 dB, each with its first sample. Simulating is most of a copy's cost."""
    rng = np.random.default_rng([number, *link.encode()])
    receiver = Receiver(sample_rate_hz=rate_hz, center_frequency_hz=rng.uniform(*_CENTERS_HZ))
    modes = interferer_modes(link, receiver)
    if not modes:
        return []
    offset_hz, duration_s = rng.uniform(-0.5, 0.5) * rate_hz, length / rate_hz
    emitter = Emitter(modes[number % len(modes)].full_name, snr_db=0, offset_hz=offset_hz)
    return [
        (piece.first_sample, render(piece, receiver))
        for sender in place_emitter(emitter, receiver, duration_s=duration_s, rng=rng)
        for piece in split_into_pieces(sender, sample_rate_hz=rate_hz, duration_s=duration_s)
    ]
