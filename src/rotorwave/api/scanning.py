"""scan."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Unpack

from rotorwave.api.opening import ReadOptions, Source, open
from rotorwave.core.errors import InputError, RotorwaveError
from rotorwave.core.files import PathLike, check_output
from rotorwave.datasets.opening import find_recordings
from rotorwave.models.model import Model
from rotorwave.models.model_file import load_model
from rotorwave.monitoring.scanning import ScanResult, scan_recording
from rotorwave.recordings.settings import ReadSettings

ModelSource = Model | PathLike


def scan(
    source: Source,
    model: ModelSource | None = None,
    *,
    report: PathLike | None = None,
    **options: Unpack[ReadOptions],
) -> ScanResult:
    """Classify one recording, and write an HTML page to ``report`` if that is given."""
    page, loaded = _prepare(report, model)
    result = scan_recording(open(source, **options), loaded)
    _write_report(page, [result], loaded)
    return result


def scan_files(
    paths: Iterable[PathLike],
    model: ModelSource | None = None,
    *,
    report: PathLike | None = None,
    **options: Unpack[ReadOptions],
) -> Iterator[ScanResult | RotorwaveError]:
    """Classify files, folders and archives, yielding each recording's result or error in turn.

    The report is written after the last one.
    """
    page, loaded = _prepare(report, model)
    results, failures = [], []
    for found in find_recordings(paths, ReadSettings.parse(**options)):
        try:
            if isinstance(found, RotorwaveError):
                raise found
            result = scan_recording(found, loaded)
        except RotorwaveError as error:
            failures.append(str(error))
            yield error
        else:
            if page:
                results.append(result)
            yield result
    _write_report(page, results, loaded, failures)


def _prepare(report: PathLike | None, model: ModelSource | None) -> tuple[Path | None, Model]:
    if model is None:
        raise InputError(
            "scan needs a model. Give one with --model FILE.rwm; rotorwave train makes it."
        )
    page = None if report is None else check_output(report, suffix=".html")
    return page, model if isinstance(model, Model) else load_model(model)


def _write_report(
    page: Path | None, results: Sequence[ScanResult], model: Model, failures: Sequence[str] = ()
) -> None:
    if page and results:
        from rotorwave.reports.scan_report import write_scan_report

        write_scan_report(page, results, model, failures=failures)
