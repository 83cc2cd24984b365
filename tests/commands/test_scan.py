"""scan with no model: the table, JSON, annotations and the report."""

import json
import re
from contextlib import contextmanager

import numpy as np
import pytest
import sigmf
import signals

import rotorwave
from airwaves import Air, radios
from rotorwave.recordings.sample_format import SampleFormat
from rotorwave.recordings.sigmf_writer import write_sigmf
from rotorwave.recordings.stores import ArrayStore

RATE_HZ, CENTER_HZ = 12e6, 2414.5e6
NOTE = {"core:sample_start": 7, "core:sample_count": 5, "core:label": "mine", "me:mood": "calm"}


@pytest.fixture(scope="module")
def samples():
    """One DroneID burst, 5 ms in and 0.5 MHz above the centre."""
    air = Air(RATE_HZ, 0.02, np.random.default_rng(0))
    wave = radios(air.rng)["dji-droneid"][0].wave(643e-6, air.rng)
    air.add(*wave, start_s=5e-3, offset_hz=0.5e6, width_hz=9e6, snr_db=12)
    return air.samples / 50


@pytest.fixture
def capture(samples, tmp_path):
    cf32 = SampleFormat.parse("cf32")
    return write_sigmf(
        tmp_path / "capture",
        [cf32.encode(samples)],
        sample_format=cf32,
        sample_rate_hz=RATE_HZ,
        center_frequency_hz=CENTER_HZ,
    )


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_json_says_what_where_and_why(run, capture):
    finished = run("scan", capture, "--json")
    (result,) = finished.objects
    (detection,) = result["detections"]
    assert (finished.status, result["drone"], "classification" in result) == (0, True, False)
    assert detection == {
        "link": "dji-droneid",
        "drone": True,
        "confidence": pytest.approx(1, abs=0.01),
        "start_s": pytest.approx(5e-3, abs=5e-6),
        "stop_s": pytest.approx(5.643e-3, abs=5e-6),
        "low_hz": pytest.approx(CENTER_HZ - 4e6, abs=5e4),
        "high_hz": pytest.approx(CENTER_HZ + 5e6, abs=5e4),
        "snr_db": pytest.approx(12, abs=1),
        "evidence": detection["evidence"],
    }
    assert "OFDM, 15.0 kHz subcarriers, 9 MHz, 643 µs" in detection["evidence"]


def test_the_table_names_the_link_and_the_blind_spots(run, capture):
    out = run("scan", capture).out
    assert "DRONE (dji-droneid)" in out
    assert re.search("Could miss analog-fpv.*: no channel lies in the band", out)


def test_a_narrow_receiver_is_told_what_it_cannot_see(samples):
    result = rotorwave.scan(samples[:50_000], sample_rate_hz="250k", center_frequency_hz="2.44G")
    assert not result.drone
    assert result.blind_spots["dji-droneid"] == "the sample rate is too low"


def test_annotating_keeps_what_was_there_and_can_be_repeated(run, capture):
    edit(capture, annotations=[NOTE])
    data = capture.with_suffix(".sigmf-data").read_bytes()
    assert [run("scan", capture, "--annotate").status for _ in range(2)] == [0, 0]
    mine, box = json.loads(capture.read_text())["annotations"]
    assert (mine, box["core:label"]) == (NOTE, "dji-droneid")
    assert box["core:sample_start"] == pytest.approx(5e-3 * RATE_HZ, abs=50)
    assert box["core:freq_lower_edge"] == pytest.approx(CENTER_HZ - 4e6, abs=5e4)
    assert capture.with_suffix(".sigmf-data").read_bytes() == data


def test_the_sigmf_library_accepts_the_annotations(run, capture):
    run("scan", capture, "--annotate")
    opened = sigmf.fromfile(capture)
    opened.validate()
    assert len(opened.get_annotations()) == 1


def test_only_sigmf_can_be_annotated(run, samples, tmp_path):
    samples.tofile(raw := tmp_path / "capture.cf32")
    finished = run("scan", raw, "--rate", RATE_HZ, "--annotate")
    assert finished.status == 2
    assert "--to sigmf" in " ".join(finished.err.split())


def test_damaged_annotations_are_left_alone(run, capture):
    edit(capture, annotations=[{"core:label": "no start"}])
    before = capture.read_bytes()
    assert run("scan", capture, "--annotate").status == 2
    assert capture.read_bytes() == before


def test_frequencies_follow_a_retuning(capture):
    retuned = {"core:sample_start": 24_000, "core:frequency": 5776.5e6}
    edit(capture, captures=[{"core:sample_start": 0, "core:frequency": CENTER_HZ}, retuned])
    (detection,) = rotorwave.scan(capture).detections
    assert detection.start_s == pytest.approx(5e-3, abs=5e-6)
    assert detection.low_hz == pytest.approx(5772.5e6, abs=5e4)


def test_the_report_shows_the_picture_and_the_evidence(run, capture, tmp_path):
    run("scan", capture, "--report", tmp_path / "scan.html")
    page = (tmp_path / "scan.html").read_text()
    assert "data:image/" in page
    assert "Zadoff-Chu roots 600 and 147" in page


def test_a_model_shares_the_detectors_one_pass(model_file, monkeypatch):
    on, off = (signals.emitter(label, seed=7, duration_s=2) for label in ("bravo", "nothing"))
    recording = rotorwave.open(
        np.where(np.arange(len(on)) % 90_000 < 70_000, on, off),
        sample_rate_hz=signals.RATE_HZ,
        center_frequency_hz=signals.CENTER_HZ,
    )
    alone, reads, plain = rotorwave.scan(recording), [], ArrayStore.open

    @contextmanager
    def counted(store):
        with plain(store) as read:
            yield lambda start, stop: reads.append(stop - start) or read(start, stop)

    monkeypatch.setattr(ArrayStore, "open", counted)
    both = rotorwave.scan(recording, model_file)
    assert both.classification.label == "bravo"
    assert both.detections == alone.detections != []
    assert len(recording) <= sum(reads) < 1.2 * len(recording)


def test_a_recording_too_short_to_search_is_refused(run, samples, tmp_path):
    samples[:100].tofile(raw := tmp_path / "stub.cf32")
    finished = run("scan", raw, "--rate", RATE_HZ)
    assert (finished.status, "too short" in " ".join(finished.err.split())) == (2, True)


def test_a_bad_file_of_links_is_refused(run, capture, tmp_path):
    (tmp_path / "links.toml").write_text("[kite]\ndrone = 3\n")
    finished = run("scan", capture, "--links", tmp_path / "links.toml")
    assert (finished.status, "kite" in finished.err) == (2, True)
