"""A simulated drone passes three sensors, each a process behind a 2 MS/s radio at its true pace.
It does so four times: undisturbed, and with a sensor, the hub or the broker killed in mid-flight.
Then two drones fly at once. It needs mosquitto, and takes about three minutes.

python benchmarks/hub_fly_by.py
"""

import itertools
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
from measuring import finish, report
from watch_trials import Radio

import rotorwave
from testbed import sensors, site

NAMES = "west", "roof", "east"
FLIGHT_S, CLOSE_S, OUTAGE_S = 18.0, 10, 3.0
FIRST, SECOND = "expresslrs:868-100hz", "crossfire:150hz"


STEP = round(0.02 * sensors.RATE_HZ)


def flights(drones: tuple[str, ...]) -> list[np.ndarray]:
    """What each sensor hears."""
    closest_s = (FLIGHT_S * (place + 0.5) / len(NAMES) for place in range(len(NAMES)))
    return [sensors.passing(FLIGHT_S, at_s, drones) for at_s in closest_s]


class Site:
    def __init__(self, folder: Path, broker: sensors.Broker, url: str, running: ExitStack) -> None:
        self.folder, self.broker, self._running = folder, broker, running
        self.events, self.flight = sensors.Events(), (0.0, [])
        self._quiet = sensors.passing(2.0, 0, ())
        (config := folder / "site.toml").write_text(f'close_s = {CLOSE_S}\nmqtt = "{broker.url}"\n')
        self._config, self._notify, self.processes = ("--config", config), ("--notify", url), {}
        for name in ("hub", *NAMES):
            self.start(name)

    def start(self, name: str) -> None:
        flags = *self._config, "--name", name, "--store", self.folder / f"{name}.db"
        if name == "hub":
            run = sensors.command(
                *flags, *self._notify, "--port", 0, verb="hub", events=self.events
            )
            self.processes[name] = self._running.enter_context(run)
            return
        run = sensors.command("-", *sensors.FLAGS, *flags)
        process = self.processes[name] = self._running.enter_context(run)
        sensors.until(lambda: process.events, patience_s=300)
        Radio(process.stdin, self._loops(NAMES.index(name)), sensors.RATE_HZ)

    def interrupt(self, name: str) -> None:
        (self.broker if name == "broker" else self.processes[name]).kill()
        time.sleep(OUTAGE_S)
        self.broker.start() if name == "broker" else self.start(name)

    def _loops(self, place: int):
        """A sensor that starts in mid-flight hears the rest of it."""
        flown = None
        for start in itertools.cycle(range(0, len(self._quiet), STEP)):
            if self.flight is not flown:
                started_s, heard = flown = self.flight
                missed = round((time.monotonic() - started_s) * sensors.RATE_HZ)
                yield from (values[missed:] for values in heard[place : place + 1])
            yield self._quiet[start : start + STEP]


def fly(trial: Site, messages: list, title: str, drones: tuple[str, ...], victim: str = "") -> None:
    store, heard = trial.folder / "hub.db", flights(drones)
    sensors.until(
        lambda: list(trial.events.status.get("sensors", {}).values()) == 3 * ["listening"]
    )
    events, told, stored = len(trial.events), len(messages), len(rotorwave.history(store))
    trial.flight = (started_s := time.monotonic()), heard
    if victim:
        time.sleep(FLIGHT_S / 3)
        trial.interrupt(victim)
    time.sleep(max(0, started_s + FLIGHT_S - time.monotonic()))
    with suppress(AssertionError):
        sensors.until(lambda: not trial.events.status["incidents"], patience_s=3 * CLOSE_S)
    incidents = rotorwave.history(store).incidents[stored:]
    notices = [message for message in messages[told:] if message["type"] == "failure"]
    whole = [one for one in incidents if one.state == "close" and len(one.sensors) == len(NAMES)]
    lines = sum(len(notice["message"].splitlines()) for notice in notices)
    for what, count in (
        ("incidents", len(incidents)),
        ("whole ones", len(whole)),
        ("notified", lines),
    ):
        report(f"{title}: {what}, more or fewer", abs(count - len(drones)), "", at_most=0)
    for one in incidents if len(incidents) != len(drones) else ():
        print(f"    {one.opened} {one.title}, {one.sensors}, {one.reason}: {one.signals}")
    if title == "Undisturbed":
        waited_s = notices[0]["read_at_s"] - started_s if notices else FLIGHT_S
        report(f"{title}: from take-off to the notification", waited_s, "s", at_most=2)
        merged = sensors.Events(trial.events[events:]).of("incident")
        settled = (e for e in merged if e["on_air"] and e["read_at_s"] > started_s + 2)
        order = tuple(name for name, _ in itertools.groupby(e["best_sensor"] for e in settled))
        report(f"{title}: best sensor {' > '.join(order)}, wrong", order != NAMES, "", at_most=0)


def main(folder: Path) -> None:
    with sensors.Broker(folder) as broker, site.webhook() as service, ExitStack() as running:
        trial = Site(folder, broker, service.url, running)
        fly(trial, service.messages, "Undisturbed", (FIRST,))
        for victim in ("roof", "hub", "broker"):
            fly(trial, service.messages, f"{victim.capitalize()} killed", (FIRST,), victim)
        fly(trial, service.messages, "Two drones", (FIRST, SECOND))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
    finish()
