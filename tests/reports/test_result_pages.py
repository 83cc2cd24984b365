"""The pages about datasets and models, in a browser, with names that are hard to lay out."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest
from signals import CLASS_OFFSETS_HZ, emitter

import rotorwave
from rotorwave.evaluation.protocols.runner import PROTOCOLS, Reproduction
from rotorwave.evaluation.result_tables import ResultTable
from rotorwave.reports.page import write_page
from rotorwave.reports.training_report import write_training_report

LONG = "a_very_long_class_name_from_the_field_trial_{}_with_the_same_ending_as_the_other"
NAMES = (LONG.format(1), LONG.format(2), "大疆精灵四", "<i>x</i>$a^{$")
KINDS = list(CLASS_OFFSETS_HZ)


def write_table(folder, names):
    """The first class and the fourth have the same signal, and so on."""
    rows = []
    for index, name in enumerate(names):
        for run in range(4):
            path = f"{'recording_' * 6}{index}_{run}_250k.cf32"
            emitter(KINDS[index % 3], seed=4 * index + run, duration_s=0.05).tofile(folder / path)
            rows.append({"path": path, "label": name, "site": NAMES[run % 2], "snr_db": 15 * run})
    pd.DataFrame(rows).to_csv(folder / "labels.csv", index=False)
    return folder / "labels.csv"


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return write_table(tmp_path_factory.mktemp("awkward"), NAMES)


@pytest.fixture
def page(tmp_path):
    return tmp_path / "page.html"


def test_an_evaluation_says_how_it_was_run(reader, run, tmp_path, page):
    table = write_table(tmp_path, names := [*NAMES, *(f"class {n:02}" for n in range(26))])
    cut, empty = sorted(tmp_path.glob("*_5_[01]_250k.cf32"))
    cut.write_bytes(cut.read_bytes()[:-3])
    empty.write_bytes(b"")
    flags = ("--where", "snr_db<100", "--set", "n_fft=128", "--seed", 7, "--folds", 2)
    done = run("evaluate", table, "--model", "psd-lda", *flags, "--json", "--report", page)
    text, (scores,) = reader.read(page), done.objects
    assert f"balanced accuracy {scores['balanced_accuracy']:.3f}" in reader.text(".headline")
    assert {"--where snr_db<100", "--set n_fft=128", "--seed 7"} <= set(reader.each("code"))
    assert (cut.name in text, text.count(empty.name)) == (True, 1)
    assert all(warning in text for warning in scores["warnings"])
    assert len(scores["tables"]["confused_pairs"]) == 10
    assert all(pair in text for pair in scores["tables"]["confused_pairs"])
    rows = reader.each(".matrix tr + tr", "[...x.cells].map(cell => cell.innerText)")
    assert [row[0].split("\xa0")[1] for row in rows] == sorted(names)
    assert [[int(count or 0) for count in row[1:]] for row in rows] == scores["confusion"]


def test_a_comparison_says_whether_one_won(reader, run, table, page):
    models = ("--model", "psd-lda", "--model", "random-forest")
    done = run("evaluate", table, *models, "--folds", 2, "--json", "--report", page)
    text = reader.read(page)
    assert reader.text(".headline") == done.objects[0]["verdict"]
    assert all(name in text for name in NAMES)


def test_an_audit_leads_with_its_findings(reader, run, table, page):
    done = run("audit", table, "--model", "psd-lda", "--folds", 2, "--json", "--report", page)
    text, (audit,) = reader.read(page), done.objects
    assert reader.text(".verdict.alert").strip() == audit["verdict"]
    assert all(finding["text"] in reader.text("section") for finding in audit["findings"])
    assert "Accuracy under added noise" in text


def test_an_audit_in_which_nothing_ran_is_no_pass(reader, run, dataset, page):
    run("audit", dataset, "--model", "psd-lda", "--only", "transfer", "--report", page)
    assert "found a fault" not in reader.read(page)
    assert "No study ran" in reader.text(".verdict.caution")


def test_a_summary_names_every_faulty_file(reader, run, tmp_path, page):
    table = write_table(tmp_path, NAMES)
    files = sorted(tmp_path.glob("*.cf32"))
    for file in files[:9]:
        np.sign(np.fromfile(file, np.float32)).tofile(file)
    for file, value in zip(files[11:], (np.nan, 0, 0, 0, 0), strict=True):
        np.full(25_000, value, np.float32).tofile(file)
    assert run("summarize", table, "--report", page).status == 0
    reader.read(page)
    findings = reader.text("section:has(.verdict.caution)")
    assert all(file.name in findings for file in (*files[:9], *files[11:]))
    with warnings.catch_warnings(action="ignore"):
        assert all(finding.advice in findings for finding in rotorwave.summarize(table).findings)
    assert set(reader.each("h4")) == set(NAMES)
    assert not re.search(r"\b(nan|inf)\b", reader.text("section:nth-of-type(2)"))


def test_training_shows_the_epoch_that_was_kept(reader, table, page, monkeypatch):
    model = rotorwave.train(table, "psd-lda", report=page)
    assert "no curves" in reader.read(page)
    history = [
        {"epoch": n, "loss": 1 / n, "accuracy": 1 - 0.5 / n}
        | {"validation_loss": abs(n - 12) / 20 + 0.2, "validation_accuracy": 0.8 - 0.4 / n}
        for n in range(1, 31)
    ]
    monkeypatch.setattr(type(model.predictor), "history", history)
    write_training_report(page, model)
    assert "those of epoch 12" in reader.read(page)
    places = reader.each(".dot", "x.getBBox().x")
    assert places == pytest.approx([11.5 / 30] * 4, abs=1e-3)


def test_a_reproduction_keeps_its_wide_tables_readable(reader, page):
    protocol = PROTOCOLS["md-net"]
    columns = ("published", "ours, shuffled (LEAKS)", "ours, grouped", f"{LONG}, grouped")
    cells = {name: dict.fromkeys(columns, 0.5) for name in NAMES}
    grids = [ResultTable(table.name, table.title, "Line", cells) for table in protocol.tables]
    result = Reproduction(protocol, grids, ["the data is simulated"], ["One was not given."])
    write_page(page, "reproduction.html", result=result)
    assert reader.read(page).count("0.500") == len(grids) * 16
    assert "NOT A REPRODUCTION" in reader.text(".verdict.caution")


def test_detection_scores_lead_with_precision_and_recall(reader, run, tmp_path, page):
    scene = rotorwave.simulation.write_scene(tmp_path / LONG, duration_s=0.05)
    (scores,) = run("evaluate", scene, "--detection", "--json", "--report", page).objects
    assert "ocusync-video" in reader.read(page)
    assert f"recall {scores['recall']:.3f}" in reader.text(".verdict")


def test_the_layout_check_can_fail(reader, page):
    page.write_text(
        "<section><p style='width: 1ch; overflow-wrap: anywhere'>letters</p><img alt=picture>"
        "<p style='white-space: nowrap'>" + "wide " * 20
    )
    reader.open(page)
    faults = {fault.split(": ")[1] for fault in reader.faults() if fault.startswith("390")}
    assert faults == {"the page scrolls sideways", "squeezed", "overflows", "broken"}
