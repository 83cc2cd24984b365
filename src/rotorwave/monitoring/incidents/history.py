"""The past as the store has it: incidents, and the spells in which a sensor could not hear."""

import csv
import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import cached_property
from pathlib import Path

from rotorwave.core.errors import InputError
from rotorwave.core.files import atomic_path
from rotorwave.core.units import format_count
from rotorwave.monitoring.events import MergedIncident, parse_time
from rotorwave.monitoring.incidents.cases import as_lost
from rotorwave.monitoring.incidents.roll_call import SILENT, Spell, Station
from rotorwave.monitoring.incidents.store import Store
from rotorwave.monitoring.incidents.wording import format_share

_UNITS_S = {
    spelling: seconds
    for unit, seconds in {
        "second": 1,
        "minute": 60,
        "hour": 3600,
        "day": 86_400,
        "week": 604_800,
    }.items()
    for spelling in (unit[0], unit[:3], unit, f"{unit}s")
}
_DAYS_AGO = {"today": 0, "yesterday": 1}
# A running sensor's record may lag its statuses by this much.
_LAG_S = 10.0
_NOUNS = {
    "drone": "drone",
    "suspect": "possible drone",
    "friendly": "friendly flight",
    "false": "false alarm",
}
_CSV_COLUMNS = (
    *("incident", "opened", "last_heard", "duration_s", "state", "level", "title", "label"),
    *("links", "snr_db", "peak_snr_db", "trend", "sensors", "best_sensor", "acknowledged"),
    *("mark", "reason", "simulated"),
)


@dataclass(frozen=True)
class History:
    """Iterating gives the ``incidents``. They and the ``spells`` are in order of time."""

    since_unix_s: float
    until_unix_s: float
    incidents: list[MergedIncident]
    spells: list[Spell]
    sensors: list[Station]

    def __iter__(self) -> Iterator[MergedIncident]:
        return iter(self.incidents)

    def __len__(self) -> int:
        return len(self.incidents)

    @property
    def headline(self) -> str:
        """It says that there was no drone only for the time in which one could have been heard."""
        counts = Counter("false" if one.mark == "false" else one.level for one in self.incidents)
        found = [format_count(counts[key], noun) for key, noun in _NOUNS.items() if counts[key]]
        shares = {sensor.name: self.hearing_share(sensor.name) for sensor in self.sensors}
        if not (found or any(shares.values())):
            return "Cannot tell. No sensor could hear in this time."
        text = f"{', '.join(found)}." if found else "No drone was heard."
        if (worst := min(shares, key=shares.__getitem__, default=None)) and shares[worst] < 1:
            text += f" {worst} could hear for {format_share(shares[worst])} of the time."
        return text

    def hearing_share(self, sensor: str) -> float:
        first_unix_s = next((s.first_unix_s for s in self.sensors if s.name == sensor), 0.0)
        watched_s = self.until_unix_s - max(first_unix_s, self.since_unix_s)
        heard_s = watched_s - self._deaf_s[sensor]
        return heard_s / (self.until_unix_s - self.since_unix_s) if heard_s > 1e-3 else 0.0

    @cached_property
    def _deaf_s(self) -> Mapping[str, float]:
        totals_s: defaultdict[str, float] = defaultdict(float)
        for spell in self.spells:
            totals_s[spell.sensor] += self.length_s(spell)
        return totals_s

    def length_s(self, spell: Spell) -> float:
        """Of its part within the period."""
        stop_unix_s = min(spell.stop_unix_s or self.until_unix_s, self.until_unix_s)
        return max(0.0, stop_unix_s - max(spell.start_unix_s, self.since_unix_s))


def parse_since(value: str | date | timedelta) -> float:
    """Unix seconds. Times with no zone are this machine's."""
    now = datetime.now()
    if isinstance(value, timedelta):
        return time.time() - value.total_seconds()
    text = str(value).strip()
    ago = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([a-z]+)(?: ago)?", text.lower())
    clock = re.fullmatch(r"(today|yesterday)? ?(?:(\d?\d):(\d\d))?", text.lower())
    try:
        if ago and ago[2] in _UNITS_S:
            return time.time() - float(ago[1]) * _UNITS_S[ago[2]]
        if clock and text:
            hour, minute = int(clock[2] or 0), int(clock[3] or 0)
            moment = now.replace(hour=hour, minute=minute, second=0, microsecond=0)
            return (moment - timedelta(_DAYS_AGO.get(clock[1], moment > now))).timestamp()
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        raise InputError(
            f"--since is {text!r}. Give a span such as 12h or 7d, a time such as 18:00 or "
            '"2027-01-04 18:00", today or yesterday.'
        ) from None


def read_history(store: Store, since_unix_s: float | None) -> History:
    """What a killed sensor or hub could not write is made up for: its silence, and its closings."""
    now_unix_s, sensors = time.time(), store.stations()
    cases = store.cases_since(since_unix_s or 0.0)
    spells = dict.fromkeys(store.spells(since_unix_s or 0.0))
    overdue = {s.name: s for s in sensors if now_unix_s > s.last_unix_s + s.patience_s + _LAG_S}
    for sensor in overdue.values():
        if sensor.state in ("listening", "deaf") and not sensor.retired:
            if sensor.spell and sensor.spell in spells:
                del spells[sensor.spell]
                spells[replace(sensor.spell, stop_unix_s=sensor.last_unix_s)] = None
            spells[Spell(sensor.name, sensor.last_unix_s, None, SILENT.code, SILENT.message)] = None
    for case in cases:
        for report in case.reports.values():
            if report.state != "close" and report.sensor in overdue:
                case.reports[report.incident] = as_lost(report)
    incidents = [case.merge() for case in cases]
    incidents = [one if one.state == "close" else replace(one, state="open") for one in incidents]
    if since_unix_s is None:
        firsts = [s.first_unix_s for s in sensors] + [parse_time(i.opened) for i in incidents[:1]]
        since_unix_s = min(firsts, default=now_unix_s)
    return History(
        since_unix_s,
        now_unix_s,
        [i for i in incidents if i.state != "close" or parse_time(i.last_heard) >= since_unix_s],
        sorted(
            (one for one in spells if (one.stop_unix_s or now_unix_s) >= since_unix_s),
            key=lambda spell: spell.start_unix_s,
        ),
        [one for one in sensors if not one.retired or one.last_unix_s >= since_unix_s],
    )


def write_csv(history: History, path: Path) -> None:
    # The byte-order mark is what makes Excel read UTF-8.
    with (
        atomic_path(path) as temporary,
        temporary.open("w", encoding="utf-8-sig", newline="") as out,
    ):
        writer = csv.writer(out)
        writer.writerow(_CSV_COLUMNS)
        for incident in history:
            writer.writerow(_cell(getattr(incident, key)) for key in _CSV_COLUMNS)


def _cell(value: object) -> object:
    text = "; ".join(value) if isinstance(value, list) else value
    is_formula = isinstance(text, str) and text.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if is_formula else text
