"""Standard output carries results; standard error carries everything else."""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import TYPE_CHECKING, Any

from rotorwave.core.errors import WriteError
from rotorwave.core.progress import stderr_console

if TYPE_CHECKING:
    from rich.console import Console

    from rotorwave.evaluation.result_tables import ResultTable

BAD_INPUT_STATUS = 2
# Tables that go to a file or pipe are not squeezed into a terminal's width.
_UNLIMITED_WIDTH = 10_000


@cache
def _console() -> "Console":
    from rotorwave.core.console import PlainConsole

    console = PlainConsole()
    if not console.is_terminal:
        console.width = _UNLIMITED_WIDTH
    return console


@contextmanager
def writing_results() -> Iterator[None]:
    """Around writing to standard output, which may be a file on a full disk."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        # Python would try what is left in the buffer again as it exits.
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise WriteError(
            f"Standard output cannot be written ({error.strerror}). "
            "Free some space, or send it elsewhere."
        ) from error


@writing_results()
def say(text: str = "", style: str | None = None) -> None:
    _console().print(text, style=style, soft_wrap=True)


@writing_results()
def say_json(value: Any) -> None:
    print(json.dumps(value, allow_nan=False), flush=True)


def say_error(error: object) -> None:
    stderr_console().print(f"Error: {error}", style="red")


def say_warning(message: object) -> None:
    stderr_console().print(f"Warning: {message}", style="yellow")


def say_facts(facts: Iterable[tuple[str, str]]) -> None:
    for name, value in facts:
        say(f"  {name:<14} {value}")


def say_grid(grid: "ResultTable", model: str | None = None) -> None:
    say(f"{grid.title}: {model}" if model else grid.title, "bold")
    say_table(grid.header, grid.text_rows)
    say()


def say_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], *, prose_last: bool = False
) -> None:
    """Names in the first column, and figures aligned right in the others."""
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, name in enumerate(header):
        prose = prose_last and index == len(header) - 1
        table.add_column(
            name,
            justify="left" if prose or not index else "right",
            overflow="fold",
            no_wrap=prose_last and not prose,
        )
    for row in rows:
        table.add_row(*row)
    with writing_results():
        _console().print(table)
