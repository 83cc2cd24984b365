"""A simulated drone passes three sensors, each a process behind a 2 MS/s radio at its true pace.
It does so four times: undisturbed, and with a sensor, the hub or the broker killed in mid-flight.
Then two drones fly at once. It needs mosquitto, and takes about three minutes.

python benchmarks/hub_fly_by.py
"""

import itertools
import tempfile
import time
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

from measuring import finish, report
from watch_trials import LOOP_S, Radio, loop

import rotorwave
from rotorwave.simulation import Emitter, Receiver
from testbed import sensors, site

NAMES = "west", "roof", "east"
RECEIVER = Receiver(
    sample_rate_hz=sensors.RATE_HZ, center_frequency_hz=sensors.CENTER_HZ, noise_dbfs=-34
)
FLIGHT_S, CLOSE_S, OUTAGE_S = 18.0, 10, 3.0
FIRST, SECOND = "expresslrs:868-100hz", "crossfire:150hz"


@cache
def air(*drones: tuple[str, int]):
    return loop([Emitter(name, snr_db=snr_db) for name, snr_db in drones], RECEIVER, "ci8")


class Site:
    def __init__(self, folder: Path, broker: sensors.Broker, url: str, running: ExitStack) -> None:
        self.folder, self.broker, self._running = folder, broker, running
        self.events, self.flight = sensors.Events(), (-FLIGHT_S, ())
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
        """The level falls by 3 dB for each 1.5 s from the closest approach, to 8 dB at least."""
        while True:
            started_s, drones = self.flight
            at_s = time.monotonic() - started_s
            snr_db = max(8, 26 - 3 * round(abs(at_s - FLIGHT_S * (2 * place + 1) / 6) / 1.5))
            yield air(*((name, snr_db) for name in drones if at_s < FLIGHT_S - LOOP_S))


def fly(trial: Site, messages: list, title: str, drones: tuple[str, ...], victim: str = "") -> None:
    store = trial.folder / "hub.db"
    sensors.until(
        lambda: list(trial.events.status.get("sensors", {}).values()) == 3 * ["listening"]
    )
    events, told, stored = len(trial.events), len(messages), len(rotorwave.history(store))
    trial.flight = (started_s := time.monotonic()), drones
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
    if title == "Undisturbed":
        waited_s = notices[0]["read_at_s"] - started_s if notices else FLIGHT_S
        # The radio finishes the loop that it has begun, which counts against the product.
        report(f"{title}: from take-off to the notification", waited_s, "s", at_most=2)
        heard = sensors.Events(trial.events[events:]).of("incident")
        settled = (e for e in heard if e["on_air"] and e["read_at_s"] > started_s + 2)
        order = tuple(name for name, _ in itertools.groupby(e["best_sensor"] for e in settled))
        report(f"{title}: best sensor {' > '.join(order)}, wrong", order != NAMES, "", at_most=0)


def main(folder: Path) -> None:
    for snr_db, count in itertools.product(range(8, 27, 3), range(3)):
        air(*((name, snr_db) for name in (FIRST, SECOND)[:count]))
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
