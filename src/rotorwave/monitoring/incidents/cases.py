"""One aircraft's visit to a site: the sensors' reports of it, merged."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from rotorwave.detection.results import UNKNOWN
from rotorwave.monitoring.events import (
    Incident,
    Mark,
    MergedIncident,
    Position,
    SensorLevel,
    parse_time,
)
from rotorwave.monitoring.incidents.likeness import likeness
from rotorwave.monitoring.incidents.tracker import URGENCY, highest_db

# Why a report was closed, where its sensor did not say.
LOST = "sensor lost"
# A sensor must hear an aircraft this much better to take over as the best, or two would flicker.
_TAKEOVER_DB = 2.0
# A report that is this much older than the newest no longer says how well its sensor hears.
_CURRENT_S = 15.0
# Sensors further apart than this are taken to hear different aircraft.
_FURTHEST_M = 20_000.0
_EARTH_RADIUS_M = 6_371_000.0


def as_lost(report: Incident) -> Incident:
    return replace(report, state="close", on_air=False, reason=LOST)


@dataclass(eq=False)
class Case:
    """``reports`` has the latest event of each sensor's incident. The first gave the ``id``.

    ``ours`` says that a friendly window covers it, and ``notice_due`` that a notification is owed.
    """

    id: str
    reports: dict[str, Incident] = field(default_factory=dict)
    acknowledged: str | None = None
    mark: Mark | None = None
    ours: bool = False
    notice_due: bool = False
    best_sensor: str | None = None

    @property
    def is_open(self) -> bool:
        return any(report.state != "close" for report in self.reports.values())

    def fit(self, new: Incident, *, gap_s: float) -> float:
        """How well a report fits here, and zero if it is another aircraft's or another visit."""
        scores = [0.0]
        for old in self.reports.values():
            both_open = "close" not in (old.state, new.state)
            if old.sensor == new.sensor:
                # A sensor keeps aircraft and visits apart by itself, unless it was cut off.
                if old.run == new.run and (both_open or _pause_s(old, new) < 0):
                    return 0.0
                if old.run == new.run or (old.state == "close" and old.reason != LOST):
                    continue
                both_open = False
            near = both_open or _pause_s(old, new) <= gap_s
            if near and old.simulated == new.simulated and not _far(old.position, new.position):
                at_once = both_open and old.on_air and new.on_air
                scores.append(likeness(old, new, at_once=at_once))
        return max(scores)

    def merge(self) -> MergedIncident:
        reports = sorted(self.reports.values(), key=lambda report: report.opened)
        newest = max(reports, key=lambda report: (report.time, report.state == "close"))
        active = [report for report in reports if report.state != "close"]
        oldest_s = parse_time(newest.time) - _CURRENT_S
        heard = [r for r in active if r.on_air and parse_time(r.time) > oldest_s]
        by_sensor = _sensor_levels(reports, heard)
        best = self._best(by_sensor)
        self.best_sensor = best.sensor
        # An aircraft that any sensor does not know as ours raises the alarm.
        level = max((report.level for report in active or reports), key=URGENCY.__getitem__)
        named = max(reports, key=lambda r: (r.level != "suspect", bool(r.label), len(r.links)))
        links = list(dict.fromkeys(link for report in reports for link in report.links))
        strongest_last = sorted(reports, key=lambda report: report.peak_snr_db or 0)
        signals = {signal.link: signal for report in strongest_last for signal in report.signals}
        if UNKNOWN not in named.links and UNKNOWN in links:
            links.remove(UNKNOWN)
        opened, last_heard = reports[0].opened, max(report.last_heard for report in reports)
        span_s = round(parse_time(last_heard) - parse_time(opened), 3)
        return MergedIncident(
            time_s=newest.time_s,
            time=newest.time,
            sensor=best.sensor,
            simulated=newest.simulated,
            incident=self.id,
            state="update" if active else "close",
            level="friendly" if self.ours or self.mark == "ours" else level,
            title=named.title,
            label=named.label,
            links=links,
            snr_db=best.snr_db,
            peak_snr_db=highest_db(*(one.peak_snr_db for one in by_sensor)),
            trend=best.trend,
            on_air=bool(heard),
            opened=opened,
            last_heard=last_heard,
            # A file that is replayed flat out takes less time on the clock than it holds.
            duration_s=max(span_s, *(report.duration_s for report in reports)),
            reason=None if active else newest.reason,
            signals=[signals[link] for link in links if link in signals],
            sensors=[one.sensor for one in by_sensor],
            best_sensor=best.sensor,
            by_sensor=by_sensor,
            acknowledged=self.acknowledged,
            mark=self.mark,
        )

    def _best(self, levels: Sequence[SensorLevel]) -> SensorLevel:
        if hearing := [one for one in levels if one.on_air]:
            return max(
                hearing,
                key=lambda one: (one.snr_db or 0) + _TAKEOVER_DB * (one.sensor == self.best_sensor),
            )
        last = [one for one in levels if one.sensor == self.best_sensor and self.is_open]
        return max(last or levels, key=lambda one: one.peak_snr_db or 0)


def _sensor_levels(reports: Sequence[Incident], heard: Sequence[Incident]) -> list[SensorLevel]:
    levels: dict[str, SensorLevel] = {}
    on_air = {report.incident for report in heard}
    for report in reports:
        earlier = levels.get(report.sensor)
        levels[report.sensor] = SensorLevel(
            sensor=report.sensor,
            position=report.position,
            on_air=report.incident in on_air,
            snr_db=report.snr_db,
            peak_snr_db=highest_db(report.peak_snr_db, earlier.peak_snr_db if earlier else None),
            trend=report.trend,
        )
    return list(levels.values())


def _pause_s(one: Incident, other: Incident) -> float:
    """The time between two reports, which is negative if they overlap."""
    later_start, earlier_end = max(one.opened, other.opened), min(one.last_heard, other.last_heard)
    return parse_time(later_start) - parse_time(earlier_end)


def _far(one: Position | None, other: Position | None) -> bool:
    if not (one and other):
        return False
    north, east = math.radians(one[0] - other[0]), math.radians(one[1] - other[1])
    east = math.remainder(east, math.tau) * math.cos(math.radians(one[0]))
    return _EARTH_RADIUS_M * math.hypot(north, east) > _FURTHEST_M
