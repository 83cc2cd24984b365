"""What `watch` and `hub` print. A terminal can stall like any output, so it gets a thread."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING

from rich.console import Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from rotorwave.cli.output import say_warning
from rotorwave.core.errors import hold_warnings, warn
from rotorwave.core.progress import stderr_console
from rotorwave.core.text import printable
from rotorwave.core.units import format_band, format_count, format_duration
from rotorwave.monitoring.events import (
    Event,
    Heartbeat,
    HubStatus,
    Incident,
    MergedIncident,
    Status,
)
from rotorwave.monitoring.incidents.wording import describe, format_span
from rotorwave.monitoring.outputs.json_lines import encode_event
from rotorwave.monitoring.outputs.outlet import MAX_WAITING, Outlet, Sink

if TYPE_CHECKING:
    from rotorwave.api.site import Running

# A problem is called over only after this long, so that one that flickers is told once.
_OVER_AFTER_S = 5.0
_WORDS = {"drone": "ALERT", "suspect": "SUSPECT", "friendly": "friendly"}
_STYLES = {"drone": "bold red", "suspect": "bold magenta", "friendly": "blue"}


class _Results(Sink[Event]):
    """Standard output."""

    code, name = "stdout", "Standard output"
    statuses_kept = updates_kept = MAX_WAITING
    closing_s = 1.0

    def __init__(self, *, json: bool, panel: Live | None, stop: threading.Event) -> None:
        self.has_other_outputs = False
        self._json, self._panel, self._stop = json, panel, stop
        self._said: dict[str, tuple[str, ...]] = {}

    def send(self, item: Event) -> None:
        try:
            if self._json:
                # Not `say_json`, which gives up for good on a full disk.
                print(encode_event(item).decode(), flush=True)
            elif (line := self._line(item)) and self._panel:
                # Any other way, the line would land in the panel and be drawn over.
                self._panel.console.print(line, style=_style(item), soft_wrap=True)
            elif line:
                # Not through rich, which ends the program on a closed pipe.
                print(line, flush=True)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if not self.has_other_outputs:
                self._stop.set()

    def _line(self, event: Event) -> str | None:
        """An incident gets one when it opens and closes, and when it is named or located anew."""
        if not isinstance(event, Incident):
            return _total(event) if isinstance(event, Heartbeat) and event.last else None
        gist = event.level, event.title, event.label or "", event.sensor
        said = self._said.pop(event.incident, None)
        if event.state == "close":
            word, more = "clear", f", for {format_span(event.duration_s)} ({event.reason})"
        else:
            self._said[event.incident] = gist
            word = "update" if said and said[0] == event.level else _WORDS[event.level]
            more = f": {', '.join(event.links)}"
        if gist == said and event.state != "close":
            return None
        when = f"{datetime.fromisoformat(event.time).astimezone():%H:%M:%S}"
        when += "" if isinstance(event, MergedIncident) else f" {event.time_s:8.2f} s"
        return printable(f"{when}  {word}  {describe(event)}{more}")


class _Notices(Sink[Event]):
    """Standard error: problems as they come and go and, on a terminal, the present state."""

    code, name = "stderr", "Standard error"
    statuses_kept = MAX_WAITING
    closing_s = 1.0

    def __init__(self, panel: Live | None) -> None:
        self._seen_s: dict[str, float] = {}
        self._coverage: tuple[dict[str, str], list[str]] = {}, []
        self._panel = panel

    def send(self, item: Event) -> None:
        if not isinstance(item, Heartbeat):
            return
        now_s, console = time.monotonic(), stderr_console()
        if isinstance(item, Status):
            self._tell_coverage(item)
        for problem in item.problems:
            # Which sensors cannot hear is news each time that it changes.
            key = problem.message if problem.code == "sensors" else problem.code
            if key not in self._seen_s:
                say_warning(problem.message)
            self._seen_s[key] = now_s
        for code in [code for code, at_s in self._seen_s.items() if now_s > at_s + _OVER_AFTER_S]:
            del self._seen_s[code]
            console.print(f"The problem is over: {code.rstrip('.')}.", style="green")
        if self._panel:
            self._panel.update(_panel(item), refresh=True)
            self._panel.start(refresh=True)

    def _tell_coverage(self, status: Status) -> None:
        unseen, partial = status.blind_spots, list(status.partial_coverage)
        if (unseen, partial) == self._coverage:
            return
        self._coverage, console = (unseen, partial), stderr_console()
        for reason in dict.fromkeys(unseen.values()):
            links = ", ".join(link for link in unseen if unseen[link] == reason)
            console.print(f"Could miss {links}: {reason}.", style="dim")
        if partial:
            console.print(f"Hears only some channels of {', '.join(partial)}.", style="dim")

    def close(self) -> None:
        if self._panel:
            self._panel.stop()


class View:
    def __init__(self, *, json: bool, stop: threading.Event) -> None:
        panel = None
        if stderr_console().is_terminal and sys.stdout.isatty() and not json:
            panel = Live(console=stderr_console(), auto_refresh=False, transient=True)
        self._results = _Results(json=json, panel=panel, stop=stop)
        self.observers = [Outlet(self._results), Outlet(_Notices(panel))]

    def introduce(self, running: "Running", doing: str) -> None:
        settings, console = running.settings, stderr_console()
        outputs = settings.mqtt, settings.cot, settings.log, settings.clips, settings.notify
        self._results.has_other_outputs = any((running.page, settings.store, *outputs))
        console.print(f"{doing} Ctrl-C stops.")
        if running.store:
            console.print(f"History: {running.store}")
        if running.page:
            console.print(f"Live page: {running.page}", style="bold")


@contextmanager
def terminal_view(*, json: bool, stop: threading.Event) -> Iterator[View]:
    view = View(json=json, stop=stop)
    try:
        yield view
    finally:
        # A pager may take its time, unless the user has asked to stop.
        # Not `stop.wait`: it holds a lock that the signal handler, in this thread, would need.
        while any(outlet.courier.busy for outlet in view.observers) and not stop.is_set():
            time.sleep(0.02)
        with hold_warnings() as notices:
            for outlet in view.observers:
                outlet.close()
        if any(outlet.courier.busy for outlet in view.observers):
            # The stuck thread holds a stream that Python would wait for ever to flush.
            os._exit(0)
        for notice in notices:
            warn(notice)


def _style(event: Event) -> str | None:
    return _STYLES[event.level] if isinstance(event, Incident) and event.state != "close" else None


def _total(status: Heartbeat) -> str:
    if isinstance(status, HubStatus):
        return (
            f"Took {format_count(status.messages, 'message')} from "
            f"{format_count(len(status.sensors), 'sensor')}: {status.bad_messages:,} bad, "
            f"{status.repeated_messages:,} repeated."
        )
    assert isinstance(status, Status)
    heard = format_duration(status.samples / status.sample_rate_hz) if status.samples else "nothing"
    return (
        f"Listened to {heard}: {format_count(status.alerts, 'alert')}, "
        f"{format_count(status.dropped_samples, 'sample')} dropped."
    )


def _panel(status: Heartbeat) -> Group:
    incidents = [
        Text(printable(describe(one)), _style(one) or "") for one in status.incidents or ()
    ]
    problems = [Text(printable(problem.message), "yellow") for problem in status.problems]
    if isinstance(status, HubStatus):
        listening = list(status.sensors.values()).count("listening")
        health = Text(
            f"{listening} of {format_count(len(status.sensors), 'sensor')} listening", "dim"
        )
        return Group(Text(), *incidents, health, *problems)
    assert isinstance(status, Status)
    return Group(Text(), *incidents, *_air(status), *problems)


def _air(status: Status) -> tuple[Table | Text, Text]:
    table = Table("Link", "Band", "SNR", "Evidence", box=None, pad_edge=False, expand=False)
    for column in table.columns:
        column.no_wrap = True
    room = max(10, stderr_console().width - 52)
    table.columns[-1].max_width = room
    for emitter in status.emitters:
        snr = "" if emitter.snr_db is None else f"{emitter.snr_db:.0f} dB"
        cells = emitter.title, format_band(emitter.low_hz, emitter.high_hz), snr, emitter.evidence
        table.add_row(
            *(Text(printable(cell)) for cell in cells),
            style="bold red" if emitter.alerted else None,
        )
    figures = {
        "level {:.0f} dBFS": status.level_dbfs,
        "floor {:.0f} dBFS": status.noise_floor_dbfs,
        "clipped {:.1%}": status.clip_ratio,
        "load {:.0%}": status.load,
        "dropped {:,}": status.dropped_samples,
    }
    health = ", ".join(form.format(value) for form, value in figures.items() if value is not None)
    return (
        table if status.emitters else Text("Nothing stands out from the noise."),
        Text(f"{format_duration(max(1, round(status.time_s)))}: {health}", "dim"),
    )
