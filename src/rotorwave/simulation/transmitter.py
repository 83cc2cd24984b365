"""One link of an emitter, placed in a receiver's time and band."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from rotorwave.core.errors import InputError
from rotorwave.core.units import format_hz, format_rate
from rotorwave.links import Mode
from rotorwave.simulation.channel import Path, draw_path
from rotorwave.simulation.emitter import Emitter, modes_of
from rotorwave.simulation.hopping import hop_sequence
from rotorwave.simulation.receiver import Receiver
from rotorwave.simulation.schedule import schedule

# Links have been running for a while when the recording starts, so it can open in mid-burst.
_HEAD_START_S = (0.1, 1.1)
_FAR_END_LOSS_DB = (2.0, 8.0)
_HOP_STREAM, _TIMING_STREAM, _PAYLOAD_STREAM = 1, 2, 3


class Transmission(NamedTuple):
    """A packet as the receiver's clock and tuner measure it."""

    number: int
    start_s: float
    stop_s: float
    center_hz: float
    snr_db: float
    path: Path


@dataclass(frozen=True, kw_only=True)
class Transmitter:
    """``clock_ratio`` is its clock's speed over the receiver's; ``paths`` are (near, far end)."""

    mode: Mode
    channels_hz: tuple[float, ...]
    paths: tuple[Path, Path]
    epoch_s: float
    clock_ratio: float
    seed: int

    def transmissions(self) -> Iterator[Transmission]:
        """Every packet in the receiver's band that ends after time zero; the same on each call."""
        in_view = self.paths[0].snr_db
        hops = hop_sequence(
            self.mode.hopping,
            count=len(self.channels_hz),
            wanted={number for number, hz in enumerate(self.channels_hz) if hz in in_view},
            rng=np.random.default_rng([self.seed, _HOP_STREAM]),
        )
        packets = schedule(
            self.mode.timing,
            (self.channels_hz[number] for number in hops),
            np.random.default_rng([self.seed, _TIMING_STREAM]),
        )
        for number, packet in enumerate(packets):
            start_s = self.epoch_s + packet.start_s / self.clock_ratio
            stop_s = start_s + packet.duration_s / self.clock_ratio
            if stop_s > 0 and packet.channel_hz in in_view:
                path = self.paths[packet.reply]
                center_hz = packet.channel_hz * self.clock_ratio
                snr_db = path.snr_db[packet.channel_hz]
                yield Transmission(number, start_s, stop_s, center_hz, snr_db, path)

    def transmissions_before(self, end_s: float) -> Iterator[Transmission]:
        return itertools.takewhile(lambda sent: sent.start_s < end_s, self.transmissions())

    def payload_rng(self, sent: Transmission) -> np.random.Generator:
        return np.random.default_rng([self.seed, _PAYLOAD_STREAM, sent.number])


def channels_in_view(mode: Mode, receiver: Receiver) -> list[float]:
    return [hz for hz in mode.channels_hz if receiver.sees(hz, bandwidth_hz=mode.bandwidth_hz)]


def place_emitter(
    emitter: Emitter, receiver: Receiver, *, duration_s: float, rng: np.random.Generator
) -> list[Transmitter]:
    """The emitter's links that the receiver can see, on one clock and one timeline."""
    modes = modes_of(emitter.name)
    epoch_s = -rng.uniform(*_HEAD_START_S)
    placed = [
        _place_link(mode, emitter, receiver, epoch_s=epoch_s, rng=rng)
        for mode in modes
        if channels_in_view(mode, receiver)
    ]
    if modes and not placed:
        raise InputError(_out_of_band_message(emitter.name, modes[0], receiver))
    skip_s = _silence_to_skip_s(placed[0], duration_s, rng) if placed else 0.0
    return [replace(transmitter, epoch_s=epoch_s - skip_s) for transmitter in placed]


def _place_link(
    mode: Mode, emitter: Emitter, receiver: Receiver, *, epoch_s: float, rng: np.random.Generator
) -> Transmitter:
    in_view = channels_in_view(mode, receiver)
    channels_hz = next(band.centers_hz for band in mode.bands if in_view[0] in band.centers_hz)
    if mode.hopping.rule == "fixed":
        in_view = [_nearest(in_view, receiver.center_frequency_hz + emitter.offset_hz)]
    path = partial(
        draw_path,
        receiver,
        channels_hz=in_view,
        bandwidth_hz=mode.bandwidth_hz,
        echo_db=emitter.echo_db,
        rng=rng,
    )
    far_snr_db = emitter.snr_db - rng.uniform(*_FAR_END_LOSS_DB)
    return Transmitter(
        mode=mode,
        channels_hz=channels_hz,
        paths=(path(snr_db=emitter.snr_db), path(snr_db=far_snr_db)),
        epoch_s=epoch_s,
        clock_ratio=(1e6 + emitter.clock_error_ppm) / (1e6 + receiver.clock_error_ppm),
        seed=int(rng.integers(2**63)),
    )


def _silence_to_skip_s(main: Transmitter, duration_s: float, rng: np.random.Generator) -> float:
    """How far to wind on so that a whole burst is in the recording, if one fits."""
    first = next((sent for sent in main.transmissions() if sent.start_s >= 0), None)
    if first is None or first.stop_s <= duration_s:
        return 0.0
    return first.start_s - rng.random() * max(0.0, duration_s - (first.stop_s - first.start_s))


def _nearest(channels_hz: list[float], target_hz: float) -> float:
    return min(channels_hz, key=lambda hz: abs(hz - target_hz))


def _out_of_band_message(name: str, mode: Mode, receiver: Receiver) -> str:
    return (
        f"{name} has no channel in the band of a receiver at "
        f"{format_hz(receiver.center_frequency_hz)} and {format_rate(receiver.sample_rate_hz)}. "
        f"Its nearest is {format_hz(_nearest(mode.channels_hz, receiver.center_frequency_hz))}: "
        "tune there, raise the sample rate, or leave it out."
    )
