"""rotorwave demo."""

from pathlib import Path
from typing import Annotated

from typer import Option

from rotorwave.cli import options
from rotorwave.cli.evaluate import show_evaluation
from rotorwave.cli.output import say, say_json
from rotorwave.cli.scan_view import show_scan
from rotorwave.cli.train import show_model


def demo(
    out: Annotated[Path, Option(metavar="DIR", help="Where to put the files.")] = Path(
        "rotorwave-demo"
    ),
    json: options.Json = False,
) -> None:
    """Simulate a small dataset, train, evaluate, and scan a fresh scene."""
    from rotorwave.api import demonstration

    done = demonstration.demo(out)
    if json:
        files = {"dataset": done.dataset, "model_file": done.model_file, "report": done.report}
        say_json(
            {
                "origin": done.evaluation.origin,
                **{name: str(path) for name, path in files.items()},
                "evaluation": done.evaluation.to_json(),
                "scan": done.scan.to_json(),
            }
        )
        return
    say("All data here is simulated. The scores say nothing about real aircraft.\n", "yellow")
    say(f"1. Train on {done.dataset}", "cyan")
    show_model(done.model, done.model_file)
    say("\n2. Evaluate on recordings that are held out", "cyan")
    show_evaluation(done.evaluation)
    say(f"3. Scan a fresh scene, which holds a {demonstration.SCENE_AIRCRAFT}", "cyan")
    show_scan(done.scan)
    say(f"\nOpen {done.report} to see it.")
