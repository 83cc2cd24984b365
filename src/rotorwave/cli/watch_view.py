"""What `watch` prints. A terminal can stall like any other output, so it too gets a thread."""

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

from rotorwave.cli.output import say_json, say_warning
from rotorwave.core.errors import hold_warnings, warn
from rotorwave.core.progress import stderr_console
from rotorwave.core.units import format_band, format_count, format_duration, format_hz, format_rate
from rotorwave.monitoring.events import Alert, Clear, Event, Status
from rotorwave.monitoring.outputs.outlet import MAX_WAITING, Outlet, Sink

if TYPE_CHECKING:
    from rotorwave.api.watch import Watch

# A problem is called over only after this long, so that one that flickers is told once.
_OVER_AFTER_S = 5.0


class _Results(Sink[Event]):
    """Standard output."""

    code, name = "stdout", "Standard output"
    statuses_kept = MAX_WAITING
    closing_s = 1.0

    def __init__(self, *, json: bool, panel: Live | None, stop: threading.Event) -> None:
        self.has_other_outputs = False
        self._json, self._panel, self._stop = json, panel, stop

    def send(self, item: Event) -> None:
        try:
            if self._json:
                say_json(item.to_json())
            elif (line := _line(item)) and self._panel:
                # Any other way, the line would land in the panel and be drawn over.
                style = "bold red" if isinstance(item, Alert) else None
                self._panel.console.print(line, style=style, soft_wrap=True)
            elif line:
                # Not through rich, which ends the program on a closed pipe.
                print(line, flush=True)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if not self.has_other_outputs:
                self._stop.set()


class _Notices(Sink[Event]):
    """Standard error: problems as they come and go and, on a terminal, the present state."""

    code, name = "stderr", "Standard error"
    statuses_kept = MAX_WAITING
    closing_s = 1.0

    def __init__(self, panel: Live | None) -> None:
        self._seen_s: dict[str, float] = {}
        self._blind_spots: dict[str, str] = {}
        self._panel = panel

    def send(self, item: Event) -> None:
        if not isinstance(item, Status):
            return
        now_s, console = time.monotonic(), stderr_console()
        if item.blind_spots != self._blind_spots:
            self._blind_spots = unseen = item.blind_spots
            for reason in dict.fromkeys(unseen.values()):
                links = ", ".join(link for link in unseen if unseen[link] == reason)
                console.print(f"Could miss {links}: {reason}.", style="dim")
        for problem in item.problems:
            if problem.code not in self._seen_s:
                say_warning(problem.message)
            self._seen_s[problem.code] = now_s
        for code in [code for code, at_s in self._seen_s.items() if now_s > at_s + _OVER_AFTER_S]:
            del self._seen_s[code]
            console.print(f"The problem is over: {code}.", style="green")
        if self._panel:
            self._panel.update(_panel(item), refresh=True)
            self._panel.start(refresh=True)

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

    def introduce(self, sensor: "Watch") -> None:
        source, settings, console = sensor.source, sensor.settings, stderr_console()
        self._results.has_other_outputs = any(
            (settings.serve, settings.mqtt, settings.cot, settings.log, settings.clips)
        )
        centers = ", ".join(
            "an unknown centre" if hz is None else format_hz(hz) for hz in source.centers_hz
        )
        mark = " (simulated)" * source.simulated
        console.print(
            f"Watching {source.name}{mark} at {centers}, {format_rate(source.sample_rate_hz)}. "
            "Ctrl-C stops."
        )
        if sensor.page:
            console.print(f"Live page: {sensor.page}", style="bold")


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


def _line(event: Event) -> str | None:
    if isinstance(event, Status):
        if not event.last:
            return None
        heard = (
            format_duration(event.samples / event.sample_rate_hz) if event.samples else "nothing"
        )
        return (
            f"Listened to {heard}: {format_count(event.alerts, 'alert')}, "
            f"{format_count(event.dropped_samples, 'sample')} dropped."
        )
    assert isinstance(event, Alert | Clear)
    emitter = event.emitter
    when = f"{datetime.fromisoformat(event.time).astimezone():%H:%M:%S} {event.time_s:8.2f} s"
    if isinstance(event, Clear):
        lasted = format_duration(float(f"{emitter.stop_s - emitter.start_s:.3g}"))
        return f"{when}  clear  {emitter.title}, heard for {lasted} ({event.reason})"
    snr = "" if emitter.snr_db is None else f", {emitter.snr_db:.0f} dB"
    band = format_band(emitter.low_hz, emitter.high_hz)
    return f"{when}  ALERT  {emitter.title}, {band}{snr}: {emitter.evidence}"


def _panel(status: Status) -> Group:
    table = Table("Link", "Band", "SNR", "Evidence", box=None, pad_edge=False, expand=False)
    for column in table.columns:
        column.no_wrap = True
    room = max(10, stderr_console().width - 52)
    table.columns[-1].max_width = room
    for emitter in status.emitters:
        snr = "" if emitter.snr_db is None else f"{emitter.snr_db:.0f} dB"
        cells = emitter.title, format_band(emitter.low_hz, emitter.high_hz), snr, emitter.evidence
        table.add_row(*map(Text, cells), style="bold red" if emitter.alerted else None)
    figures = {
        "level {:.0f} dBFS": status.level_dbfs,
        "floor {:.0f} dBFS": status.noise_floor_dbfs,
        "clipped {:.1%}": status.clip_ratio,
        "load {:.0%}": status.load,
        "dropped {:,}": status.dropped_samples,
    }
    health = ", ".join(form.format(value) for form, value in figures.items() if value is not None)
    return Group(
        Text(),
        table if status.emitters else Text("Nothing stands out from the noise."),
        Text(f"{format_duration(max(1, round(status.time_s)))}: {health}", "dim"),
        *(Text(problem.message, "yellow") for problem in status.problems),
    )
