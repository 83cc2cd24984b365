"""rotorwave export, and what rotorwave info prints for a model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import rotorwave
from rotorwave.cli import options
from rotorwave.cli.output import say, say_facts, say_json
from rotorwave.cli.train import model_facts
from rotorwave.core.units import format_duration

if TYPE_CHECKING:
    from rotorwave.models.description import ModelInfo


def export(
    model: Annotated[Path, Argument(metavar="MODEL", help="A .rwm file that train has saved.")],
    out: Annotated[Path, Option(metavar="FILE.onnx", help="Where to write it.")],
    json: options.Json = False,
) -> None:
    """Write a model as plain ONNX, for other runtimes."""
    from rotorwave.models.export import onnx_metadata

    loaded = rotorwave.load_model(model)
    rotorwave.export(loaded, out)
    preprocessing = onnx_metadata(loaded)["preprocessing"]
    if json:
        say_json({"file": str(out), **loaded.to_json(), "preprocessing": preprocessing})
    else:
        say(f"Exported {loaded.method.name} to {out}", "bold")
        say_facts([("Classes", ", ".join(loaded.classes)), ("Preprocessing", preprocessing)])


def show_model_info(described: "ModelInfo") -> None:
    cost, method = described.cost, described.model.method
    speed = method.segment_ms / (cost.latency_ms + described.features_ms)
    latency, features = (
        format_duration(float(f"{ms:.3g}") / 1e3) for ms in (cost.latency_ms, described.features_ms)
    )
    facts = [
        *model_facts(described.model),
        *([("FLOPs", f"{cost.flops:,} for a segment, from its features")] if cost.flops else []),
        ("Latency", f"{latency} on one core here, after {features} for the features"),
        ("Speed", f"{speed:,.1f} times real time"),
    ]
    if described.peak_memory_bytes:
        facts.append(("Peak memory", f"{described.peak_memory_bytes / 1e6:,.0f} MB, with Python"))
    say(f"{described.file} ({method.name})", "bold")
    say_facts(facts)
