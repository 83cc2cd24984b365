"""The morning report: what flew, and when nobody could have heard it."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from matplotlib.dates import AutoDateLocator, num2date

from rotorwave.monitoring.events import MergedIncident, parse_time
from rotorwave.monitoring.incidents import wording
from rotorwave.monitoring.incidents.history import History
from rotorwave.monitoring.incidents.store import Store
from rotorwave.reports.page import write_page

# A year's incidents are all in the CSV. A page that people read has only the newest.
_MOST_ROWS, _MOST_LINES = 300, 6
_TIMELINE_STEPS = 1000


def write_history_report(past: History, store: Store, path: Path) -> None:
    write_page(
        path,
        "history.html",
        past=past,
        wording=wording,
        zone=datetime.fromtimestamp(past.until_unix_s).astimezone().tzname(),
        ticks=_ticks(past),
        lanes=_lanes(past),
        incidents=[_details(one, store) for one in past.incidents[: -_MOST_ROWS - 1 : -1]],
        spells=past.spells[: -_MOST_ROWS - 1 : -1],
    )


def _place(past: History, unix_s: float) -> float:
    """From 0 at the start of the period to 1 at its end."""
    share = (unix_s - past.since_unix_s) / max(past.until_unix_s - past.since_unix_s, 1e-3)
    return min(max(share, 0.0), 1.0)


def _ticks(past: History) -> list[tuple[float, str]]:
    span_s = max(past.until_unix_s - past.since_unix_s, 5.0)
    start, stop = (datetime.fromtimestamp(past.since_unix_s + s) for s in (0, span_s))
    forms = (600, "%H:%M:%S"), (86_400, "%H:%M"), (4 * 86_400, "%a %H:%M"), (float("inf"), "%b %d")
    form = next(form for longest_s, form in forms if span_s <= longest_s)
    ticks = AutoDateLocator(minticks=2, maxticks=7).tick_values(start, stop)  # type: ignore[no-untyped-call]
    moments = [num2date(tick).replace(tzinfo=None) for tick in ticks]  # type: ignore[no-untyped-call]
    placed = [(_place(past, moment.timestamp()), f"{moment:{form}}") for moment in moments]
    return [(place, label) for place, label in placed if 0.04 < place < 0.96]


def _lanes(past: History) -> list[dict[str, Any]]:
    """Bars that would lie on one another are drawn once."""
    bars: dict[str, dict[tuple[str, int, int], str]] = {one.name: {} for one in past.sensors}

    def add(sensor: str, kind: str, start_unix_s: float, stop_unix_s: float, text: str) -> None:
        start, stop = (
            round(_TIMELINE_STEPS * _place(past, s)) for s in (start_unix_s, stop_unix_s)
        )
        text = f"{wording.format_local(start_unix_s)} {text}"
        bars.setdefault(sensor, {})[kind, start, stop] = text

    for sensor in (one for one in past.sensors if one.first_unix_s > past.since_unix_s):
        add(sensor.name, "unwatched", past.since_unix_s, sensor.first_unix_s, "Not yet watching")
    for spell in past.spells:
        stop_unix_s = spell.stop_unix_s or past.until_unix_s
        add(spell.sensor, "deaf", spell.start_unix_s, stop_unix_s, spell.message)
    for one in past.incidents:
        kind = "false" if one.mark == "false" else one.level
        for name in one.sensors:
            add(name, kind, parse_time(one.opened), parse_time(one.last_heard), one.title)
    return [
        {
            "sensor": sensor,
            "hearing": past.hearing_share(sensor),
            "bars": [
                (kind, 100 * start / _TIMELINE_STEPS, 100 * (stop - start) / _TIMELINE_STEPS, text)
                for (kind, start, stop), text in own.items()
            ],
        }
        for sensor, own in bars.items()
    ]


def _details(incident: MergedIncident, store: Store) -> dict[str, Any]:
    case = store.case_of(incident.incident)
    return {
        "incident": incident,
        "opened": wording.format_local(parse_time(incident.opened)),
        "lines": _lines(store.levels(case)) if case else {},
        "clips": store.clips(case) if case else [],
    }


def _lines(levels: Mapping[str, Sequence[tuple[float, float]]]) -> dict[str, str]:
    """The strongest sensors' levels as points in a box of 100 by 100, with 0 dB at its foot."""
    points = [point for own in levels.values() for point in own]
    if len(points) < 2:
        return {}
    first_s, last_s = min(points)[0], max(points)[0]
    top_db = max(1.0, *(snr_db for _, snr_db in points))
    strongest = sorted(levels, key=lambda name: -max(snr_db for _, snr_db in levels[name]))
    return {
        sensor: " ".join(
            f"{100 * (at_s - first_s) / (last_s - first_s or 1):.1f},"
            f"{100 - 100 * max(snr_db, 0) / top_db:.0f}"
            for at_s, snr_db in (own[0], *own)
        )
        for sensor, own in levels.items()
        if sensor in strongest[:_MOST_LINES]
    }
