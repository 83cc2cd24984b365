"""scan."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from rotorwave.api.inputs import ReadOptions, RecordingSource, open
from rotorwave.core.errors import RotorwaveError, warn
from rotorwave.core.files import PathLike, check_output
from rotorwave.datasets.discovery import find_recordings
from rotorwave.detection import Detection
from rotorwave.links import Link, link_table, load_links
from rotorwave.models.model import Model
from rotorwave.pipeline.calibration import Calibration
from rotorwave.pipeline.problems import TUNING_CODES
from rotorwave.pipeline.scan import ScanResult, scan_recording
from rotorwave.recordings.metadata import Annotation
from rotorwave.recordings.recording import Recording
from rotorwave.recordings.settings import ReadSettings
from rotorwave.recordings.sigmf_annotations import metadata_path, write_annotations

ModelSource = Model | PathLike


def scan(
    source: RecordingSource,
    model: ModelSource | None = None,
    *,
    report: PathLike | None = None,
    annotate: bool = False,
    links: PathLike | None = None,
    calibration: PathLike | None = None,
    **options: Unpack[ReadOptions],
) -> ScanResult:
    """Find and name the radio links in one recording and, given a model, classify it.

    Parameters
    ----------
    report : where to write an HTML page
    annotate : add the detections to the recording's SigMF metadata
    links : a TOML file of links to look for besides those built in
    calibration : a file from `calibrate`, whose standing emitters are then no drones
    """
    job = _Job.prepare(model, report, annotate, links, calibration)
    result = job.scan(open(source, **options))
    for problem in result.problems:
        if problem.code not in TUNING_CODES:
            warn(f"{result.file}: {problem.message}")
    job.write_report([result])
    return result


def scan_files(
    paths: Iterable[PathLike],
    model: ModelSource | None = None,
    *,
    report: PathLike | None = None,
    annotate: bool = False,
    links: PathLike | None = None,
    calibration: PathLike | None = None,
    **options: Unpack[ReadOptions],
) -> Iterator[ScanResult | RotorwaveError]:
    """As `scan` for files, folders and archives, yielding each recording's result or error in turn.

    The report is written after the last one.
    """
    job = _Job.prepare(model, report, annotate, links, calibration)
    results, failures = [], []
    for found in find_recordings(paths, ReadSettings.parse(**options)):
        try:
            if isinstance(found, RotorwaveError):
                raise found
            result = job.scan(found)
        except RotorwaveError as error:
            failures.append(str(error))
            yield error
        else:
            if job.page:
                results.append(result)
            yield result
    job.write_report(results, failures)


@dataclass(frozen=True)
class _Job:
    model: Model | None
    page: Path | None
    annotate: bool
    links: Mapping[str, Link]
    calibration: Calibration | None

    @classmethod
    def prepare(
        cls,
        model: ModelSource | None,
        report: PathLike | None,
        annotate: bool,
        links: PathLike | None,
        calibration: PathLike | None,
    ) -> "_Job":
        page = None if report is None else check_output(report, suffix=".html")
        if not (model is None or isinstance(model, Model)):
            from rotorwave.models.model_file import load_model

            model = load_model(model)
        return cls(
            model,
            page,
            annotate,
            link_table() if links is None else load_links(links),
            None if calibration is None else Calibration.load(calibration),
        )

    def scan(self, recording: Recording) -> ScanResult:
        metadata = metadata_path(recording) if self.annotate else None
        result = scan_recording(recording, self.model, self.links, self.calibration)
        if metadata:
            rate_hz = recording.sample_rate_hz
            write_annotations(recording, (_annotation(d, rate_hz) for d in result.detections))
        return result

    def write_report(self, results: Sequence[ScanResult], failures: Sequence[str] = ()) -> None:
        if self.page and results:
            from rotorwave.reports.scan_report import write_scan_report

            write_scan_report(self.page, results, self.model, failures=failures)


def _annotation(detection: Detection, sample_rate_hz: float) -> Annotation:
    start, stop = (round(s * sample_rate_hz) for s in (detection.start_s, detection.stop_s))
    comment = f"{detection.evidence}; SNR {detection.snr_db:.0f} dB"
    return Annotation(
        start, stop - start, detection.low_hz, detection.high_hz, detection.link, comment
    )
