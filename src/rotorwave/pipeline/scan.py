"""One recording through the pipeline, and one verdict out."""

import bisect
import itertools
from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from rotorwave.core.display import Displayable
from rotorwave.core.errors import InputError, warn
from rotorwave.core.progress import progress
from rotorwave.core.units import format_count, format_duration
from rotorwave.detection import Detection, Emitter
from rotorwave.detection.bursts.grid import CellGrid
from rotorwave.detection.results import MAX_DETECTIONS
from rotorwave.links import Link, link_table
from rotorwave.models.model import Classification, Model
from rotorwave.pipeline.aircraft import Aircraft, with_band_label
from rotorwave.pipeline.blocks import Stream, read_blocks
from rotorwave.pipeline.calibration import Calibration
from rotorwave.pipeline.loop import Pipeline
from rotorwave.pipeline.problems import Problem, model_problem
from rotorwave.recordings.recording import Recording

Verdict = Literal["drone", "suspect", "friendly", "cannot tell", "no drone"]


@dataclass(frozen=True)
class ScanResult(Displayable):
    """``drone`` is true if a detection is a drone's, or the model names a class that is one.

    ``blind_spots`` holds the drone links that this recording could not show, with the reason, and
    ``partial_coverage`` those that it could show on only some channels. Times are the file's own.
    """

    recording: Recording = field(repr=False)
    drone: bool
    detections: list[Detection] = field(repr=False)
    emitters: list[Emitter]
    blind_spots: dict[str, str] = field(repr=False)
    classification: Classification | None = None
    aircraft: list[Aircraft] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    partial_coverage: dict[str, str] = field(default_factory=dict, repr=False)
    links: Mapping[str, Link] = field(default_factory=link_table, repr=False)

    @property
    def file(self) -> str:
        return self.recording.name

    @property
    def suspect(self) -> bool:
        """Whether an unlisted link is on the air that no listed link or friend accounts for."""
        return any(
            one.level == "suspect" or (not one.friendly and all(e.suspect for e in one.emitters))
            for one in self.aircraft
            if one.emitters
        )

    @property
    def verdict(self) -> Verdict:
        if self.aircraft:
            return self.aircraft[0].level
        return "cannot tell" if any(problem.deaf for problem in self.problems) else "no drone"

    @property
    def headline(self) -> str:
        """The verdict in words."""
        if self.verdict == "drone":
            links = dict.fromkeys(
                e.link for one in self.aircraft if not one.friendly for e in one.emitters if e.drone
            )
            return f"DRONE ({', '.join(links) or 'by the model alone'})"
        return {
            "suspect": "POSSIBLE DRONE (an unlisted link)",
            "friendly": "only friendly aircraft found",
            "cannot tell": "cannot tell",
            "no drone": "no drone found",
        }[self.verdict]

    @property
    def blind_spots_by_reason(self) -> dict[str, list[str]]:
        return {
            reason: [link for link, why in self.blind_spots.items() if why == reason]
            for reason in self.blind_spots.values()
        }

    def channel_name(self, emitter: Emitter) -> str | None:
        """As pilots call it, such as R1."""
        link, center_hz = self.links.get(emitter.link), (emitter.low_hz + emitter.high_hz) / 2
        if not link or emitter.latest.hops:
            return None
        return next(filter(None, (mode.channel_name(center_hz) for mode in link.modes)), None)

    def to_json(self, *, explain: bool = False) -> dict[str, Any]:
        named = {"classification": self.classification.to_json()} if self.classification else {}
        return {
            "file": self.file,
            "verdict": self.verdict,
            "drone": self.drone,
            "suspect": self.suspect,
            "problems": [problem.to_json() for problem in self.problems],
            "aircraft": [one.to_json() for one in self.aircraft],
            "emitters": [
                emitter.to_json()
                | {"channel": self.channel_name(emitter)}
                | (_explanation(emitter) if explain else {})
                for emitter in self.emitters
            ],
            "blind_spots": self.blind_spots,
            "partial_coverage": self.partial_coverage,
            **named,
            "detections": [detection.to_json() for detection in self.detections],
        }


