"""What is measured of an emitter, with no table at hand. What was not measured is None."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from rotorwave.core.units import format_count, format_duration, format_rounded

ModulationKind = Literal["fsk", "o-qpsk", "lora", "ofdm", "dsss", "fm-video", "swept-tone"]
# Two bursts' estimates of one rate differ by less than this share.
_RATE_SCATTER = 0.015


@dataclass(frozen=True, slots=True)
class Modulation:
    """``symbol_rate_hz`` counts chips if the signal is spread, and lines if it is video."""

    kind: ModulationKind
    symbol_rate_hz: float | None = None
    deviation_hz: float | None = None
    spreading_factor: int | None = None
    subcarrier_spacing_hz: float | None = None

    @property
    def rate_hz(self) -> float:
        """The figure that tells it from others of its kind."""
        return self.subcarrier_spacing_hz or self.symbol_rate_hz or 0.0

    def agrees_with(self, other: "Modulation") -> bool:
        return (self.kind, self.spreading_factor) == (other.kind, other.spreading_factor) and (
            abs(self.rate_hz - other.rate_hz) <= _RATE_SCATTER * self.rate_hz
        )

    @staticmethod
    def median(estimates: Sequence["Modulation"]) -> "Modulation":
        """Of estimates that agree."""
        middle = sorted(estimates, key=lambda one: one.symbol_rate_hz or 0)[len(estimates) // 2]
        deviations_hz = [one.deviation_hz for one in estimates if one.deviation_hz]
        return (
            replace(middle, deviation_hz=statistics.median(deviations_hz))
            if deviations_hz
            else middle
        )

    def __str__(self) -> str:
        rate_hz = self.rate_hz
        match self.kind:
            case "ofdm":
                symbol_us = 1e6 / (self.symbol_rate_hz or rate_hz)
                return f"OFDM, {rate_hz / 1e3:.1f} kHz subcarriers, {symbol_us:.1f} µs symbols"
            case "fsk":
                deviation = format_rounded(self.deviation_hz or 0, digits=2)
                return f"FSK, {format_rounded(rate_hz, 'Bd')}, ±{deviation}"
            case "lora":
                width_hz = rate_hz * 2 ** (self.spreading_factor or 0)
                return f"LoRa, SF{self.spreading_factor} in {format_rounded(width_hz, digits=4)}"
            case "o-qpsk":
                return f"O-QPSK, {format_rounded(rate_hz, 'chip/s')}, 802.15.4 chip sequences"
            case "dsss":
                return f"direct sequence, {format_rounded(rate_hz, 'chip/s')}"
            case "fm-video":
                return f"FM video, {format_rounded(rate_hz, digits=4)} line rate"
            case "swept-tone":
                return "swept tone"


@dataclass(frozen=True, slots=True)
class Measurements:
    """``burst_s`` is the usual length, and ``burst_lengths_s`` all that recur, the usual first.

    ``period_s`` is the mean time from one packet to the next, counting those out of view. The
    packets start at ``slots_s`` within a frame of ``frame_s``. ``channels_hz`` are the centres
    that were seen, absolute where the receiver's is known. ``duty`` is the share of the time that
    the emitter was seen on the air. A ``truncated`` one reaches the edge of the receiver's band,
    and may be wider.
    """

    bandwidth_hz: float
    continuous: bool = False
    burst_s: float | None = None
    burst_lengths_s: tuple[float, ...] = ()
    period_s: float | None = None
    frame_s: float | None = None
    slots_s: tuple[float, ...] = ()
    duty: float | None = None
    hops: bool = False
    channels_hz: tuple[float, ...] = ()
    channel_spacing_hz: float | None = None
    packets_per_hop: int | None = None
    modulation: Modulation | None = None
    truncated: bool = False

    def to_json(self) -> dict[str, Any]:
        return {
            "bandwidth_hz": self.bandwidth_hz,
            "burst_s": self.burst_s,
            "period_s": self.period_s,
            "channel_spacing_hz": self.channel_spacing_hz,
            "modulation": self.modulation.kind if self.modulation else None,
            "hops": self.hops,
        }

    def __str__(self) -> str:
        """As in ``FSK, 70 kBd, ±57 kHz, 230 kHz, 4.3 ms every 9 ms, 11 channels 1.5 MHz apart``."""
        parts = [str(self.modulation)] if self.modulation else []
        parts.append("at least " * self.truncated + format_rounded(self.bandwidth_hz, digits=2))
        timing = [format_duration(float(f"{self.burst_s:.3g}"))] if self.burst_s else []
        timing += [f"every {format_duration(self.period_s)}"] if self.period_s else []
        parts += ["continuous"] if self.continuous else [" ".join(timing)] * bool(timing)
        if self.hops:
            parts.append(format_count(len(self.channels_hz), "channel"))
            if self.channel_spacing_hz:
                parts[-1] += f" of a {format_rounded(self.channel_spacing_hz, digits=4)} grid"
        return ", ".join(parts)
