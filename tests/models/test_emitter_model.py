"""The default model on whole scenes: trained in a quiet place, and used among other devices."""

import json
from functools import partial

import numpy as np
import onnxruntime
import pytest

import airwaves
import rotorwave
from airwaves import wifi
from airwaves.radio import on_grid
from rotorwave.models.band_stream import BandStream

RATE_HZ, CENTER_HZ = 10e6, 2440e6
QUICK = {"copies": 0, "trees": 10}
KEYED = partial(airwaves.fsk, baud=250e3, deviation_hz=125e3, bt=0.5)


def hopper(period_ms):
    return on_grid(np.random.default_rng(0), KEYED, 5e5, period_ms, 0.8, (2436.7, 0.9, 8))


def video(carriers):
    wave = partial(airwaves.ofdm, spacing_hz=50e3, carriers=carriers)
    return on_grid(np.random.default_rng(0), wave, carriers * 50e3, 5, 1.5, (2440, 0, 1))


# No table lists them, and each differs from another in one figure.
MAKES = {"quick": hopper(3.0), "slow": hopper(3.3), "wide": video(120), "narrow": video(80)}


def scene(*radios, seed, crowded=False, rate_hz=RATE_HZ, center_hz=CENTER_HZ):
    air = airwaves.Air.pooled(rate_hz, 0.2, np.random.default_rng(seed), center_hz)
    for radio in radios:
        air.transmit(radio, snr_db=air.rng.uniform(12, 20))
    if crowded:
        wifi.network(air, duty=0.2)
    return rotorwave.open(air.digitize(), sample_rate_hz=rate_hz, center_frequency_hz=center_hz)


@pytest.fixture(scope="module")
def data():
    radios = {name: [radio] for name, radio in MAKES.items()} | {"background": []}
    return {
        name: [scene(*own, seed=[n, *name.encode()]) for n in range(3)]
        for name, own in radios.items()
    }


@pytest.fixture(scope="module")
def path(data, tmp_path_factory):
    path = tmp_path_factory.mktemp("emitters") / "a.rwm"
    rotorwave.train(data, settings=QUICK, out=path)
    return path


def labels(recording, model):
    return sorted(one.label or "" for one in rotorwave.scan(recording, model).aircraft)


@pytest.mark.parametrize("name", MAKES)
def test_another_receiver_in_a_crowd_needs_no_features_of_the_band(path, name, monkeypatch):
    monkeypatch.delattr(BandStream, "_compute")
    recording = scene(MAKES[name], seed=7, crowded=True, rate_hz=16e6, center_hz=2442e6)
    result = rotorwave.scan(recording, path)
    assert [one.label for one in result.aircraft] == [name]
    assert (result.drone, result.classification.label) == (True, name)
    assert result.classification.segments == 4
    assert rotorwave.load_model(path).classify(recording) == result.classification


def test_two_aircraft_have_two_labels_and_traffic_has_none(path):
    assert labels(scene(MAKES["slow"], MAKES["narrow"], seed=8), path) == ["narrow", "slow"]
    result = rotorwave.scan(scene(seed=9, crowded=True), path)
    assert (result.drone, result.aircraft, result.classification.label) == (False, [], "background")


@pytest.mark.parametrize("name", ["signature", "psd-lda"])
def test_without_a_background_no_model_alarms_alone(data, name):
    settings = QUICK if name == "signature" else {}
    model = rotorwave.train({x: data[x] for x in ("wide", "narrow")}, name, settings=settings)
    named = rotorwave.scan(scene(MAKES["wide"], seed=10), model)
    assert (named.classification.label, named.drone) == ("wide", False)
    traffic = rotorwave.scan(scene(seed=11, crowded=True, rate_hz=20e6, center_hz=2437e6), model)
    assert (traffic.classification.label, traffic.drone) == ("unknown", False)
    assert "nothing but wifi" in traffic.classification.why_unknown


def test_a_class_is_added_from_one_recording(path):
    added = hopper(3.7)
    assert "slowest" not in labels(scene(added, seed=12), path)
    model = rotorwave.train({"slowest": [scene(added, seed=13)]}, start_from=path)
    assert labels(scene(added, MAKES["wide"], seed=14), model) == ["slowest", "wide"]
    assert labels(scene(MAKES["quick"], seed=15), model) == ["quick"]


def test_evaluation_goes_by_the_emitters_and_the_audit_alters_those_too(data):
    found = rotorwave.evaluate(data, folds=3, settings=QUICK, open_set=True)
    assert (found.recording_accuracy, found.open_set.strangers_rejected) == (1, 1)
    some = {name: [x.head(0.1) for x in data[name][:2]] for name in ("quick", "slow")}
    (study,) = rotorwave.audit(some, only=["noise"], folds=2, settings=QUICK).studies
    (table,) = study.outcome.grids
    assert table.get("40 dB", "recording_accuracy") == 1
    assert table.get("-40 dB", "recording_accuracy") < 1


def test_watch_and_the_estimator_use_the_emitters(path, data, tmp_path):
    recording = scene(MAKES["slow"], seed=17, crowded=True)
    np.tile(recording[:], 4).tofile(replay := tmp_path / "a_2440M_10Msps.cf32")
    events = [event.to_json() for event in rotorwave.watch(replay, path)]
    assert {x["label"] for x in events if x["event"] == "incident"} - {None} == {"slow"}
    fitted = rotorwave.Classifier(settings=QUICK).fit(
        data["quick"] + data["slow"], [0] * 3 + [1] * 3
    )
    assert fitted.predict([recording]).tolist() == [1]


def test_an_export_describes_the_emitters(path, tmp_path):
    session = onnxruntime.InferenceSession(rotorwave.export(path, tmp_path / "a.onnx"))
    (link,) = json.loads(session.get_modelmeta().custom_metadata_map["emitters"])["slow"]
    assert (link["modulation"], link["period_s"]) == ("fsk", pytest.approx(3.3e-3, rel=1e-3))


def test_the_bands_sample_of_a_long_stream_is_bounded_and_finds_the_loud_part(path, monkeypatch):
    monkeypatch.setattr("rotorwave.models.segment_sample._MOST_SAMPLES", 4_000_000)
    quiet, loud = (scene(*radios, seed=16) for radios in ([], [MAKES["wide"]]))
    model, store = rotorwave.load_model(path), quiet.sample_format
    with model.stream("long", RATE_HZ, store) as stream:
        for number in range(20):
            values = store.encode((loud if number == 13 else quiet)[:])
            stream.feed(values, number * len(values), CENTER_HZ)
        answer = stream.finish()
    assert (answer.likeliest, answer.segments <= 8) == ("wide", True)
