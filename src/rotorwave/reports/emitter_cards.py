"""What the scan report says of each emitter."""

from collections.abc import Sequence
from dataclasses import dataclass

from rotorwave.core.units import format_band, format_duration, format_rounded
from rotorwave.detection import Emitter
from rotorwave.detection.results import UNKNOWN
from rotorwave.pipeline.scan import ScanResult
from rotorwave.reports.burst_boxes import BurstBoxes, Kind
from rotorwave.reports.charts import Axis, Chart
from rotorwave.reports.spectrograms import Spectrogram, close_ups

_BURSTS_IN_VIEW = 16


@dataclass(frozen=True)
class EmitterCard:
    """``view_s`` is a stretch of the recording that shows its rhythm."""

    emitter: Emitter
    kind: Kind
    color: str
    description: str
    aircraft: str | None
    facts: dict[str, str]
    reasons: list[str]
    close_up: Chart
    view_s: tuple[float, float]


def emitter_cards(
    result: ScanResult, emitters: Sequence[Emitter], boxes: BurstBoxes
) -> list[EmitterCard]:
    titles = {emitter.id: one.title for one in result.aircraft for emitter in one.emitters}
    pictures = close_ups(result.recording, [emitter.best for emitter in emitters])
    return [
        EmitterCard(
            emitter,
            (group := boxes.group(emitter.latest)).kind,
            boxes.colors[group],
            result.links[emitter.link].description if emitter.link in result.links else "",
            titles.get(emitter.id),
            _facts(emitter, result.channel_name(emitter)),
            _reasons(emitter),
            _close_up(emitter, picture, boxes),
            _view_s(emitter),
        )
        for emitter, picture in zip(emitters, pictures, strict=True)
    ]


def _facts(emitter: Emitter, channel: str | None) -> dict[str, str]:
    """What was not measured is left out."""
    measured, band = emitter.measurements, format_band(emitter.low_hz, emitter.high_hz)
    lengths_s = measured.burst_lengths_s[:4] or filter(None, [measured.burst_s])
    hopping = [
        measured.channels_hz and f"{len(measured.channels_hz)} seen",
        measured.channel_spacing_hz and f"{format_rounded(measured.channel_spacing_hz)} apart",
        (measured.packets_per_hop or 0) > 1 and f"{measured.packets_per_hop} packets a hop",
    ]
    facts = {
        "Band": f"{band}, channel {channel}" if channel else band,
        "Width": "at least " * measured.truncated + format_rounded(measured.bandwidth_hz),
        "Modulation": measured.modulation and str(measured.modulation),
        "Bursts": "continuous" if emitter.latest.continuous else f"{emitter.count:,}",
        "Burst length": ", ".join(map(format_duration, lengths_s)),
        "Period": measured.period_s and format_duration(measured.period_s),
        "Channels": emitter.latest.hops and _joined(["hopping", *hopping]),
        "On the air": measured.duty and f"{100 * measured.duty:.3g}% of the time",
        "SNR": f"{emitter.snr_db:.0f} dB, at most {emitter.peak_snr_db:.0f} dB",
        "Heard": f"from {emitter.start_s:.3f} s to {emitter.stop_s:.3f} s",
    }
    return {name: text for name, text in facts.items() if text and isinstance(text, str)}


def _reasons(emitter: Emitter) -> list[str]:
    best = emitter.best
    # Most evidence only repeats the measurements.
    evidence = "" if best.evidence.startswith(str(best.emitter.measurements)) else best.evidence
    clauses = [evidence, emitter.identity.reason]
    if emitter.link != UNKNOWN and emitter.identity.candidates:
        closest = emitter.identity.candidates[0]
        # A term reads as "width: 1.2 MHz against 1.1 MHz".
        terms = [(what.split(":")[0], score) for what, score in closest.terms if ":" in what]
        terms.sort(key=lambda term: -abs(term[1]))
        for verb, sign in (("what fits", 1), ("what does not fit", -1)):
            if weighty := [name for name, score in terms if sign * score >= 1]:
                clauses.append(f"{verb}: {', '.join(weighty)}")
    return [clause for clause in clauses if clause]


def _joined(parts: Sequence[object]) -> str:
    return ", ".join(part for part in parts if isinstance(part, str))


def _close_up(emitter: Emitter, picture: Spectrogram, boxes: BurstBoxes) -> Chart:
    origin_s = emitter.best.start_s
    unit, unit_s = ("ms", 1e-3) if picture.stop_s - picture.start_s >= 1e-3 else ("µs", 1e-6)
    edges = ((time_s - origin_s) / unit_s for time_s in (picture.start_s, picture.stop_s))
    return Chart(
        f"Close-up of emitter {emitter.id}",
        Axis.linear(f"Time from {origin_s:.4f} s, {unit}", *edges),
        picture.frequency_axis(steps=5),
        image=picture.to_url(),
        outlines=[boxes.outline(emitter.best, picture)],
    )


def _view_s(emitter: Emitter) -> tuple[float, float]:
    best = emitter.best
    spacing_s = (emitter.stop_s - emitter.start_s) / emitter.count
    half_s, middle_s = _BURSTS_IN_VIEW * spacing_s / 2, (best.start_s + best.stop_s) / 2
    return middle_s - half_s, middle_s + half_s
