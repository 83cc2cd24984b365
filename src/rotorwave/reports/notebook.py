"""Results as a notebook shows them: the reports' own sections, without their script."""

from functools import singledispatch

from rotorwave.evaluation.comparison import Comparison
from rotorwave.evaluation.results import Evaluation
from rotorwave.pipeline.scan import ScanResult
from rotorwave.recordings.recording import Recording
from rotorwave.reports.charts import Chart
from rotorwave.reports.evaluation_report import confusion_matrix
from rotorwave.reports.page import render
from rotorwave.reports.scan_report import Budget, scan_section
from rotorwave.reports.spectrograms import overview

# A notebook shows whatever a cell ends in, so that must be quick for a file of any length.
_PREVIEW_SAMPLES = 1 << 24
_BUDGET = Budget(pixels=1 << 18, boxes=3000, cards=4, rows=20)


@singledispatch
def to_html(result: object) -> str:
    raise TypeError(f"{type(result).__name__} has no display.")


@to_html.register
def _recording(recording: Recording) -> str:
    head = recording.head(_PREVIEW_SAMPLES / recording.sample_rate_hz)
    picture = overview(head, _BUDGET.pixels)
    axes = picture.time_axis(), picture.frequency_axis()
    part = " This is only its start; plot() draws it all." * (len(head) < len(recording))
    chart = Chart("Spectrogram", *axes, image=picture.to_url(), caption=picture.scale_text + part)
    return render("notebook.html", kind="recording", recording=recording, chart=chart)


@to_html.register
def _scan(result: ScanResult) -> str:
    return render("notebook.html", kind="scan", section=scan_section(result, None, _BUDGET))


@to_html.register
def _evaluation(scores: Evaluation) -> str:
    return render(
        "notebook.html", kind="evaluation", scores=scores, matrix=confusion_matrix(scores)
    )


@to_html.register
def _comparison(evaluations: Comparison) -> str:
    if len(evaluations) == 1:
        return _evaluation(evaluations[0])
    return render("notebook.html", kind="comparison", evaluations=evaluations)
