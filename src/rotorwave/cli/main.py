"""The rotorwave command."""

import io
import sys
import warnings
from typing import Annotated, Any

import typer

from rotorwave.cli import (
    audit,
    calibrate,
    datasets,
    demo,
    deployment,
    doctor,
    evaluate,
    history,
    hub,
    info,
    learn,
    record,
    reproduce,
    scan,
    simulate,
    train,
    watch,
)
from rotorwave.cli.output import BAD_INPUT_STATUS, say, say_error, say_warning
from rotorwave.core.errors import RotorwaveError, RotorwaveWarning
from rotorwave.core.version import __version__

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    demo.demo,
    info.info,
    scan.scan,
    learn.learn,
    doctor.doctor,
    watch.watch,
    history.history,
    hub.hub,
    hub.notify,
    record.record,
    calibrate.calibrate,
    train.train,
    evaluate.evaluate,
    audit.audit,
    reproduce.reproduce,
    datasets.summarize,
    datasets.convert,
    deployment.export,
):
    app.command()(command)
app.add_typer(simulate.app, name="simulate")


def _show_version(wanted: bool) -> None:
    if wanted:
        say(f"rotorwave {__version__}")
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["-h", "--help"]})
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Find and identify drones in radio recordings. To see it work, run: rotorwave demo"""


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A file name need not be valid in the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    said = set()

    def show_once(message: Warning | str, *_: Any, **__: Any) -> None:
        # Other libraries' warnings are about our code, and are nothing that a user can act on.
        if isinstance(message, RotorwaveWarning) and str(message) not in said:
            said.add(str(message))
            say_warning(message)

    with warnings.catch_warnings(action="always", category=RotorwaveWarning):
        warnings.showwarning = show_once
        try:
            app(arguments, prog_name="rotorwave")
        except RotorwaveError as error:
            say_error(error)
            sys.exit(BAD_INPUT_STATUS)
