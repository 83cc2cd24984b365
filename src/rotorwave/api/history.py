"""history."""

from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

from rotorwave.core.errors import InputError
from rotorwave.core.files import PathLike, check_output
from rotorwave.monitoring.incidents.history import History, parse_since, read_history, write_csv
from rotorwave.monitoring.incidents.store import Store, default_path


def history(
    store: PathLike | None = None,
    *,
    since: str | date | timedelta | None = None,
    report: PathLike | None = None,
    csv: PathLike | None = None,
) -> History:
    """The incidents in a store, and the spells in which its sensors could not hear.

    Parameters
    ----------
    store : by default the one that `watch` or `hub` keeps by default
    since : such as ``"12h"``, ``"18:00"``, ``"yesterday"`` or ``"2027-01-04 18:00"``
    report, csv : a page with a timeline, and a table of the incidents, to write
    """
    since_unix_s = None if since is None else parse_since(since)
    page = check_output(report, suffix=".html") if report else None
    table = check_output(csv, suffix=".csv") if csv else None
    path = Path(store).expanduser() if store else _default_store()
    with closing(Store(path, writing=False)) as opened:
        past = read_history(opened, since_unix_s)
        if page:
            from rotorwave.reports.history_report import write_history_report

            write_history_report(past, opened, page)
    if table:
        write_csv(past, table)
    return past


def _default_store() -> Path:
    sensor, hub = default_path("sensor"), default_path("hub")
    if sensor.exists() and hub.exists():
        raise InputError(f"There are two stores. Give --store {sensor} or --store {hub}")
    return hub if hub.exists() else sensor
