"""rotorwave doctor."""

from typing import TYPE_CHECKING, Any

import typer

import rotorwave
from rotorwave.cli import options
from rotorwave.cli.options import with_flags
from rotorwave.cli.output import BAD_INPUT_STATUS, say, say_facts, say_json
from rotorwave.cli.sensor_options import RADIO, Source, describe_centers, stopping
from rotorwave.core.units import format_count, format_duration, format_hz, format_rate
from rotorwave.monitoring.early_input import keep_input_moving

if TYPE_CHECKING:
    from rotorwave.monitoring.doctor.inventory import Inventory
    from rotorwave.monitoring.doctor.trial import Trial


@with_flags(RADIO, {"links": options.Links})
def doctor(source: Source = None, json: options.Json = False, **settings: Any) -> None:
    """List the radios and drivers, or try a source for a few seconds and say what to change."""
    with keep_input_moving(source), stopping() as stop:
        diagnosis = rotorwave.doctor(source, stop=stop, **settings)
    inventory, trial = diagnosis.inventory, diagnosis.trial
    if json:
        say_json(diagnosis.to_json())
    else:
        if inventory:
            _show_inventory(inventory)
        if trial:
            _show_trial(trial)
        say()
        for problem in diagnosis.problems:
            say(f"Problem: {problem.message}", "yellow")
        if trial:
            _advise(trial)
        elif inventory and inventory.radios and not source:
            say(f"To try it and find a gain, run: rotorwave doctor {inventory.radios[0].source}")
    if source and not trial:
        raise typer.Exit(BAD_INPUT_STATUS)


def _show_inventory(inventory: "Inventory") -> None:
    say("Radios", "bold")
    for radio in inventory.radios:
        say(f"  {radio.source}  {radio.label}")
    if not inventory.radios:
        say("  none")
    say("Drivers", "bold")
    say_facts([("Installed", ", ".join(inventory.drivers) or "none")])
    say_facts((f"No {name}", how) for name, how in inventory.missing_drivers.items())


def _show_trial(trial: "Trial") -> None:
    say(trial.source + " (simulated)" * trial.simulated, "bold")
    width = f", filter {format_hz(trial.bandwidth_hz)}" if trial.bandwidth_hz else ""
    turn = f"; a round takes {trial.round_s:.1f} s" if trial.round_s else ""
    figures = {
        "{:.0f} dBFS": trial.level_dbfs,
        "floor {:.0f} dBFS": trial.noise_floor_dbfs,
        "{:.2%} clipped": trial.clip_ratio,
    }
    load = "" if trial.load is None else f", load {trial.load:.0%}"
    dropped = format_count(trial.dropped_samples, "sample")
    facts = {
        "Rate": format_rate(trial.sample_rate_hz) + width,
        "Tuning": describe_centers(trial.centers_hz) + turn,
        "Gain": trial.gain,
        "Level": ", ".join(form.format(x) for form, x in figures.items() if x is not None),
        "Listened": f"{format_duration(round(trial.duration_s, 2))}, {dropped} dropped{load}"
        * bool(trial.duration_s),
        "Heard": (", ".join(trial.links_heard) or "only noise") * bool(trial.duration_s),
    }
    say_facts((name, text) for name, text in facts.items() if text)
    unseen = trial.blind_spots | trial.partial_coverage
    for index, reason in enumerate(dict.fromkeys(unseen.values())):
        links = ", ".join(link for link in unseen if unseen[link] == reason)
        say_facts([("" if index else "Could miss", f"{links}: {reason}")])


def _advise(trial: "Trial") -> None:
    if not trial.problems:
        say("Nothing is wrong.", "green")
    if change_db := trial.gain_change_db:
        say(f"{'Raise' if change_db > 0 else 'Lower'} the gain by about {abs(change_db):g} dB.")
    if trial.suggested_gain:
        say(f"Use --gain {trial.suggested_gain}.")
    if trial.command and trial.duration_s:
        say(f"To watch, run: {trial.command}")
