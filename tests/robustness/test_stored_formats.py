"""Files that released versions wrote, from simulated data. Add to them; never make them again."""

import hashlib
import json
from pathlib import Path

import pytest

import rotorwave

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


@pytest.mark.parametrize("path", sorted(STORED.glob("*.rwm")), ids=lambda path: path.stem)
def test_a_model_gives_the_answer_that_it_gave(path):
    expected = json.loads((STORED / "classifications.json").read_text())[path.name]
    found = rotorwave.load_model(path).classify(rotorwave.open(RECORDING))
    assert found.label == expected["label"]
    assert found.probabilities == pytest.approx(expected["probabilities"], abs=1e-3)
