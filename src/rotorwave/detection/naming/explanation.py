"""The terms of a comparison in words: what was measured, against what the entry says."""

from rotorwave.core.units import format_count, format_duration, format_rounded
from rotorwave.detection.emitters.profile import Profile
from rotorwave.detection.naming.entries import Entry


def describe_term(term: str, emitter: Profile, entry: Entry) -> str:
    measured, mode, frames = emitter.measured, entry.mode, entry.frames
    match term:
        case "width":
            found = "at least " * emitter.measured.truncated + format_rounded(
                measured.bandwidth_hz, digits=2
            )
            widths_hz = filter(None, [mode.min_bandwidth_hz, mode.bandwidth_hz])
            listed = " to ".join(format_rounded(hz, digits=2) for hz in widths_hz)
        case "modulation":
            found = str(measured.modulation or "none shown")
            listed = str(expected := entry.modulation)
            if expected and expected.kind == "lora" and not expected.rate_hz:
                listed = "any LoRa"
        case "length":
            found = "continuous" if measured.continuous else _lengths(measured.burst_lengths_s[:3])
            listed = _listed_lengths(entry)
        case "clock":
            found = format_duration(measured.frame_s) if measured.frame_s else "none found"
            step_s = entry.period_step_s
            listed = format_duration(frames.period_s) if frames and entry.clocked else "none"
            listed = f"any multiple of {format_duration(step_s)}" if step_s else listed
        case "hopping":
            found = format_count(len(measured.channels_hz), "channel")
            listed = "a hopper" if entry.hops else "one channel"
        case "grid":
            spacing_hz = measured.channel_spacing_hz
            found = format_rounded(spacing_hz) if spacing_hz else "the channels seen"
            listed = " or ".join(map(format_rounded, sorted(entry.spacings_hz)))
        case "airtime":
            found, listed = f"{measured.duty or 0:.1%} in view", f"{entry.duty:.0%} in all"
        case "scheduling":
            found = "within a cell's carrier" if emitter.in_cell else "slots granted at random"
            found = "bursts of many widths" if emitter.scheduled else found
            found = "a cell's reference symbols" if emitter.is_cell else found
            listed = "a scheduler" if mode.min_bandwidth_hz else "one width"
        case _:
            if emitter.frequency_hz is None:
                return "band: no centre given, and taken to be no mobile band"
            where = "in one of" if entry.covers(emitter.frequency_hz) else "outside"
            return f"band: {format_rounded(emitter.frequency_hz, digits=4)}, {where} its bands"
    return f"{term}: {found} against {listed}"


def _lengths(lengths_s: tuple[float, ...]) -> str:
    return " or ".join(format_duration(float(f"{length_s:.3g}")) for length_s in lengths_s)


def _listed_lengths(entry: Entry) -> str:
    if entry.scheduled:
        return f"whole slots of {format_duration(entry.scheduled.slot_s)}"
    if not entry.frames:
        return "no pause"
    least_s, most_s, _ = entry.lengths_s.T
    if (least_s < most_s).any():
        return f"{format_duration(least_s.min())} to {format_duration(most_s.max())}"
    return _lengths(tuple(dict.fromkeys(most_s.tolist())))
