"""What is kept of incidents and sensors. schema.sql has the tables."""

import json
import math
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import platformdirs

from rotorwave.core.errors import InputError
from rotorwave.monitoring.events import Incident, Signal, parse_time
from rotorwave.monitoring.incidents.cases import Case
from rotorwave.monitoring.incidents.database import Database
from rotorwave.monitoring.incidents.roll_call import Spell, Station

_DAY_S = 86_400
_MOST_LEVELS = 300
_EXPIRED = "SELECT id FROM incidents WHERE updated < ?"
_EXPIRED_REPORTS = f"SELECT id FROM reports WHERE incident IN ({_EXPIRED})"


def default_path(kind: str) -> Path:
    """Of a ``sensor`` or a ``hub``. A systemd service keeps it in its StateDirectory."""
    folder = os.environ.get("STATE_DIRECTORY", "").partition(":")[0]
    return Path(folder or platformdirs.user_data_dir("rotorwave")) / f"{kind}.db"


class Store(Database):
    @property
    def id(self) -> str:
        return self.read("SELECT id FROM about")[0][0]

    def save_case(self, case: Case) -> None:
        reports = case.reports.values()
        self._replace(
            "incidents",
            case.id,
            parse_time(min(report.opened for report in reports)),
            parse_time(max(report.time for report in reports)),
            *(case.is_open, case.acknowledged, case.mark, case.ours, case.notice_due),
        )

    def delete_case(self, case: Case) -> None:
        self.write(("incidents", case.id), "DELETE FROM incidents WHERE id = ?", case.id)

    def save_report(self, case: Case, report: Incident) -> None:
        self._replace("reports", report.incident, case.id, json.dumps(report.to_json()))
        if report.on_air and report.snr_db is not None:
            self.save_level(report.incident, parse_time(report.time), report.snr_db)

    def save_level(self, report_id: str, unix_s: float, snr_db: float) -> None:
        row = report_id, unix_s, snr_db
        self.write(row[:2], "REPLACE INTO levels VALUES (?, ?, ?)", *row, expendable=True)

    def save_clip(self, report_id: str, path: Path) -> None:
        # SQLite takes only valid text, which a file's name need not be.
        name = os.fsencode(path.absolute()).decode(errors="replace")
        self._replace("clips", report_id, name, key_columns=2)

    def save_station(self, station: Station) -> None:
        self._replace(
            "sensors",
            *(station.name, station.first_unix_s, station.last_unix_s, station.status_s),
            *(station.run, *(station.position or (None, None)), station.retired),
        )

    def save_spell(self, spell: Spell) -> None:
        row = spell.sensor, spell.start_unix_s, spell.stop_unix_s, spell.code, spell.message
        key = "spells", spell.sensor, spell.start_unix_s, spell.code
        self.write(key, "REPLACE INTO spells VALUES (?, ?, ?, ?, ?)", *row)

    def save_window(self, case_id: str, aircraft: str, stop_unix_s: float) -> None:
        self._replace("friendly_windows", case_id, aircraft, stop_unix_s)

    def prune(self, keep_days: float) -> None:
        """Clips are left to their quota."""
        for rows in (
            f"levels WHERE report IN ({_EXPIRED_REPORTS})",
            f"clips WHERE report IN ({_EXPIRED_REPORTS})",
            f"reports WHERE incident IN ({_EXPIRED})",
            "incidents WHERE updated < ?",
            "spells WHERE stop < ?",
            "friendly_windows WHERE stop < ?",
        ):
            self.write(rows, f"DELETE FROM {rows}", time.time() - keep_days * _DAY_S)
        self.write(
            "first_seen",
            "UPDATE sensors SET first_seen = min(?1, last_seen) WHERE first_seen < ?1",
            time.time() - keep_days * _DAY_S,
        )

    def cases_since(self, unix_s: float) -> list[Case]:
        """Those that were open at any time since then, or still are, the oldest first."""
        found = self._cases("WHERE updated >= ?", unix_s) | self._cases("WHERE is_open")
        return sorted(found.values(), key=lambda c: min(r.opened for r in c.reports.values()))

    def cases_until(self, unix_s: float, count: int) -> list[Case]:
        """The newest of those that had opened by then."""
        which = "WHERE opened <= ? ORDER BY opened DESC LIMIT ?"
        return list(self._cases(which, unix_s, count).values())

    def case_of(self, report_id: str) -> Case | None:
        which = "WHERE id = ?1 OR id = (SELECT incident FROM reports WHERE id = ?1)"
        return next(iter(self._cases(which, report_id).values()), None)

    def levels(self, case: Case) -> dict[str, list[tuple[float, float]]]:
        """Each sensor's Unix times and SNRs. A long visit is thinned to its highest levels."""
        reports = sorted(case.reports.values(), key=lambda report: report.opened)
        span_s = max(parse_time(r.time) for r in reports) - parse_time(reports[0].opened)
        levels: dict[str, list[tuple[float, float]]] = {}
        for report in reports:
            levels.setdefault(report.sensor, []).extend(
                self.read(
                    "SELECT time, max(snr_db) FROM levels WHERE report = ? "
                    "GROUP BY CAST(time / ? AS INTEGER) ORDER BY time",
                    report.incident,
                    max(span_s / _MOST_LEVELS, 1e-3),
                )
            )
        return {sensor: points for sensor, points in levels.items() if points}

    def clips(self, case: Case) -> list[str]:
        """Those that have not yet made way for newer ones."""
        rows = self.read(
            "SELECT DISTINCT path FROM clips JOIN reports ON report = id WHERE incident = ?",
            case.id,
        )
        return [path for (path,) in rows if os.path.exists(path)]

    def stations(self) -> list[Station]:
        lasting = {
            row[0]: Spell(*row) for row in self.read("SELECT * FROM spells WHERE stop IS NULL")
        }
        return [
            Station(
                *(name, first_unix_s, last_unix_s, status_s, run),
                position=None if north is None else (north, east),
                retired=bool(retired),
                spell=lasting.get(name),
            )
            for name, first_unix_s, last_unix_s, status_s, run, north, east, retired in self.read(
                "SELECT * FROM sensors ORDER BY name"
            )
        ]

    def spells(
        self, since_unix_s: float, until_unix_s: float = math.inf, count: int = -1
    ) -> list[Spell]:
        """The newest first."""
        rows = self.read(
            "SELECT * FROM spells WHERE start <= ? AND (stop IS NULL OR stop > max(?, start)) "
            "ORDER BY start DESC LIMIT ?",
            *(until_unix_s, since_unix_s, count),
        )
        return [Spell(*row) for row in rows]

    def windows(self) -> Iterator[tuple[str, str, float]]:
        """The incident, aircraft and end of each friendly window that is still open."""
        yield from self.read("SELECT * FROM friendly_windows WHERE stop > ?", time.time())

    def _replace(self, table: str, *row: Any, key_columns: int = 1) -> None:
        places = ", ".join("?" * len(row))
        self.write((table, *row[:key_columns]), f"REPLACE INTO {table} VALUES ({places})", *row)

    def _cases(self, which: str, *parameters: Any) -> dict[str, Case]:
        cases: dict[str, Case] = {}
        for case_id, acknowledged, mark, ours, notice_due, event in self.read(
            "SELECT chosen.id, acknowledged, mark, ours, notice_due, event "
            f"FROM (SELECT * FROM incidents {which}) AS chosen "
            "CROSS JOIN reports ON incident = chosen.id",
            *parameters,
        ):
            if case_id not in cases:
                cases[case_id] = Case(case_id, {}, acknowledged, mark, bool(ours), bool(notice_due))
            report = self._decode(event)
            cases[case_id].reports[report.incident] = report
        return cases

    def _decode(self, event: str) -> Incident:
        try:
            fields = json.loads(event)
            del fields["event"]
            fields["signals"] = [Signal(**signal) for signal in fields["signals"]]
            fields["position"] = fields["position"] and tuple(fields["position"])
            return Incident(**fields)
        except (ValueError, TypeError, KeyError) as error:
            raise InputError(
                f"{self.name}: is damaged. Restore a copy, or move it away."
            ) from error
