"""Files that released versions wrote, from simulated data. Add to them; never make them again."""

import hashlib
import json
from pathlib import Path

import pytest

import rotorwave
from rotorwave.detection import Detection, Emitter
from rotorwave.detection.measurements import Measurements, Modulation
from rotorwave.detection.results import Identity

STORED = Path(__file__).parents[1] / "stored"
RECORDING = STORED / "recording-v1.parquet"


def test_a_parquet_recording_opens_whole():
    recording = rotorwave.open(RECORDING)
    assert (recording.sample_rate_hz, recording.center_frequency_hz) == (250e3, 433.92e6)
    assert recording.tags == {"run": 3, "simulated": True}
    assert hashlib.sha256(recording[:].tobytes()).hexdigest().startswith("5219b3585f44348e")


def test_a_parquet_recording_keeps_its_gaps_annotations_and_time():
    recording = rotorwave.open(STORED / "recording-v1-annotated.parquet")
    assert [span.gap_samples for span in recording.spans] == [0, 1234, None]
    assert [(x.start_sample, x.low_hz, x.label) for x in recording.annotations] == [
        (5, 867.9e6, "lora")
    ]
    assert recording.start_time.isoformat() == "2026-03-04T05:06:07+00:00"


ANSWERS = {
    name: answer
    for path in sorted(STORED.glob("classifications*.json"))
    for name, answer in json.loads(path.read_text()).items()
}


@pytest.mark.parametrize("name", ANSWERS)
def test_a_model_gives_the_answer_that_it_gave(name):
    expected = ANSWERS[name]
    found = rotorwave.load_model(STORED / name).classify(rotorwave.open(RECORDING))
    assert found.label == expected["label"]
    assert found.probabilities == pytest.approx(expected["probabilities"], abs=1e-3)


def test_a_model_of_emitters_names_the_aircraft_that_it_named():
    timing = {"burst_s": 0.8e-3, "period_s": 3.3e-3, "frame_s": 3.3e-3, "slots_s": (0.0,)}
    measured = Measurements(4e5, hops=True, modulation=Modulation("fsk", 250e3, 125e3), **timing)
    burst = Detection("unknown", False, 0, 0, 0.8e-3, 0, 4e5, 15, "", emitter=Identity(7, measured))
    (match,) = rotorwave.load_model(STORED / "signature-emitters-v2.rwm").match([Emitter.of(burst)])
    assert (match.label, match.drone, match.emitters) == ("slow", True, (7,))
    assert match.probability == pytest.approx(0.987, abs=1e-3)
