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
from rotorwave.links.schema import Contention, Scheduled
from rotorwave.simulation.channel import Path, draw_path
from rotorwave.simulation.emitter import Emitter, modes_of
from rotorwave.simulation.hopping import hop_sequence
from rotorwave.simulation.receiver import Receiver
from rotorwave.simulation.schedule import draw_width_hz, schedule
from rotorwave.simulation.waveforms.modulators import MODULATORS, narrowed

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
    bandwidth_hz: float
    snr_db: float
    path: Path


@dataclass(frozen=True, kw_only=True)
class Transmitter:
    """``clock_ratio`` is its clock's speed over the receiver's; ``paths`` are (near, far end)."""

    mode: Mode
    receiver: Receiver
    channels_hz: tuple[float, ...]
    paths: tuple[Path, Path]
    epoch_s: float
    clock_ratio: float
    seed: int

    def transmissions(self) -> Iterator[Transmission]:
        """Every packet in the receiver's band that ends after time zero; the same on each call."""
        in_view = self.paths[0].snr_db
        shifted_hz = self.channels_hz[self.mode.hopping.reply_shift :]
        pairs_hz = list(zip(self.channels_hz, shifted_hz, strict=False))
        wanted = {number for number, pair in enumerate(pairs_hz) if in_view.keys() & pair}
        if self.mode.hopping.dwell != (1, 1):
            tuned_hz = self.receiver.center_frequency_hz
            wanted = {min(wanted, key=lambda number: abs(self.channels_hz[number] - tuned_hz))}
        hops = hop_sequence(
            self.mode.hopping,
            count=len(pairs_hz),
            wanted=wanted,
            rng=np.random.default_rng([self.seed, _HOP_STREAM]),
        )
        packets = schedule(
            self.mode,
            (self.channels_hz[number] for number in hops),
            np.random.default_rng([self.seed, _TIMING_STREAM]),
        )
        reply_channels_hz = dict(pairs_hz)
        for number, packet in enumerate(packets):
            start_s = self.epoch_s + packet.start_s / self.clock_ratio
            stop_s = start_s + packet.duration_s / self.clock_ratio
            channel_hz = reply_channels_hz[packet.channel_hz] if packet.reply else packet.channel_hz
            if stop_s <= 0 or channel_hz not in in_view:
                continue
            width_hz = packet.bandwidth_hz or self.mode.bandwidth_hz
            if self.receiver.sees(channel_hz + packet.offset_hz, bandwidth_hz=width_hz):
                path = self.paths[packet.reply]
                center_hz = (channel_hz + packet.offset_hz) * self.clock_ratio
                snr_db = path.snr_db[channel_hz]
                yield Transmission(number, start_s, stop_s, center_hz, width_hz, snr_db, path)

    def transmissions_before(self, end_s: float) -> Iterator[Transmission]:
        return itertools.takewhile(lambda sent: sent.start_s < end_s, self.transmissions())

    def payload_rng(self, sent: Transmission, *part: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, _PAYLOAD_STREAM, sent.number, *part])


def channels_in_view(mode: Mode, receiver: Receiver) -> list[float]:
    return [hz for hz in mode.channels_hz if receiver.sees(hz, bandwidth_hz=mode.bandwidth_hz)]


def place_emitter(
    emitter: Emitter, receiver: Receiver, *, duration_s: float, rng: np.random.Generator
) -> list[Transmitter]:
    """The emitter's links that the receiver can see, on one clock and one timeline."""
    epoch_s = -rng.uniform(*_HEAD_START_S)
    modes = [_of_one_device(mode, rng) for mode in modes_of(emitter.name, emitter.links)]
    placed = [
        _place_link(mode, emitter, receiver, epoch_s=epoch_s, rng=rng)
        for mode in modes
        if channels_in_view(mode, receiver)
    ]
    if modes and not placed:
        raise InputError(_out_of_band_message(emitter.name, modes[0], receiver))
    skip_s = _silence_to_skip_s(placed[0], duration_s, rng) if placed else 0.0
    return [replace(transmitter, epoch_s=epoch_s - skip_s) for transmitter in placed]


def _of_one_device(mode: Mode, rng: np.random.Generator) -> Mode:
    """A link of several widths keeps to one, unless its packets share out one channel."""
    if mode.min_bandwidth_hz is None:
        return mode
    if not MODULATORS[type(mode.waveform)].any_width:
        return replace(mode, min_bandwidth_hz=None)
    if isinstance(mode.timing, Contention | Scheduled):
        return mode
    width_hz = draw_width_hz(mode, rng)
    waveform = narrowed(mode.waveform, width_hz / mode.bandwidth_hz)
    return replace(mode, bandwidth_hz=width_hz, min_bandwidth_hz=None, waveform=waveform)


def _place_link(
    mode: Mode, emitter: Emitter, receiver: Receiver, *, epoch_s: float, rng: np.random.Generator
) -> Transmitter:
    in_view = channels_in_view(mode, receiver)
    if mode.hopping.rule == "fixed":
        in_view = [_nearest(in_view, receiver.center_frequency_hz + emitter.offset_hz)]
    # Regions' grids overlap, and a transmitter keeps to one.
    channels_hz = next(hz for hz in map(mode.channels_in, mode.bands) if in_view[0] in hz)
    in_view = sorted(set(in_view) & set(channels_hz), key=channels_hz.index)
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
        receiver=receiver,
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
