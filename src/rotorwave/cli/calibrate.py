"""rotorwave calibrate."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import rotorwave
from rotorwave.cli import options
from rotorwave.cli.options import with_flags
from rotorwave.cli.output import say, say_facts, say_json, say_table
from rotorwave.cli.sensor_options import DETECTION, RADIO, stopping
from rotorwave.core.units import format_band, format_duration
from rotorwave.monitoring.early_input import keep_input_moving

if TYPE_CHECKING:
    from rotorwave import Calibration


@with_flags(RADIO, DETECTION)
def calibrate(
    out: Annotated[Path, Option(metavar="FILE.json", help="Where to save the calibration.")],
    background: Annotated[
        list[str] | None,
        Argument(
            metavar="BACKGROUND...", help="Drone-free recordings or folders, or one live source."
        ),
    ] = None,
    false_alarms: Annotated[
        float, Option(metavar="N", help="False alarms an hour that you can accept.")
    ] = 1.0,
    json: options.Json = False,
    **settings: Any,
) -> None:
    """Learn a site's standing emitters, and set thresholds for a rate of false alarms."""
    with keep_input_moving(next(iter(background or ()), None)), stopping() as stop:
        calibration = rotorwave.calibrate(
            background or (),
            out=out,
            false_alarms_per_hour=false_alarms,
            stop=stop,
            **settings,
        )
    if json:
        say_json(calibration.to_json())
    else:
        _show_calibration(calibration)
        say(f"Saved {out}. Use it with: rotorwave watch --calibration {out}")


def _show_calibration(calibration: "Calibration") -> None:
    for site in calibration.sites:
        met = site.supported_per_hour <= calibration.false_alarms_per_hour
        raised = ", ".join(f"{link} to {votes:g} votes" for link, votes in site.raise_votes.items())
        say(site.tuning, "bold")
        say_facts(
            [
                ("Background", f"{format_duration(site.duration_s)} of {calibration.origin} data"),
                ("Noise floor", f"{site.noise_floor_dbfs:.1f} dBFS"),
                ("Thresholds", f"raised for {raised}" if raised else "unchanged"),
                (
                    "False alarms",
                    f"{site.alarms} left in it, so under {site.supported_per_hour:,.4g} an hour "
                    f"with 95% confidence; {calibration.false_alarms_per_hour:g} an hour is "
                    f"{'supported' if met else 'NOT supported'}",
                ),
            ]
        )
        rows = [
            (
                "suspect" if emitter.suspect else emitter.link,
                "yes" if emitter.drone else "no",
                format_band(emitter.low_hz, emitter.high_hz),
                f"{emitter.strongest_snr_db:.0f} dB",
            )
            for emitter in site.standing
        ]
        say()
        if rows:
            say_table(("Standing emitter", "Drone link", "Band", "Highest SNR"), rows)
            say()
