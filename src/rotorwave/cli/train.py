"""rotorwave train."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import rotorwave
from rotorwave.cli import options
from rotorwave.cli.output import say, say_facts, say_json
from rotorwave.core.units import format_count, format_hz, format_rate

if TYPE_CHECKING:
    from rotorwave import Model


@options.with_flags(options.TRAINING, options.SELECTING)
def train(
    data: options.Data,
    out: Annotated[Path, Option(metavar="FILE.rwm", help="Where to save the model.")],
    model: Annotated[str | None, Option(metavar="NAME", help=options.MODEL_HELP)] = None,
    start_from: Annotated[
        Path | None,
        Option(
            "--from",
            metavar="FILE.rwm",
            help="A default model to add classes to, or a network to fine-tune.",
        ),
    ] = None,
    not_drone: Annotated[
        list[str] | None,
        Option(metavar="CLASS", help="A class that raises no alarm, as background. Repeatable."),
    ] = None,
    seed: options.Seed = 0,
    report: options.Report = None,
    json: options.Json = False,
    **flags: Any,
) -> None:
    """Train a model on labelled recordings."""
    trained = rotorwave.train(
        data,
        model,
        out=out,
        start_from=start_from,
        not_drones=not_drone or (),
        seed=seed,
        report=report,
        **options.given(flags),
    )
    if json:
        say_json({"file": str(out), **trained.to_json()})
    else:
        show_model(trained, out)
        if report:
            say(f"Report: {report}")


def show_model(model: "Model", path: Path) -> None:
    say(f"Saved {model.method.name} to {path}", "bold")
    say_facts(model_facts(model))


def model_facts(model: "Model") -> list[tuple[str, str]]:
    from rotorwave.models.predictors import best_epoch

    source, center_hz = model.provenance, model.tuning.center_frequency_hz
    recordings = format_count(sum(source.recordings.values()), "recording")
    where = "each recording's own centre" if center_hz is None else format_hz(center_hz)
    earlier = f", after {source.fine_tuned_from}" if source.fine_tuned_from else ""
    segments = f"{source.segments:,} of {model.method.segment_ms:.4g} ms"
    if source.clipped_segments:
        segments += f"; {source.clipped_segments:,} were over 5% clipped"
    if source.pauses:
        segments += f"; {source.pauses:,} were pauses, and left out"
    facts = [
        ("Trained on", f"{recordings}{earlier} ({source.origin} data)"),
        ("Segments", segments),
        ("Band", f"{format_rate(model.tuning.sample_rate_hz)} around {where}"),
        ("Classes", ", ".join(model.classes)),
        *_recognition_facts(model),
        ("Not drones", ", ".join(model.harmless) or "none (name them with --not-drone)"),
        ("Alarms", _alarms(model)),
    ]
    if history := model.predictor.history:
        kept = history[best_epoch(history) - 1]
        scores = f"accuracy {kept['accuracy']:.3f} in training"
        if kept["validation_accuracy"] is not None:
            scores += f", {kept['validation_accuracy']:.3f} in validation"
        facts.append(("Epochs", f"{len(history)}; kept epoch {kept['epoch']}, with {scores}"))
    if model.method.masking:
        facts.append(
            ("Masks", f"{model.method.mask_frames} frames by {model.method.mask_bins} bins")
        )
    if count := model.predictor.parameter_count:
        facts.append(("Parameters", f"{count:,}"))
    return facts


def _recognition_facts(model: "Model") -> list[tuple[str, str]]:
    from rotorwave.datasets.class_names import is_background

    if not model.emitter_classes:
        return []
    others = [x for x in model.classes if x not in model.emitter_classes and not is_background(x)]
    facts = [("By emitters", ", ".join(model.emitter_classes))]
    return facts + [
        ("By whole band", f"{', '.join(others)}; only where little else is on the air")
    ] * bool(others)


def _alarms(model: "Model") -> str:
    text = f"on {', '.join(model.drones)}" if model.drones else "none"
    if model.drones and not model.alarms_alone:
        text += ", but only with a drone's link from the detector. Add a background class for more"
    if silent := [x for x in model.classes if x not in (*model.drones, *model.harmless)]:
        text += f"; never on {', '.join(silent)}, which cannot be told from noise"
    return text
