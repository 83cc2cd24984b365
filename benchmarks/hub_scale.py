"""A hub on one core, with a made-up year in its store and 200 made-up sensors on its broker.

Each sensor sends a status a second, of a real one's size. Ten aircraft are in the air, each heard
by ten sensors that update it every second. It needs mosquitto, Chromium and Linux, and takes about
two minutes.

python benchmarks/hub_scale.py [SECONDS]
"""

import os
import sys
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
from measuring import finish, report, run_command
from watch_trials import cpu_s, memory_mb, page_of

import rotorwave
from rotorwave.monitoring.events import format_time
from rotorwave.monitoring.incidents.cases import Case
from rotorwave.monitoring.incidents.roll_call import SILENT, Spell, Station
from rotorwave.monitoring.incidents.store import Store
from testbed import browser, sensors, site

NAMES = [f"mast {number}" for number in range(200)]
AIRCRAFT, HEARD_BY = 10, 10
INCIDENTS_A_DAY, SPELLS_A_DAY, LEVELS, YEAR_S = 50, 20, 30, 365 * 86_400
ROWS_SHOWN = "document.querySelectorAll('#history > li').length && performance.now()"


def write_year(path: Path) -> None:
    """Three sensors hear each incident."""
    rng, now_s = np.random.default_rng(0), time.time()
    with closing(Store(path, writing=True)) as store:
        for number, at_s in enumerate(
            np.linspace(now_s - YEAR_S, now_s - 7200, 365 * INCIDENTS_A_DAY)
        ):
            case = Case(f"{number:016x}")
            for name in map(str, rng.choice(NAMES, 3, replace=False)):
                first = site.report(name, f"{case.id}{name}", at_s=at_s)
                for step, snr_db in enumerate(rng.uniform(5, 30, LEVELS).round(1).tolist()):
                    store.save_level(first.incident, at_s + 2 * step, snr_db)
                case.reports[first.incident] = last = site.closed(first, at_s=at_s + 2 * LEVELS)
                store.save_report(case, last)
            store.save_case(case)
            if number % 500 == 0:
                store.settle(60)
        for at_s in np.linspace(now_s - YEAR_S, now_s - 7200, 365 * SPELLS_A_DAY).tolist():
            store.save_spell(
                Spell(str(rng.choice(NAMES)), at_s, at_s + 60, "silent", SILENT.message)
            )
        for name in NAMES:
            store.save_station(Station(name, now_s - YEAR_S, now_s, run="first"))
        store.settle(60)


def real_status(folder: Path):
    events = rotorwave.watch(sensors.save(sensors.visit(), folder))
    return next(event for event in list(events) if event.event == "status" and event.emitters)


def main(folder: Path, seconds: int) -> None:
    usual = real_status(folder)
    write_year(store := folder / "hub.db")
    report("A year's store", store.stat().st_size / 1e6, "MB")
    for what, flags in (
        ("history of a night, with its report", ("--since", "12h", "--report", folder / "r.html")),
        ("history of the year, as CSV", ("--csv", folder / "year.csv")),
    ):
        report(what, run_command("history", "--store", store, *flags).wall_s, "s")
    one_core = "taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))
    with (
        sensors.Broker(folder) as broker,
        site.webhook() as service,
        site.publisher(broker) as publish,
        browser.chromium(folder / "profile") as page,
        sensors.command(
            *(broker.url, "--store", store, "--port", 0, "--notify", service.url),
            verb="hub",
            before=one_core,
        ) as hub,
    ):
        address, reports, sent, opened_s = page_of(hub), {}, 0, []
        started_s, idle_s = time.monotonic(), cpu_s(hub.pid)
        for second, place in np.ndindex(seconds, len(NAMES)):
            time.sleep(max(0, started_s + second + place / len(NAMES) - time.monotonic()))
            name, aircraft = NAMES[place], place // HEARD_BY
            if aircraft < AIRCRAFT:
                snr_db = 10.0 + (3 * second + place) % 20
                first = site.report(name, name, "analog-fpv", snr_db, mhz=5600 + 30 * aircraft)
                reports[name] = site.later(reports[name], snr_db) if second else first
                publish(reports[name])
            stamp = {"time": format_time(time.time()), "time_s": second + 1.0, "run": "first"}
            incidents = [reports[name]] if name in reports else []
            publish(replace(usual, **stamp, sensor=name, incidents=incidents))
            sent += 1 + len(incidents)
            if second % 10 == 2 and not place:
                page.open("about:blank")
                page.open(address, width=1280, height=800)
            if second % 10 >= 2 and len(opened_s) <= second // 10 and place % 10 == 9:
                opened_s += [ms / 1000 for ms in [page.evaluate(ROWS_SHOWN)] if ms]
        cores, ended_s = (cpu_s(hub.pid) - idle_s) / seconds, time.monotonic()
        publish(site.report(NAMES[-1], "last", "frsky"))
        sensors.until(
            lambda: any(e["incident"] == "last" for e in hub.events[-50:] if "incident" in e)
        )
        report("Delay of an incident behind all that", time.monotonic() - ended_s, "s", at_most=1)
        sensors.until(lambda: hub.events.status["read_at_s"] > ended_s + 1)
        status, peak_mb = hub.events.status, memory_mb(hub.pid, "VmHWM")
    report("Processor time", cores, "cores", at_most=1)
    report("Highest memory", peak_mb, "MB")
    report(
        "Sensors listening", list(status["sensors"].values()).count("listening"), "", at_least=200
    )
    report("Messages missed", sent + 1 - status["messages"], "", at_most=0)
    report("Incidents, more or fewer", abs(len(status["incidents"]) - AIRCRAFT - 1), "", at_most=0)
    report("Page with its history, slowest opening", max(opened_s, default=np.inf), "s", at_most=1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 60)
    finish()
