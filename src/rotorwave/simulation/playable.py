"""Refusing an entry that is enough to know a link by, but that no transmitter could follow."""

import math
from collections.abc import Iterator

from rotorwave.core.errors import InputError
from rotorwave.links.schema import (
    Contention,
    FmVideo,
    Frames,
    Fsk,
    Lora,
    Mode,
    Ofdm,
    SweptTone,
    WifiOfdm,
)

_QAM_ORDERS = {4, 16, 64, 256, 1024, 4096}


def check_playable(mode: Mode) -> None:
    for met, demand in (*_waveform_demands(mode), *_timing_demands(mode), *_hop_demands(mode)):
        if not met:
            raise InputError(f"{mode.full_name} cannot be simulated. Give it {demand}.")


def _waveform_demands(mode: Mode) -> Iterator[tuple[bool, str]]:
    waveform = mode.waveform
    if isinstance(waveform, Ofdm | WifiOfdm):
        orders = set(waveform.qam_orders)
        yield bool(orders) and orders <= _QAM_ORDERS, "qam_orders from 4, 16, 64 and so on"
        width_hz = waveform.subcarriers * waveform.subcarrier_spacing_hz
        yield width_hz <= 1.2 * mode.bandwidth_hz, "subcarriers that fit into bandwidth_hz"
    if isinstance(waveform, Ofdm):
        yield 0 <= waveform.long_prefix_s <= 1e-2, "a long_prefix_s in seconds"
    if isinstance(waveform, WifiOfdm):
        odd = waveform.subcarriers % 2 == 1
        yield odd and waveform.subcarriers >= 53, "an odd number of subcarriers, 53 or more"
    if isinstance(waveform, Fsk) and waveform.gaussian_bt is not None:
        yield 0.01 <= waveform.gaussian_bt <= 100, "a gaussian_bt from 0.01 to 100, or none"
    if isinstance(waveform, Fsk | Lora):
        yield waveform.preamble_symbols >= 0, "preamble_symbols of 0 or more"
    if isinstance(waveform, SweptTone):
        yield abs(waveform.sweep_hz) <= 2 * mode.bandwidth_hz, "a sweep_hz near its bandwidth_hz"
    if isinstance(waveform, FmVideo):
        lines = 0 <= 2 * waveform.blank_lines < waveform.lines_per_frame
        yield 18 <= waveform.lines_per_frame <= 2000, "lines_per_frame from 18 to 2000"
        yield lines, "lines_per_frame of over twice its blank_lines"
        yield 0 < waveform.sync_s < 20e-6, "a sync_s in seconds"
        yield 1e5 < waveform.color_carrier_hz < 1e8, "a color_carrier_hz in hertz"


def _timing_demands(mode: Mode) -> Iterator[tuple[bool, str]]:
    timing = mode.timing
    if isinstance(timing, Frames):
        starts_s = [slot.start_s for slot in timing.slots]
        in_order = starts_s == sorted(starts_s) and starts_s[-1] - starts_s[0] < timing.period_s
        yield in_order, "slots in order of start_s, all within one period_s"
        yield 0 <= timing.jitter_s <= 100, "a jitter_s from 0 to 100"
        yield 1 <= timing.slots_per_hop <= 1000, "slots_per_hop from 1 to 1000"
        for slot in timing.slots:
            yield 0.001 <= slot.chance <= 1, "a chance from 0.001 to 1 in each slot"
            if slot.weights:
                positive = min(slot.weights) >= 0 and 0 < sum(slot.weights) < math.inf
                paired = len(slot.weights) == len(slot.durations_s)
                yield positive and paired, "one weight for each of durations_s, or no weights"
    if isinstance(timing, Contention):
        spaces_s = (timing.ack_s, timing.sifs_s, timing.slot_s)
        yield all(1e-6 <= s <= 1 for s in spaces_s), "ack_s, sifs_s and slot_s in seconds"
        for flow in timing.flows:
            yield 1 <= flow.packets[0] <= flow.packets[1], "packets as [least, most], from 1"
            yield all(1e-6 <= s <= 10 for s in flow.duration_s), "each duration_s in seconds"


def _hop_demands(mode: Mode) -> Iterator[tuple[bool, str]]:
    hopping = mode.hopping
    for band in mode.bands:
        count = len(mode.channels_in(band)) - hopping.reply_shift
        yield count >= max(1, hopping.reply_shift), "a reply_shift of at most half of each band"
        if hopping.rule == "step":
            modulus, (least, most) = hopping.modulus or count, hopping.steps
            yield count <= modulus <= 100_000, "a modulus of at least its number of channels"
            coprime = any(math.gcd(step, modulus) == 1 for step in range(least, most + 1))
            yield coprime, f"steps of which one shares no factor with {modulus}"
        if hopping.rule == "shuffle":
            spread = hopping.stride >= 1 and hopping.sub_bands >= 1
            yield spread, "a stride and sub_bands of 1 or more"
            allowed = count // max(1, hopping.stride)
            used = hopping.used or allowed
            yield 1 <= used <= allowed, "no more used than it has channels"
            most = math.ceil(used / max(1, hopping.sub_bands))
            even = hopping.sub_bands <= used and most * hopping.sub_bands <= allowed
            yield even, "sub_bands that each have room for their share of the used channels"
        if hopping.rule == "random":
            yield 0 <= hopping.stay_chance < 1, "a stay_chance from 0 to under 1"
