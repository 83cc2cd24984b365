"""Noticing that the signals would be known ones at half or twice the given sample rate.

That is the usual mistake: I and Q counted as two samples, or a decimation that was forgotten.
"""

import math
from collections.abc import Iterable, Sequence

from rotorwave.core.units import format_rate
from rotorwave.detection import Emitter
from rotorwave.detection.emitters.clocks import MAX_PERIOD_S
from rotorwave.detection.measurements import Measurements, Modulation
from rotorwave.detection.naming.entries import Entry
from rotorwave.detection.results import UNKNOWN
from rotorwave.links import schema
from rotorwave.pipeline.problems import Problem

_FACTORS = (2.0, 0.5)
# Weaker emitters are measured too roughly to say.
_STRONG_DB = 10.0
_MOST_EMITTERS = 16
_LENGTH_TOLERANCE, _RATE_TOLERANCE, _PERIOD_TOLERANCE = 0.1, 0.015, 0.003
_CLOSE_FIT = 0.04


def rate_problem(
    emitters: Iterable[Emitter], entries: Sequence[Entry], sample_rate_hz: float
) -> Problem | None:
    """An emitter that has a name at the given rate, and none at the other, speaks against it."""
    strong = [emitter for emitter in emitters if emitter.snr_db >= _STRONG_DB]
    strong = sorted(strong, key=lambda emitter: -emitter.count)[:_MOST_EMITTERS]
    unknown = [e for e in strong if e.link == UNKNOWN and not e.latest.standing]
    # Bluetooth and its like have a name at any rate.
    named = [e for e in strong if e.link != UNKNOWN and (e.drone or not e.latest.hops)]
    votes = []
    for factor in _FACTORS:
        fits = [(e, link) for e in unknown if (link := _link_at(factor, e.measurements, entries))]
        if fits:
            against = sum(e.count for e in named if not _link_at(factor, e.measurements, entries))
            lead = sum(emitter.count for emitter, _ in fits) - against
            votes.append((lead, factor, [link for _, link in fits]))
    lead, factor, links = max(votes, default=(0, 1.0, []))
    if lead <= 0:
        return None
    return Problem(
        "check-rate",
        f"Strong signals fit no link at {format_rate(sample_rate_hz)}, but fit "
        f"{', '.join(dict.fromkeys(links))} at {format_rate(factor * sample_rate_hz)}. "
        "Check --rate.",
        deaf=True,
    )


def _link_at(factor: float, measured: Measurements, entries: Sequence[Entry]) -> str | None:
    """The link that it would be if the samples were taken ``factor`` times as fast."""
    return next((entry.link.name for entry in entries if _fits(factor, measured, entry)), None)


def _is_beacon(factor: float, measured: Measurements, entry: Entry) -> bool:
    """A link too slow to show its clock has only its shape, which must then fit closely."""
    width_hz, length_s = factor * measured.bandwidth_hz, (measured.burst_s or 0) / factor
    return (
        bool(entry.frames and entry.frames.period_s > MAX_PERIOD_S)
        and math.isclose(width_hz, entry.mode.bandwidth_hz, rel_tol=_CLOSE_FIT)
        and any(math.isclose(length_s, s, rel_tol=_CLOSE_FIT) for s in entry.lengths_s[:, 1])
    )


def _same_rates(factor: float, found: Modulation, listed: Modulation) -> bool:
    pairs = (found.rate_hz, listed.rate_hz), (found.symbol_rate_hz, listed.symbol_rate_hz)
    return all(
        own_hz and listed_hz and math.isclose(factor * own_hz, listed_hz, rel_tol=_RATE_TOLERANCE)
        for own_hz, listed_hz in pairs
    )


def _fits(factor: float, measured: Measurements, entry: Entry) -> bool:
    least_hz, most_hz = entry.widths_hz
    if not least_hz <= factor * measured.bandwidth_hz <= most_hz:
        return False
    found, listed = measured.modulation, entry.modulation
    if found and listed and entry.mode.waveform_known and found.kind != listed.kind:
        return False
    same_modulation = bool(found and listed and _same_rates(factor, found, listed))
    if not entry.frames:
        # Without frames, only a subcarrier spacing or a chip rate is evidence enough.
        return same_modulation and not entry.scheduled and not measured.hops
    # Harmless links have so many lengths and clocks that some would fit by chance.
    if not entry.link.drone:
        return False
    length_s = (measured.burst_s or 0) / factor
    if not any(
        (1 - _LENGTH_TOLERANCE) * least_s <= length_s <= (1 + _LENGTH_TOLERANCE) * most_s
        for least_s, most_s, _ in entry.lengths_s.tolist()
    ):
        return False
    if not measured.frame_s:
        return (
            same_modulation and found.kind == "ofdm"
            if found
            else _is_beacon(factor, measured, entry)
        )
    return measured.hops == entry.hops and _on_its_clock(measured.frame_s / factor, entry.frames)


def _on_its_clock(frame_s: float, frames: schema.Frames) -> bool:
    """The detector may find a few of its frames as one, or the tick that all its slots lie on."""
    ratio = max(frames.period_s / frame_s, frame_s / frames.period_s)
    if not math.isclose(ratio, round(ratio), rel_tol=_PERIOD_TOLERANCE):
        return False
    ticks = [(slot.start_s - frames.slots[0].start_s) / frame_s for slot in frames.slots[1:]]
    on_ticks = bool(ticks) and all(
        math.isclose(tick, round(tick), rel_tol=_PERIOD_TOLERANCE) for tick in ticks
    )
    return on_ticks or round(ratio) <= len(frames.slots) + 1
