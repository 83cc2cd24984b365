"""convert and summarize."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack, overload

from rotorwave.api.inputs import Data, DataOptions, as_texts, open_dataset
from rotorwave.core.errors import InputError, hold_warnings, warn
from rotorwave.core.files import PathLike, check_output
from rotorwave.datasets.conversion import Conversion, convert_catalog
from rotorwave.datasets.summary import Summary, read_summary, summarize_catalog
from rotorwave.datasets.tables import check_table_output, is_table
from rotorwave.recordings.settings import FIRST_CHANNEL_NOTICE

if TYPE_CHECKING:
    from rotorwave.evaluation.detection.coco_export import CocoDataset


@overload
def convert(  # type: ignore[overload-overlap]
    source: Data, destination: PathLike, *, to: Literal["coco"], **options: Any
) -> "CocoDataset": ...
@overload
def convert(
    source: Data, destination: PathLike, *, to: str, **options: Unpack[DataOptions]
) -> Conversion: ...
def convert(
    source: Data, destination: PathLike, *, to: str, **options: Any
) -> "Conversion | CocoDataset":
    """Copy recordings to ``parquet`` or ``sigmf``, bit for bit. Run it again to resume.

    ``coco`` writes spectrograms with the annotations as boxes, split by group. It also takes
    ``segment_ms``, the length of an image, ``seed`` and ``not_drones``.
    """
    if to.strip().lower() == "coco":
        return _to_coco(source, Path(destination), **options)
    for name in options.keys() & {"segment_ms", "seed", "not_drones"}:
        raise InputError(f"{name} is only for --to coco. Drop it.")
    with hold_warnings() as messages:
        catalog = open_dataset(source, **options)
    # Every channel is converted, so that warning would be untrue here.
    for message in (message for message in messages if FIRST_CHANNEL_NOTICE not in message):
        warn(message)
    every_channel = options.get("channel") is None
    return convert_catalog(catalog, Path(destination), to=to, every_channel=every_channel)


def _to_coco(
    source: Data,
    folder: Path,
    *,
    segment_ms: float | None = None,
    seed: int = 0,
    not_drones: str | Sequence[str] = (),
    **options: Unpack[DataOptions],
) -> "CocoDataset":
    from rotorwave.evaluation.detection.boxes import Labels
    from rotorwave.evaluation.detection.coco_export import export_coco
    from rotorwave.links import link_table

    catalog, labels = open_dataset(source, **options), Labels(link_table(), as_texts(not_drones))
    return export_coco(catalog, folder, labels, image_ms=segment_ms, seed=seed)


def summarize(
    data: Data,
    *,
    out: PathLike | None = None,
    report: PathLike | None = None,
    **options: Unpack[DataOptions],
) -> Summary:
    """Measure every recording, or read a summary table, and save it to ``out`` if given."""
    page = None if report is None else check_output(report, suffix=".html")
    if out is not None:
        check_table_output(out)
    if isinstance(data, str | os.PathLike) and is_table(data):
        filters = as_texts(options.get("where"))
        summary = read_summary(data, label=options.get("label"), where=filters)
    else:
        summary = summarize_catalog(open_dataset(data, **options))
    if out is not None:
        summary.save(out)
    if page:
        from rotorwave.reports.summary_report import write_summary_report

        write_summary_report(page, summary)
    return summary