def scan_recording(
    recording: Recording,
    model: Model | None = None,
    links: Mapping[str, Link] | None = None,
    calibration: Calibration | None = None,
) -> ScanResult:
    """Detect and, with a model, classify. Either way the samples are read once."""
    links, rate_hz, spans = links or link_table(), recording.sample_rate_hz, recording.spans
    centers_hz = tuple(dict.fromkeys(span.center_frequency_hz for span in spans))
    stream = Stream(recording.name, rate_hz, recording.sample_format, centers_hz)
    pipeline = Pipeline(
        stream, links, model=model, calibration=calibration, max_detections=MAX_DETECTIONS
    )
    classification, problems = None, []
    with ExitStack() as running:
        running.enter_context(closing(pipeline))
        advance = running.enter_context(progress(f"Scanning {stream.name}", len(recording)))
        voter = model and running.enter_context(
            model.stream(stream.name, rate_hz, stream.sample_format)
        )
        blocks = read_blocks(recording, CellGrid(rate_hz).batch_samples)
        position = 0
        for block in running.enter_context(closing(blocks)):
            pipeline.feed(block)
            if voter:
                voter.feed(block.values, position, block.center_hz, after_gap=not block.follows_on)
            position += len(block.values)
            advance(len(block.values))
        pipeline.finish()
        emitters = pipeline.register.sightings.emitters
        if voter:
            try:
                classification = voter.finish([e for e in emitters if not e.latest.standing])
            except InputError as error:
                problems.append(model_problem(error))
    aircraft = pipeline.aircraft(emitters)
    if classification:
        aircraft = with_band_label(aircraft, classification)
    else:
        _refuse_if_unusable(recording, pipeline)

    coverage, tuning_problem = pipeline.reception.coverage(_longest_run_s(recording))
    if tuning_problem and not aircraft:
        # A model may know drones that the table does not.
        problems.insert(0, replace(tuning_problem, deaf=not classification))
    problems += filter(None, [pipeline.rate_problem()])
    seen = {emitter.link for emitter in emitters}
    return ScanResult(
        recording,
        bool(classification and classification.drone) or any(e.drone for e in emitters),
        _in_file_time(recording, pipeline),
        emitters,
        {link: why for link, why in coverage.blind_spots.items() if link not in seen},
        classification,
        aircraft,
        [*_signal_problems(pipeline), *problems],
        coverage.partial,
        links,
    )


def _explanation(emitter: Emitter) -> dict[str, Any]:
    candidates = [
        {
            "link": candidate.link,
            "mode": candidate.mode,
            "drone": candidate.drone,
            "score": round(candidate.score, 2),
            "terms": [{"what": what, "score": round(score, 2)} for what, score in candidate.terms],
        }
        for candidate in emitter.identity.candidates
    ]
    return {"reason": emitter.identity.reason, "candidates": candidates}


def _longest_run_s(recording: Recording) -> float:
    """The most signal at one centre with no gap of unknown length, which a clock needs."""
    longest, run = 0, dict[float | None, int]()
    for span in recording.spans:
        if span.gap_samples is None:
            run.clear()
        center_hz = span.center_frequency_hz
        run[center_hz] = run.get(center_hz, 0) + span.stop - span.start
        longest = max(longest, run[center_hz])
    return longest / recording.sample_rate_hz


def _in_file_time(recording: Recording, pipeline: Pipeline) -> list[Detection]:
    """Take the gaps out of the emitters' times and the detections', which are returned."""
    sightings, rate_hz = pipeline.register.sightings, recording.sample_rate_hz
    if sightings.omitted:
        warn(
            f"{recording.name}: listing only the first {MAX_DETECTIONS:,} detections of each link. "
            f"The other {sightings.omitted:,} count toward the emitters and the verdict."
        )
    spans = recording.spans
    missing = [0, *itertools.accumulate(span.gap_samples or 0 for span in spans[1:])]
    if not missing[-1]:
        return sightings.detections
    # A burst's edge may lie a little outside its span, so each gap is split in the middle.
    middles_s = [
        (span.start + (before + after) / 2) / rate_hz
        for span, (before, after) in zip(spans[1:], itertools.pairwise(missing), strict=True)
    ]

    def file_time(time_s: float) -> float:
        return time_s - missing[bisect.bisect(middles_s, time_s)] / rate_hz

    def moved(found: Detection) -> Detection:
        return replace(found, start_s=file_time(found.start_s), stop_s=file_time(found.stop_s))

    for emitter in sightings.emitters:
        emitter.best, emitter.latest = moved(emitter.best), moved(emitter.latest)
        emitter.start_s, emitter.stop_s = file_time(emitter.start_s), file_time(emitter.stop_s)
    return [moved(found) for found in sightings.detections]


def _signal_problems(pipeline: Pipeline) -> list[Problem]:
    problems, damaged = pipeline.reception.summary(), pipeline.detectors.damaged_samples
    # The levels come from a thin sample, which a few of these slip through.
    if damaged and not any(problem.code == "bad-samples" for problem in problems):
        message = f"NaN or overflow in {format_count(damaged, 'sample')}, read as silence."
        problems.append(Problem("bad-samples", message))
    return problems


def _refuse_if_unusable(recording: Recording, pipeline: Pipeline) -> None:
    name, detectors = recording.name, pipeline.detectors
    if not detectors.searched_samples:
        raise InputError(
            f"{name}: is too short. It lasts {format_duration(recording.duration_s)}, and no "
            "stretch between breaks is long enough to hold a burst. Record for longer."
        )
    if detectors.damaged_samples >= detectors.searched_samples:
        causes = [p.message for p in pipeline.reception.summary() if p.code == "bad-samples"]
        cause = causes[0] if causes else "Check --format."
        raise InputError(
            f"{name}: holds no usable number, only NaN or overflowing values. {cause} "
            "If the format is right, record it again."
        )
