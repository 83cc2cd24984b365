"""Four faults in turn, on one sensor behind a simulated 2 MS/s radio. A drone visits during each.

It needs mosquitto, Chromium, and Linux's user namespaces for a small disk of its own.

python benchmarks/watch_faults.py
"""

import itertools
import json
import os
import shutil
import signal
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from measuring import finish, report
from watch_trials import Radio, page_of

import rotorwave
from testbed import browser, sensors

_ON_A_SMALL_DISK = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
_ON_A_SMALL_DISK += ['mount -t tmpfs -o size=16m tmpfs "$0" && exec "$@"']


class Trial:
    def __init__(self, process, pipe: Path) -> None:
        self.process, self.events, self._pipe = process, process.events, pipe
        self._drone = False
        self.connect()

    def connect(self) -> None:
        self._connected = True
        loops = (sensors.air(0.5, drone=self._drone) for _ in itertools.count())
        on_air = itertools.takewhile(lambda _: self._connected, loops)
        self._radio = Radio(self._pipe.open("wb"), on_air, sensors.RATE_HZ)

    def cut(self) -> None:
        self._connected = False
        self._radio.join()

    def visit(self, fault: str) -> None:
        before = len(self.events.turns)
        for count, self._drone in enumerate((True, False), start=1):
            self.wait(lambda count=count: len(self.events.turns) >= before + count)
        seen = len(self.events.turns) - before
        report(f"{fault}: openings and closings of a visit", seen, "", at_least=2)

    def told(self, fault: str, *codes: str) -> None:
        waited_s = self.wait(lambda: set(codes) <= set(self.events.problems))
        report(f"{fault}: reported after", waited_s, "s", at_most=10)
        for code in codes:
            print(f"    {self.events.problems.get(code)}")

    def over(self, fault: str, *codes: str) -> None:
        waited_s = self.wait(lambda: not set(codes) & set(self.events.problems))
        report(f"{fault}: over after", waited_s, "s", at_most=10)

    @staticmethod
    def wait(condition) -> float:
        started_s = time.monotonic()
        with suppress(AssertionError):
            sensors.until(condition, patience_s=20)
        return time.monotonic() - started_s


def inflict(trial: Trial, broker: "sensors.Broker", page: "browser.Browser", disk: Path) -> None:
    broker.kill()
    trial.told("Broker killed", "mqtt")
    trial.visit("Broker killed")
    broker.start()
    trial.over("Broker restarted", "mqtt")

    trial.cut()
    trial.told("Source cut", "no-samples")
    trial.connect()
    trial.over("Source restored", "no-samples")
    trial.visit("Source restored")

    page.send_signal(signal.SIGSTOP)
    trial.told("Browser stopped", "page-stalled")
    trial.visit("Browser stopped")
    page.send_signal(signal.SIGCONT)
    trial.over("Browser continued", "page-stalled")

    # A log that ends part of the way through a page could go on until that is full.
    (disk / "log.jsonl").rename(disk / "rotated.jsonl")
    with suppress(OSError):
        (disk / "filler").write_bytes(bytes(32 << 20))
    trial.visit("Disk full")
    trial.told("Disk full", "log", "clips", "store")
    (disk / "filler").unlink()
    trial.over("Disk freed", "log", "clips", "store")


def main(folder: Path) -> None:
    (disk := folder / "disk").mkdir()
    os.mkfifo(pipe := folder / "radio")
    flags = [*sensors.FLAGS, "--live", "--serve", "--port", 0]
    flags += ["--log", disk / "log.jsonl", "--clips", disk / "clips"]
    flags += ["--store", disk / "sensor.db"]
    (config := folder / "sensor.toml").write_text("clip_s = 0.5\nclose_s = 1\n")
    with (
        sensors.Broker(folder) as broker,
        browser.chromium(folder / "profile") as page,
        sensors.command(
            *(pipe, *flags, "--config", config, "--mqtt", broker.subscribe().url),
            before=[*_ON_A_SMALL_DISK, disk],
        ) as process,
    ):
        page.open(page_of(process), width=1280, height=720)
        sensors.until(lambda: page.text("#sensor"))
        trial, its_disk = Trial(process, pipe), Path(f"/proc/{process.pid}/root{disk}")
        inflict(trial, broker, page, its_disk)

        changes = len(trial.events.turns)
        lines = (line for log in its_disk.glob("*.jsonl") for line in log.read_text().splitlines())
        kept = {
            "at the broker": len(broker.events.turns),
            "in the log": len(sensors.Events(map(json.loads, lines)).turns),
            "on the page": 2 * page.text("#history").count(sensors.LINK),
            "in the store": 2 * len(rotorwave.history(shutil.copy(its_disk / "sensor.db", folder))),
            "with a clip": 2 * len(list(its_disk.glob("clips/*.sigmf-meta"))),
        }
        for where, count in kept.items():
            report(f"Openings and closings {where}", count, "", at_least=changes)
        report("Dropped", trial.events.status["dropped_samples"], "samples", at_most=0)
        trial.cut()
        process.terminate()
        report("Exit status after SIGTERM", abs(process.wait()), "", at_most=0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
    finish()
