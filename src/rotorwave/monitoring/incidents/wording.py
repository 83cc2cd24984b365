"""An incident in words, for the terminal, notifications, maps and reports."""

import math
from datetime import datetime

from rotorwave.monitoring.events import Incident, MergedIncident

HEADINGS = {"drone": "Drone", "suspect": "Possible drone", "friendly": "Friendly"}
_TRENDS = {"stronger": "getting stronger", "weaker": "getting weaker"}
_MOST_NAMES = 5


def describe(incident: Incident) -> str:
    """``DJI drone (OcuSync), 18 dB, getting stronger``."""
    parts = [title_of(incident)]
    if not incident.on_air and incident.peak_snr_db is not None:
        parts.append(f"peak {incident.peak_snr_db:.0f} dB")
    elif incident.snr_db is not None:
        parts += [f"{incident.snr_db:.0f} dB", _TRENDS.get(incident.trend or "", "")]
    if isinstance(incident, MergedIncident):
        best = "best " * (len(incident.sensors) > 1)
        parts.append(f"heard {best}by {incident.best_sensor}")
    return ", ".join(filter(None, parts))


def title_of(incident: Incident) -> str:
    named = not incident.label or incident.label in incident.title
    return incident.title if named else f"{incident.label}: {incident.title}"


def tags_of(incident: MergedIncident) -> list[str]:
    """Its level, and then whatever else is worth knowing about it."""
    cut_short = incident.reason if incident.reason != "gone" else None
    tags = (
        "false alarm" if incident.mark == "false" else HEADINGS[incident.level].lower(),
        cut_short if incident.state == "close" else "still open",
        incident.acknowledged and "acknowledged",
        "simulated" * incident.simulated,
    )
    return [tag for tag in tags if tag]


def format_share(share: float) -> str:
    """Rounded down, so that 100% means all."""
    return f"{math.floor(1000 * share + 1e-6) / 10:g}%"


def list_names(names: list[str]) -> str:
    more = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + f" and {more:,} more" * (more > 0)


def format_local(unix_s: float) -> str:
    return f"{datetime.fromtimestamp(unix_s):%Y-%m-%d %H:%M:%S}"


def format_span(duration_s: float) -> str:
    """As a person says it: ``4 s``, ``2 min 10 s``, ``3 h 5 min``."""
    minutes, seconds = divmod(max(1, round(duration_s)), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    parts = list(zip((days, hours, minutes, seconds), ("d", "h", "min", "s"), strict=True))
    first = next(index for index, (count, _) in enumerate(parts) if count)
    return " ".join(f"{count} {unit}" for count, unit in parts[first : first + 2] if count)
