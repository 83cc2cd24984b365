"""rotorwave convert and rotorwave summarize."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

import rotorwave
from rotorwave.cli import options
from rotorwave.cli.output import BAD_INPUT_STATUS, say, say_json, say_table
from rotorwave.core.units import format_count

if TYPE_CHECKING:
    from rotorwave import Summary
    from rotorwave.evaluation.detection.coco_export import CocoDataset

_MOST_LISTED = 200


_COCO_FLAGS = {
    "segment_ms": Annotated[
        float | None, Option(metavar="MS", help="For coco: an image's length (524,288 samples).")
    ],
    "seed": Annotated[int | None, Option(metavar="N", min=0, help="For coco: seeds the split.")],
    "group": options.Group,
    "not_drones": options.NotDroneLabels,
}


@options.with_flags(options.SELECTING, _COCO_FLAGS)
def convert(
    source: Annotated[Path, Argument(metavar="SOURCE", help="A recording or a dataset.")],
    destination: Annotated[
        Path, Argument(metavar="DEST", help="A folder, or a file's name for one recording.")
    ],
    to: Annotated[str, Option(metavar="FORMAT", help="parquet, sigmf or coco.")],
    json: options.Json = False,
    **flags: Any,
) -> None:
    """Copy recordings to Parquet or SigMF, bit for bit, or draw them as COCO images with boxes."""
    from rotorwave.datasets.conversion import Conversion

    done: Conversion | CocoDataset = rotorwave.convert(
        source, destination, to=to, **options.given(flags)
    )
    if json:
        for file in done.to_json():
            say_json(file)
    elif not isinstance(done, Conversion):
        _show_coco(done)
    else:
        before, after = (
            sum(getattr(file, size) for file in done.files) / 1e6
            for size in ("source_bytes", "file_bytes")
        )
        earlier = sum(not file.written for file in done.files)
        say(f"{format_count(len(done.files), 'recording')} in {destination}", "bold")
        say(f"  {after:,.1f} MB for {before:,.1f} MB of samples, each read back and checksummed")
        if earlier:
            say(f"  {earlier:,} of them from an earlier run")
        if done.skipped:
            say(f"  Not converted: {format_count(len(done.skipped), 'file')}; the warnings say why")
    if done.skipped:
        raise Exit(BAD_INPUT_STATUS)


def _show_coco(done: "CocoDataset") -> None:
    say_table(
        ["File", "Recordings", "Images", "Boxes"],
        ([str(x.file), f"{x.recordings:,}", f"{x.images:,}", f"{x.boxes:,}"] for x in done.parts),
    )
    say(f"\nCategories: {', '.join(done.categories)}")
    for note in done.notes:
        say(f"Note: {note}")


@options.with_flags(options.SELECTING)
def summarize(
    data: Annotated[Path, Argument(metavar="DATA", help="A dataset, or a saved summary table.")],
    out: Annotated[
        Path | None, Option(metavar="FILE.parquet", help="Where to save the table.")
    ] = None,
    sql: Annotated[
        str | None, Option(metavar="QUERY", help="Print the answer to a query on 'summary'.")
    ] = None,
    report: options.Report = None,
    json: options.Json = False,
    **flags: Any,
) -> None:
    """Measure every recording, and say what is wrong with the dataset."""
    summary = rotorwave.summarize(data, out=out, report=report, **options.given(flags))
    if sql is not None:
        _show_answer(summary.sql(sql), json=json)
    elif json:
        say_json(
            {
                "dataset": summary.name,
                "origin": summary.origin,
                "recordings": len(summary.labels),
                "classes": _plain(summary.classes),
                "findings": [asdict(finding) for finding in summary.findings],
            }
        )
    else:
        _show_summary(summary)
        for name, path in (("Table", out), ("Report", report)):
            if path:
                say(f"{name}: {path}")


def _show_summary(summary: "Summary") -> None:
    recordings = format_count(len(summary.labels), "recording")
    say(f"{summary.name}: {recordings} ({summary.origin} data)\n", "bold")
    say_table(
        ["Class", "Recordings", "Mean power, dBFS", "Median power, dBFS"],
        (
            [label, f"{count:,}", f"{mean_db:.1f}", f"{median_db:.1f}"]
            for label, count, mean_db, median_db in map(dict.values, summary.classes)
        ),
    )
    say()
    for finding in summary.findings:
        say(f"- {finding.text}")
        for line in finding.details[:_MOST_LISTED]:
            say(f"    {line}")
        if (more := len(finding.details) - _MOST_LISTED) > 0:
            say(f"    and {more:,} more, which --json and --report list")
        say(f"  {finding.advice}")
    if not summary.findings:
        say(summary.NO_FINDINGS)


def _show_answer(table: Any, *, json: bool) -> None:
    if json:
        for row in table.to_pylist():
            say_json(_plain(row))
        return
    columns = ([_cell(value) for value in column.to_pylist()] for column in table.columns)
    say_table(table.column_names, zip(*columns, strict=True))


def _cell(value: object) -> str:
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)


def _plain(value: Any) -> Any:
    """What JSON can hold: it has no NaN, and none of SQL's decimals or dates."""
    from decimal import Decimal

    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)
