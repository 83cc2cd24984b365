"""convert and summarize."""

import os
from pathlib import Path
from typing import Unpack

from rotorwave.api.inputs import Data, DataOptions, as_texts, open_dataset
from rotorwave.core.errors import hold_warnings, warn
from rotorwave.core.files import PathLike, check_output
from rotorwave.datasets.conversion import Conversion, convert_catalog
from rotorwave.datasets.summary import Summary, read_summary, summarize_catalog
from rotorwave.datasets.tables import check_table_output, is_table
from rotorwave.recordings.settings import FIRST_CHANNEL_NOTICE


def convert(
    source: Data, destination: PathLike, *, to: str, **options: Unpack[DataOptions]
) -> Conversion:
    """Copy recordings to ``parquet`` or ``sigmf``, bit for bit. Run it again to resume."""
    with hold_warnings() as messages:
        catalog = open_dataset(source, **options)
    # Every channel is converted, so that warning would be untrue here.
    for message in (message for message in messages if FIRST_CHANNEL_NOTICE not in message):
        warn(message)
    every_channel = options.get("channel") is None
    return convert_catalog(catalog, Path(destination), to=to, every_channel=every_channel)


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
