"""Progress bars on standard error, drawn only on a terminal."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

from rotorwave.core.text import printable

if TYPE_CHECKING:
    from rich.console import Console

Advance = Callable[[float], None]

_drawing = threading.Lock()


@cache
def stderr_console() -> "Console":
    """The console that bars and messages share, so that neither overdraws the other."""
    from rotorwave.core.console import PlainConsole

    return PlainConsole(stderr=True, soft_wrap=True)


@contextmanager
def no_progress() -> Iterator[None]:
    """Keep the work inside, in any thread, from drawing bars."""
    taken = _drawing.acquire(blocking=False)
    try:
        yield
    finally:
        if taken:
            _drawing.release()


@contextmanager
def progress(description: str, total: float | None) -> Iterator[Advance]:
    """Yield a function that advances a bar. Work inside another bar draws none of its own."""
    console = stderr_console()
    if not (console.is_terminal and _drawing.acquire(blocking=False)):
        yield lambda amount: None
        return
    from rich import progress as bars

    try:
        with bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.TaskProgressColumn(),
            bars.TimeRemainingColumn(),
            console=console,
            transient=True,
            redirect_stdout=False,
        ) as bar:
            task = bar.add_task(printable(description), total=total)
            yield lambda amount: bar.advance(task, amount)
    finally:
        _drawing.release()
