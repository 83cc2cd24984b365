"""What is measured of an emitter, with no table at hand. What was not measured is None."""

from dataclasses import dataclass
from typing import Any, Literal

ModulationKind = Literal["fsk", "o-qpsk", "lora", "ofdm", "dsss", "fm-video", "swept-tone"]


@dataclass(frozen=True, slots=True)
class Modulation:
    """``symbol_rate_hz`` counts chips if the signal is spread, and lines if it is video."""

    kind: ModulationKind
    symbol_rate_hz: float | None = None
    deviation_hz: float | None = None
    spreading_factor: int | None = None
    subcarrier_spacing_hz: float | None = None


@dataclass(frozen=True, slots=True)
class Measurements:
    """``burst_s`` is the usual length, and ``burst_lengths_s`` all that recur, the usual first.

    ``period_s`` is the mean time from one packet to the next, counting those out of view. The
    packets start at ``slots_s`` within a frame of ``frame_s``. ``channels_hz`` are the centres
    that were seen, absolute where the receiver's is known. ``duty`` is the share of the time that
    the emitter was seen on the air.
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

    def to_json(self) -> dict[str, Any]:
        return {
            "bandwidth_hz": self.bandwidth_hz,
            "burst_s": self.burst_s,
            "period_s": self.period_s,
            "channel_spacing_hz": self.channel_spacing_hz,
            "modulation": self.modulation.kind if self.modulation else None,
            "hops": self.hops,
        }
