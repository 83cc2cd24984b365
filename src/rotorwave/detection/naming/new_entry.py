"""A table entry from an emitter's measurements, with tolerances that follow from them."""

import math
import statistics
from collections.abc import Sequence

from rotorwave.detection.measurements import Measurements, Modulation
from rotorwave.detection.naming.entries import Entry
from rotorwave.links import Mode, schema

# What differs between two receivers and two days, however well a clip was measured: crystals and
# rounding for a period, ramps and noise for a length, level for a width, burst length for a rate.
_LEAST_TOLERANCES = {"period": 0.002, "length": 0.06, "bandwidth": 0.25, "rate": 0.006}
# A length is known to about this, which matters in a short burst.
_LENGTH_ERROR_S = 20e-6
# With no centre to go by, a link may be anywhere that small radios reach.
_ANYWHERE_HZ = (400e6, 6e9)


def mode_from(link: str, takes: Sequence[Measurements], *, absolute: bool) -> Mode:
    """The first take is the best. Channels are ``absolute`` if every take's centre was known."""
    first = takes[0]
    modulation = next((take.modulation for take in takes if take.modulation), None)
    width_hz = _rounded(statistics.median(take.bandwidth_hz for take in takes), 3)
    if modulation and modulation.spreading_factor:
        width_hz = _rounded(modulation.rate_hz * 2**modulation.spreading_factor, 5)
    length_error = _LENGTH_ERROR_S / (first.burst_s or math.inf)
    rates_hz = [take.modulation.rate_hz for take in takes if take.modulation]
    return Mode(
        link=link,
        name="measured",
        bandwidth_hz=width_hz,
        waveform=_waveform(modulation, width_hz),
        timing=_timing(first),
        bands=(_band(takes) if absolute else schema.Band(range_hz=_ANYWHERE_HZ),),
        hopping=schema.Hopping(rule="shuffle" if first.hops else "fixed"),
        length_tolerance=_tolerance("length", [take.burst_s for take in takes], length_error),
        # A signal that the band's edge cuts may be far wider.
        bandwidth_tolerance=_tolerance(
            "bandwidth", [take.bandwidth_hz for take in takes], 0.6 * first.truncated
        ),
        period_tolerance=_tolerance("period", [take.frame_s for take in takes]),
        rate_tolerance=_tolerance("rate", rates_hz),
    )


def would_claim(new: Entry, known: Entry) -> bool:
    """Whether a transmitter of the known entry would fit the new one in every figure."""
    if not (new.frames and known.frames and known.clocked and new.hops == known.hops):
        return False
    mode, listed = new.mode, known.mode
    own, other = new.modulation, known.modulation
    lengths_s = [s for slot in known.frames.slots if not slot.reply for s in slot.durations_s]
    return (
        _near(known.frames.period_s, new.frames.period_s, mode.period_tolerance)
        and any(
            _near(s, new.frames.slots[0].durations_s[0], mode.length_tolerance) for s in lengths_s
        )
        and _near(listed.bandwidth_hz, mode.bandwidth_hz, mode.bandwidth_tolerance)
        and (not own or not other or own.agrees_with(other))
    )


def _near(value: float, middle: float, tolerance: float) -> bool:
    return abs(value - middle) <= tolerance * middle


def _rounded(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def _tolerance(figure: str, values: Sequence[float | None], error: float = 0.0) -> float:
    known = [value for value in values if value]
    spread = max(known) / min(known) - 1 if known else 0.0
    most = 0.9 if figure == "bandwidth" else 0.5
    return _rounded(min(_LEAST_TOLERANCES[figure] + spread + error, most), 2)


def _waveform(found: Modulation | None, width_hz: float) -> schema.Waveform:
    match found:
        case Modulation("fsk", float() as rate_hz, float() as deviation_hz):
            return schema.Fsk(
                symbol_rate_hz=_rounded(rate_hz, 4), deviation_hz=_rounded(deviation_hz, 2)
            )
        case Modulation("o-qpsk", float() as rate_hz):
            return schema.Fsk(
                symbol_rate_hz=rate_hz, deviation_hz=rate_hz / 4, spreading="802.15.4"
            )
        case Modulation("lora"):
            return schema.Lora(spreading_factor=found.spreading_factor)
        case Modulation("ofdm", float() as rate_hz, subcarrier_spacing_hz=float() as spacing_hz):
            return schema.Ofdm(
                subcarrier_spacing_hz=_rounded(spacing_hz, 4),
                subcarriers=2 * max(round(width_hz / spacing_hz / 2), 2) + 1,
                prefix_s=_rounded(1 / rate_hz - 1 / spacing_hz, 3),
            )
        case Modulation("dsss", float() as rate_hz):
            return schema.WifiDsss(chip_rate_hz=rate_hz)
    return schema.Unknown()


def _timing(measured: Measurements) -> schema.Timing:
    if not (measured.frame_s and measured.burst_s):
        return schema.Continuous()
    period_s = _rounded(measured.frame_s, 5)
    lengths_s = measured.burst_lengths_s if not measured.hops else ()
    usual_s = min(_rounded(measured.burst_s, 3), period_s)
    others_s = [_rounded(s, 3) for s in lengths_s if not _near(s, usual_s, 0.1) and s < period_s]
    slots = tuple(
        schema.Slot(
            durations_s=(usual_s, *others_s), start_s=_rounded(start_s - measured.slots_s[0], 4)
        )
        for start_s in measured.slots_s
    )
    return schema.Frames(
        period_s=period_s, slots=slots, slots_per_hop=measured.packets_per_hop or 1
    )


def _band(takes: Sequence[Measurements]) -> schema.Band:
    """Always partial: a receiver shows only its own part of a band."""
    centers_hz = sorted(hz for take in takes for hz in take.channels_hz)
    spacings_hz = [take.channel_spacing_hz for take in takes if take.channel_spacing_hz]
    if not spacings_hz:
        return schema.Band(
            listed_hz=tuple(round(hz, -3) for hz in takes[0].channels_hz), partial=True
        )
    spacing_hz = min(spacings_hz)
    return schema.Band(
        first_hz=round(centers_hz[0], -3),
        spacing_hz=_rounded(spacing_hz, 4),
        count=round((centers_hz[-1] - centers_hz[0]) / spacing_hz) + 1,
        partial=True,
    )
