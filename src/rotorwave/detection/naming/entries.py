"""The link table as naming reads it: what each mode predicts of a measurement."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from rotorwave.detection.measurements import Modulation
from rotorwave.dsp.types import Doubles
from rotorwave.links import Link, Mode, schema

# A box's width over the table's. OFDM has sharp edges; how wide FSK looks depends on its filter.
# Echoes and receivers' filters narrow 802.11, and its skirts widen it.
_SHARP_WIDTHS, _SOFT_WIDTHS, _WIFI_WIDTHS = (0.93, 1.0), (0.62, 1.22), (0.3, 2.0)
# The share of its width that must be left of a signal that the band's edge cuts.
LEAST_CUT_WIDTH = 0.22
# A band of which only a part was seen may go on for this share of its frequency, either way.
_UNSEEN_SHARE = 0.035
# Two weak bursts on one channel with a shorter pause between them may be boxed as one.
_UNSEEN_PAUSE_S = 0.3e-3


@dataclass(frozen=True, eq=False)
class Entry:
    """One mode, under the link that it is reported as."""

    link: Link
    mode: Mode

    @cached_property
    def hops(self) -> bool:
        return self.mode.hopping.rule != "fixed"

    @cached_property
    def frames(self) -> schema.Frames | None:
        return self.mode.timing if isinstance(self.mode.timing, schema.Frames) else None

    @cached_property
    def clocked(self) -> bool:
        return bool(self.frames and not self.frames.jitter_s)

    @cached_property
    def scheduled(self) -> schema.Scheduled | None:
        return self.mode.timing if isinstance(self.mode.timing, schema.Scheduled) else None

    @cached_property
    def shares_its_channel(self) -> bool:
        """Whether a scheduler gives each burst its own part of the channel."""
        return bool(self.mode.min_bandwidth_hz) and not self.frames

    @cached_property
    def period_step_s(self) -> float | None:
        """What any period is a multiple of, if the standard leaves it open."""
        if self.scheduled:
            return min(self.scheduled.slot_s, self.scheduled.frame_s / 20)
        return self.frames.period_step_s if self.frames else None

    @cached_property
    def modulation(self) -> Modulation | None:
        """A LoRa mode that takes any spreading factor has no rate."""
        match waveform := self.mode.waveform:
            case schema.Ofdm() | schema.WifiOfdm():
                spacing_hz = waveform.subcarrier_spacing_hz
                rate_hz = 1 / (1 / spacing_hz + waveform.prefix_s)
                return Modulation("ofdm", rate_hz, subcarrier_spacing_hz=spacing_hz)
            case schema.WifiDsss():
                return Modulation("dsss", waveform.chip_rate_hz)
            case schema.Fsk(spreading="802.15.4"):
                return Modulation("o-qpsk", waveform.symbol_rate_hz)
            case schema.Fsk():
                return Modulation("fsk", waveform.symbol_rate_hz, waveform.deviation_hz)
            case schema.Lora(spreading_factor=factor):
                rate = self.mode.bandwidth_hz / 2**factor if factor else None
                return Modulation("lora", rate, spreading_factor=factor)
            case schema.FmVideo():
                return Modulation("fm-video", waveform.line_rate_hz)
            case schema.SweptTone():
                return Modulation("swept-tone")
            case schema.Unknown():
                return None

    @cached_property
    def widths_hz(self) -> tuple[float, float]:
        """The least and most that its boxes can measure, but for the size of a bin."""
        mode, (least, most) = self.mode, _SOFT_WIDTHS
        match mode.waveform:
            case schema.WifiOfdm() | schema.WifiDsss():
                least, most = _WIFI_WIDTHS
            case schema.Ofdm():
                least, most = _SHARP_WIDTHS
            case schema.SweptTone():
                least, most = 0.05, 1.5
            case schema.Fsk(deviation_hz=deviation_hz):
                # Gentle keying has a peaked spectrum, whose box holds only its top.
                least = min(least, 2 * deviation_hz / mode.bandwidth_hz)
        return (
            least * (1 - mode.bandwidth_tolerance) * (mode.min_bandwidth_hz or mode.bandwidth_hz),
            most * (1 + mode.bandwidth_tolerance) * mode.bandwidth_hz,
        )

    @cached_property
    def lengths_s(self) -> Doubles:
        """Rows of the least and most that each kind of burst lasts, with its share of them."""
        if not (frames := self.frames):
            return np.empty((0, 3))
        rows = [
            (slot.shortest_s or length_s, length_s, 0.25 if slot.reply else 1.0)
            for slot in frames.slots
            for length_s in ([max(slot.durations_s)] if slot.shortest_s else slot.durations_s)
        ]
        for slot, then in pairwise(frames.slots):
            lead_s = then.start_s - slot.start_s
            together = frames.slots_per_hop > 1 and not (slot.reply or then.reply)
            if together and lead_s - max(slot.durations_s) < _UNSEEN_PAUSE_S:
                rows.append((lead_s + then.durations_s[0], lead_s + then.durations_s[0], 1.0))
        table = np.unique(rows, axis=0)
        table[:, 2] /= table[:, 2].sum()
        return table

    @cached_property
    def slots_s(self) -> Doubles:
        return np.array([slot.start_s for slot in self.frames.slots] if self.frames else [])

    @cached_property
    def leads_s(self) -> Doubles:
        """The times from any slot to any other, or to itself."""
        return np.unique(np.subtract.outer(self.slots_s, self.slots_s))

    @cached_property
    def duty(self) -> float:
        """Of the transmitter's own packets, in view or not, when it has the least to send."""
        if not (frames := self.frames):
            return 1.0
        airtime_s = sum(
            slot.chance
            * (slot.shortest_s or float(np.average(slot.durations_s, weights=slot.weights or None)))
            for slot in frames.slots
            if not slot.reply
        )
        return airtime_s / (frames.period_s + frames.jitter_s / 2)

    @cached_property
    def packets_per_hop(self) -> float:
        slots = self.frames.slots if self.frames else ()
        own = sum(not slot.reply for slot in slots) / max(len(slots), 1)
        per_hop = self.frames.slots_per_hop if self.frames else 1
        return max(per_hop * own, 1) * self.mode.hopping.dwell[1]

    @cached_property
    def spacings_hz(self) -> tuple[float, ...]:
        return tuple({band.spacing_hz for band in self.mode.bands if band.spacing_hz})

    @cached_property
    def spans_hz(self) -> list[tuple[float, float, int]]:
        """Each band's lowest and highest centre, and how many channels a transmitter uses in it."""
        spans = []
        for band in self.mode.bands:
            low_hz, high_hz = band.range_hz or (min(band.centers_hz), max(band.centers_hz))
            count = len(band.centers_hz)
            reach_hz = _UNSEEN_SHARE * high_hz * band.partial
            spans.append((low_hz - reach_hz, high_hz + reach_hz, self.mode.hopping.used or count))
        return spans

    @cached_property
    def partial(self) -> bool:
        return all(band.partial for band in self.mode.bands)

    def covers(self, frequency_hz: float) -> bool:
        for (low_hz, high_hz, _), band in zip(self.spans_hz, self.mode.bands, strict=True):
            reach_hz = 0 if band.range_hz else self.mode.bandwidth_hz + 0.001 * frequency_hz
            if low_hz - reach_hz <= frequency_hz <= high_hz + reach_hz:
                return True
        return False


def entries_of(links: Mapping[str, Link]) -> list[Entry]:
    return [
        Entry(links[link.looks_like or name], mode)
        for name, link in sorted(links.items(), key=lambda item: item[1].looks_like is not None)
        for mode in link.modes
    ]
