"""plot() and what a notebook shows."""

import subprocess
import sys

import pytest
from matplotlib.figure import Figure

import rotorwave
from rotorwave.reports import notebook


@pytest.fixture(scope="module")
def results(dataset, tmp_path_factory):
    path = tmp_path_factory.mktemp("scene") / "$a^{$<i>.sigmf-meta"
    scene = rotorwave.simulation.write_scene(path, duration_s=0.05)
    evaluations = rotorwave.compare(dataset, ["psd-lda", "random-forest"], folds=2)
    return rotorwave.open(scene), rotorwave.scan(scene), evaluations[0], evaluations


def test_a_notebook_shows_the_answer_and_keeps_its_own_style(reader, results, tmp_path):
    cells = "".join(result._repr_html_() for result in results)
    page = tmp_path / "notebook.html"
    page.write_text(f"<!doctype html><meta charset=utf-8><h2>Mine</h2>{cells}", encoding="utf-8")
    reader.read(page)
    recording, scan, scores, comparison = reader.each(".rotorwave section")
    assert all(text in recording for text in ("$a^{$<i>", "50 ms", "MS/s"))
    assert results[1].aircraft[0].title in scan
    assert f"balanced accuracy {results[2].balanced_accuracy:.3f}" in scores
    assert results[3].verdict in comparison
    assert reader.each("body > h2", "getComputedStyle(x).fontSize") == ["24px"]
    assert not reader.each("script, button")


def test_a_long_recording_shows_only_its_start(results, monkeypatch):
    monkeypatch.setattr(notebook, "_PREVIEW_SAMPLES", 10_000)
    assert "only its start" in results[0]._repr_html_()


def test_plots_draw_on_the_axes_that_they_are_given(results, tmp_path):
    figure = Figure(dpi=40)
    given = figure.subplots(4)
    assert [result.plot(ax=ax) for result, ax in zip(results, given, strict=True)] == list(given)
    figure.savefig(tmp_path / "plots.png")
    recording, scan, scores, comparison = given
    assert recording.get_xlim() == (0, 0.05)
    assert sum(recording.get_ylim()) / 2 == pytest.approx(
        results[0].center_frequency_hz / 1e6, abs=0.2
    )
    assert sum(len(boxes.get_paths()) for boxes in scan.collections) == len(results[1].detections)
    assert sum(int(count.get_text()) for count in scores.texts) == results[2].recordings
    assert list(comparison.lines[0].get_xdata()) == [x.balanced_accuracy for x in results[3]]


def test_only_plot_imports_matplotlib():
    program = (
        "import sys, numpy, rotorwave\n"
        "recording = rotorwave.open(numpy.ones(9999, 'complex64'), sample_rate_hz=1e6)\n"
        "assert '<img' in recording._repr_html_() and 'matplotlib' not in sys.modules\n"
        "assert recording.plot().get_xlabel() == 'Time, s'"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
