"""The link table as the detector reads it: which shapes a mode has, and which tests show it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache, partial
from itertools import compress, pairwise
from typing import Any

import numpy as np

from rotorwave.detection.bursts.burst import Burst
from rotorwave.detection.bursts.grid import CellGrid
from rotorwave.detection.bursts.zadoff_chu import has_chirp
from rotorwave.detection.waveforms import chirps, keying, ofdm
from rotorwave.detection.waveforms.snippet import Finding, Snippet
from rotorwave.dsp.types import Doubles
from rotorwave.links import Link, Mode, schema

# A test whose score reaches this has shown its waveform.
SHOWN = 11.0
# Measured width over the table's. OFDM has sharp edges; how wide FSK looks depends on its filter.
_OFDM_WIDTHS, _OTHER_WIDTHS = (0.75, 1.2), (0.5, 1.45)
# Echoes and receivers' filters narrow 802.11, and its skirts widen it.
_WIFI_WIDTHS = (0.25, 2.4)
# The share of its width that must be left of a signal that the band's edge cuts.
LEAST_CUT_WIDTH = 0.22
_UNSEEN_PAUSE_S = 0.3e-3


WaveformTest = Callable[[Snippet], Finding]


@cache
def _test(function: Callable[..., Finding], **settings: Any) -> WaveformTest:
    """Modes with the same waveform get the same object, so a burst takes each test only once."""
    return partial(function, **settings)


def _tests_of(mode: Mode) -> tuple[WaveformTest, ...]:
    """The most telling test comes first."""
    match mode.waveform:
        case schema.Ofdm(subcarrier_spacing_hz=spacing_hz, prefix_s=prefix_s):
            return (_test(ofdm.find_prefix, spacing_hz=spacing_hz, prefixes_s=(prefix_s,)),)
        case schema.WifiOfdm(subcarrier_spacing_hz=spacing_hz, prefix_s=prefix_s):
            both_s = (prefix_s, prefix_s / 2)
            return (_test(ofdm.find_prefix, spacing_hz=spacing_hz, prefixes_s=both_s),)
        case schema.WifiDsss(chip_rate_hz=chip_rate_hz):
            return (_test(keying.find_barker_code, chip_rate_hz=chip_rate_hz),)
        case schema.Fsk(symbol_rate_hz=rate_hz, spreading="802.15.4"):
            functions = keying.find_zigbee_code, keying.find_symbol_clock
            return tuple(_test(function, rate_hz=rate_hz) for function in functions)
        case schema.Fsk(symbol_rate_hz=rate_hz):
            return (_test(keying.find_symbol_clock, rate_hz=rate_hz),)
        case schema.Lora(spreading_factor=factor):
            width_hz = mode.bandwidth_hz
            return (_test(chirps.find_chirps, bandwidth_hz=width_hz, spreading_factor=factor),)
        case schema.SweptTone():
            return (_test(keying.find_swept_tone),)
        case schema.FmVideo():
            return ()


@dataclass(frozen=True, eq=False)
class Signature:
    """One mode, under the name of the link that it is reported as."""

    link: Link
    mode: Mode
    grid: CellGrid

    @cached_property
    def tests(self) -> tuple[WaveformTest, ...]:
        return _tests_of(self.mode)

    @cached_property
    def hops(self) -> bool:
        return self.mode.hopping.rule != "fixed"

    @cached_property
    def channels_hz(self) -> Doubles:
        return np.array(self.mode.channels_hz)

    @cached_property
    def has_references(self) -> bool:
        return isinstance(self.mode.waveform, schema.Ofdm) and has_chirp(self.mode.waveform)

    @cached_property
    def slots(self) -> tuple[schema.Slot, ...]:
        """Two weak bursts in quick succession on one channel may also be seen as one."""
        if not isinstance(timing := self.mode.timing, schema.Frames):
            return ()
        slots = list(timing.slots)
        for index, (slot, then) in enumerate(pairwise(timing.slots)):
            lead_s = then.start_s - slot.start_s
            together = timing.slots_per_hop > 1 and not (slot.reply or then.reply)
            if together and lead_s - max(slot.durations_s) < _UNSEEN_PAUSE_S:
                joined_s = lead_s + then.durations_s[0]
                slots[index] = replace(slot, durations_s=(*slot.durations_s, joined_s))
        return tuple(slots)

    @cached_property
    def lengths_s(self) -> tuple[float, ...]:
        """Of the bursts that the transmitter itself sends; empty if they can have any length."""
        return tuple(sorted({s for slot in self.slots if not slot.reply for s in slot.durations_s}))

    @cached_property
    def widths_hz(self) -> tuple[float, float]:
        """The least and most that its bursts can measure."""
        least, most = _OTHER_WIDTHS
        match self.mode.waveform:
            case schema.Ofdm():
                least, most = _OFDM_WIDTHS
            case schema.WifiOfdm() | schema.WifiDsss():
                least, most = _WIFI_WIDTHS
            case schema.SweptTone():
                least = 0
        width_hz = self.mode.bandwidth_hz
        return least * width_hz - self.grid.bin_hz, most * width_hz + 2 * self.grid.bin_hz

    @cached_property
    def length_range_s(self) -> tuple[float, float]:
        """A drone's bursts must be of about the right length; others only not too long."""
        if not self.slots:
            return 0.0, math.inf
        longest_s = max(s for slot in self.slots for s in slot.durations_s)
        least_s = self.lengths_s[0] - self.slack_s(self.lengths_s[0]) if self.link.drone else 0.0
        return least_s, longest_s + self.slack_s(longest_s)

    def slack_s(self, length_s: float) -> float:
        return self.mode.length_tolerance * length_s + 0.7 * self.grid.column_s

    @cached_property
    def least_cut_hz(self) -> float:
        return min(self.widths_hz[0], LEAST_CUT_WIDTH * self.mode.bandwidth_hz)

    def fits_width(self, burst: Burst) -> bool:
        least_hz, most_hz = self.widths_hz
        return (self.least_cut_hz if burst.cut else least_hz) <= burst.width_hz <= most_hz


class Shapes:
    """Finds the modes whose width and length a burst has, for many bursts at once."""

    def __init__(self, signatures: Sequence[Signature]) -> None:
        self._signatures = signatures
        limits = [(s.least_cut_hz, *s.widths_hz, *s.length_range_s) for s in signatures]
        self._limits = np.reshape(limits, (-1, 5)).T
        self._chosen = lru_cache(maxsize=4096)(self._choose)

    def fitting(self, bursts: Sequence[Burst]) -> list[tuple[Signature, ...]]:
        shapes = [(b.width_hz, b.duration_s, b.cut, b.steady) for b in bursts]
        width_hz, duration_s, cut, steady = np.reshape(shapes, (-1, 4)).T[:, :, None]
        least_cut_hz, least_hz, most_hz, least_s, most_s = self._limits
        fits = (np.where(cut, least_cut_hz, least_hz) <= width_hz) & (width_hz <= most_hz)
        fits &= np.where(steady, np.isinf(most_s), (least_s <= duration_s) & (duration_s <= most_s))
        return [self._chosen(row.tobytes()) for row in fits]

    def _choose(self, flags: bytes) -> tuple[Signature, ...]:
        return tuple(compress(self._signatures, flags))


def signatures_of(links: Mapping[str, Link], grid: CellGrid) -> list[Signature]:
    return [
        Signature(links[link.looks_like or name], mode, grid)
        for name, link in sorted(links.items(), key=lambda item: item[1].looks_like is not None)
        for mode in link.modes
    ]
