"""Recording a source as labelled SigMF, in the layout that `train` and `audit` read."""

import itertools
import os
import shutil
import threading
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from rotorwave.core.errors import InputError, WriteError, warn
from rotorwave.core.files import escape_name
from rotorwave.core.progress import progress
from rotorwave.core.units import format_duration
from rotorwave.monitoring.intake import SILENCE_S, Intake
from rotorwave.monitoring.settings import Settings
from rotorwave.monitoring.sources.replay import Replay
from rotorwave.monitoring.sources.source import Source
from rotorwave.pipeline.blocks import Block
from rotorwave.pipeline.levels import LevelMeter
from rotorwave.recordings.metadata import Span, Tags
from rotorwave.recordings.sigmf_writer import GrowingSigmf, sigmf_paths

# A model would learn the clipping, so less is tolerated here than in watching.
_MOST_CLIPPED = 0.001
# Recording stops with this much of the disk free, while what it has can still be saved.
_RESERVE_BYTES = 16_000_000


@dataclass(frozen=True)
class Captured:
    """``file`` is the metadata. ``problems`` holds the codes of what was warned of."""

    file: str
    label: str
    session: str
    samples: int
    duration_s: float
    dropped_samples: int
    breaks: int
    level_dbfs: float | None
    clip_ratio: float | None
    problems: list[str]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


class SpanLog:
    """The spans of a file that blocks are written to, one after another."""

    def __init__(self) -> None:
        self.spans: list[Span] = []
        self._previous: Block | None = None

    @property
    def samples(self) -> int:
        return self.spans[-1].stop if self.spans else 0

    def add(self, block: Block) -> None:
        stop, previous, self._previous = self.samples + len(block.values), self._previous, block
        # A block's gap is counted from the one before it in the stream, which may not be here.
        adjoins = previous and previous.stop + (block.gap_samples or 0) == block.start
        gap_samples = block.gap_samples if adjoins else None
        if gap_samples == 0 and self.spans[-1].center_frequency_hz == block.center_hz:
            self.spans[-1] = replace(self.spans[-1], stop=stop)
        else:
            self.spans.append(Span(self.samples, stop, block.center_hz, gap_samples))


def unused_name(folder: Path, stem: str) -> Path:
    """A name for a new SigMF pair. Its suffix keeps a dot in ``stem`` from being taken for one."""
    names = (f"{stem}{f'_{count}' * (count > 1)}.sigmf-meta" for count in itertools.count(1))
    return next(
        folder / name for name in names if not any(map(os.path.exists, sigmf_paths(folder / name)))
    )


def capture(
    source: Source,
    settings: Settings,
    out: Path,
    *,
    label: str,
    session: str,
    conditions: Tags,
    stop: threading.Event,
) -> Captured:
    folder = out / escape_name(label) / escape_name(session)
    path = unused_name(folder, f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}"[:-3] + "Z")
    _check_space(folder, source, settings.duration)
    intake = Intake(source, buffer_mb=settings.buffer_mb, duration_s=settings.duration, stop=stop)
    layout, meter, problems = SpanLog(), LevelMeter(source.sample_format), []

    def report(code: str, message: str) -> None:
        if code not in problems:
            problems.append(code)
            warn(message)

    def begin() -> GrowingSigmf:
        # A sitting is what a test must never share with training.
        tags = {**conditions, "label": label, "session": session, "group": session}
        stated = source.recording.start_time if isinstance(source, Replay) else None
        return GrowingSigmf(
            path,
            sample_format=source.sample_format,
            sample_rate_hz=source.sample_rate_hz,
            start_time=stated or datetime.now(UTC) - timedelta(seconds=source.live * intake.time_s),
            description=f"{label}, session {session}",
            tags=tags | ({"simulated": True} if source.simulated else {}),
        )

    with (
        ExitStack() as running,
        intake,
        progress(f"Recording {label}", settings.duration) as advance,
    ):
        file = None
        for block in intake:
            intake.pass_on_warnings()
            for problem in intake.problems():
                report(problem.code, problem.message)
            if not block:
                if intake.trouble or intake.silent_s > 3 * SILENCE_S:
                    report("no-samples", f"No samples from {source.name}. {source.advice}")
                continue
            if _free_bytes(folder) < block.values.nbytes + _RESERVE_BYTES:
                if not file:
                    raise WriteError(f"{out}: the disk is full. Free some space.")
                report("disk-full", f"{out}: the disk is full, so the recording ends early.")
                break
            file = file or running.enter_context(closing(begin()))
            layout.add(block)
            meter.add(block.values)
            file.append(block.values, layout.spans)
            advance(len(block.values) / source.sample_rate_hz)
    intake.pass_on_warnings()
    if not file:
        intake.conclude()
        raise InputError(f"{source.name}: was stopped before its first sample.")
    duration_s = layout.samples / source.sample_rate_hz
    if level := meter.problem(most_clipped=_MOST_CLIPPED):
        report(level.code, f"{path}: {level.message}")
    if losses := intake.describe_losses():
        marked = "The breaks are marked" + ", but only roughly" * bool(intake.estimated_samples)
        report("dropping", f"{path}: {losses}. {marked}. Use a faster disk or a lower --rate.")
    if settings.duration and intake.time_s < 0.99 * settings.duration and not stop.is_set():
        report("ended-early", f"{source.name}: gave only {format_duration(duration_s)}.")
    try:
        intake.conclude()
    except InputError as error:
        raise InputError(f"{error} What came before is in {path}.") from error
    return Captured(
        str(path),
        label,
        session,
        layout.samples,
        duration_s,
        intake.dropped_samples,
        len(layout.spans) - 1,
        meter.level_dbfs,
        meter.clip_ratio,
        problems,
    )


def _free_bytes(folder: Path) -> int:
    folder = folder.absolute()
    return shutil.disk_usage(next(filter(os.path.exists, (folder, *folder.parents)))).free


def _check_space(folder: Path, source: Source, duration_s: float | None) -> None:
    if not (duration_s and source.endless):
        return
    needed = duration_s * source.sample_rate_hz * source.sample_format.sample_bytes
    if needed > (free := _free_bytes(folder)):
        raise InputError(
            f"{folder}: {format_duration(duration_s)} needs {needed / 1e9:,.1f} GB, but "
            f"{free / 1e9:,.1f} GB is free. Lower --duration or --rate, or choose another disk."
        )
