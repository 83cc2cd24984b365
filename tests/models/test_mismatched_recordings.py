"""Recordings whose rate, centre, length or health differ from what a model was trained on."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from signals import CENTER_HZ, CLASS_OFFSETS_HZ, RATE_HZ, emitter, noise

import rotorwave
from rotorwave import InputError, RotorwaveWarning
from rotorwave.dsp import resample, shift_frequency
from rotorwave.features.psd import NormalizedPsd
from rotorwave.features.segments import Segmenter, Segments
from rotorwave.features.tuning import Tuning


@pytest.fixture(scope="module")
def model(model_file):
    return rotorwave.load_model(model_file)


def recorded(label="alpha", *, rate_hz=RATE_HZ, center_hz=CENTER_HZ, seed=999, **settings):
    samples = emitter(label, seed=seed, rate_hz=rate_hz, center_hz=center_hz, **settings)
    return rotorwave.open(samples, sample_rate_hz=rate_hz, center_frequency_hz=center_hz)


@pytest.mark.filterwarnings("ignore:.*covers")
@pytest.mark.parametrize("label", CLASS_OFFSETS_HZ)
@pytest.mark.parametrize(
    ("rate_hz", "offset_hz"),
    [(1e6, 0), (2.048e6, 600e3), (200e3, 0), (250e3, 60e3), (240e3, -55e3)],
)
def test_another_rate_or_centre_is_aligned(model, label, rate_hz, offset_hz):
    recording = recorded(label, rate_hz=rate_hz, center_hz=CENTER_HZ + offset_hz)
    assert model.classify(recording).label == label


def test_partial_overlap_and_an_unknown_centre_are_said(model):
    with pytest.warns(RotorwaveWarning, match="covers 80%"):
        model.classify(recorded(center_hz=CENTER_HZ + 50e3))
    with pytest.warns(RotorwaveWarning, match="no centre frequency"):
        model.classify(rotorwave.open(noise(20_000), sample_rate_hz=RATE_HZ))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"rate_hz": 125e3}, "too narrow"),
        ({"center_hz": 868.3e6}, "another band"),
        ({"center_hz": CENTER_HZ + 200e3}, "covers 20%"),
        ({"duration_s": 0.004}, "at least 4.096 ms"),
    ],
)
def test_what_cannot_be_read_rightly_is_refused(model, settings, cause):
    with pytest.raises(InputError, match=cause):
        model.classify(recorded(**settings))


def test_a_recording_shorter_than_a_segment_gets_an_answer(model):
    with pytest.warns(RotorwaveWarning, match="shorter than the model's 50 ms"):
        result = model.classify(recorded("bravo", duration_s=0.02))
    assert (result.label, result.segments) == ("bravo", 1)


def test_no_segment_crosses_a_break_and_other_bands_are_left_out(model):
    captures = ((0, CENTER_HZ), (20_000, 868.3e6), (30_000, CENTER_HZ))
    with pytest.warns(RotorwaveWarning, match="another band"):
        result = model.classify(replace(recorded(), captures=captures))
    np.testing.assert_allclose(result.segment_start_s, [0, 0.12])


def test_damaged_segments_are_left_out(model):
    samples = emitter("bravo", seed=999)
    samples[100], samples[12_500:25_000] = np.nan, 0
    with pytest.warns(RotorwaveWarning, match="leaving out 2 of 4"):
        result = rotorwave.scan(
            samples, model, sample_rate_hz=RATE_HZ, center_frequency_hz=CENTER_HZ
        )
    assert (result.classification.label, result.classification.segments) == ("bravo", 2)


def test_streamed_features_equal_those_of_the_whole_retuned_recording():
    samples = noise(2_600_000)
    recording = rotorwave.open(samples, sample_rate_hz=3e6, center_frequency_hz=1.0004e9)
    segmenter = Segmenter(Tuning(2e6, 1e9), 50, NormalizedPsd())
    parts = [part for part, _ in segmenter.stream(recording)]
    assert len(parts) > 2
    whole = resample(shift_frequency(samples, shift_hz=4e5, sample_rate_hz=3e6), from_hz=3, to_hz=2)
    expected = NormalizedPsd()(whole[: 17 * 100_000].reshape(17, -1))
    np.testing.assert_allclose(Segments.join(parts).features, expected, atol=1e-3)


def test_memory_does_not_grow_with_the_recording(model, tmp_path, monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0}, raising=False)
    peaks = []
    for repeats in (3, 24):
        (path := tmp_path / f"{repeats}_433.92M_250k.cf32").write_bytes(
            bytes(noise(10**6)) * repeats
        )
        tracemalloc.start()
        rotorwave.scan(path, model)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 1e6


def test_a_dataset_may_mix_centres_and_rates():
    data = {
        "alpha": [recorded("alpha", seed=seed) for seed in range(3)],
        "bravo": [recorded("bravo", seed=seed, rate_hz=500e3) for seed in range(3, 6)],
        "other": [recorded("other", seed=seed, center_hz=868.3e6) for seed in range(6, 9)],
    }
    with pytest.warns(RotorwaveWarning, match="Resampling to 250 kS/s"):
        model = rotorwave.train(data)
    assert model.tuning == Tuning(RATE_HZ, None)
    assert model.classify(recorded("other", center_hz=868.3e6)).label == "other"
    with pytest.warns(RotorwaveWarning, match="has seen no recording"):
        model.classify(recorded(center_hz=2.44e9))


@pytest.mark.parametrize("rate_hz", [RATE_HZ, 2.048e6])
def test_a_stream_in_any_blocks_gives_the_recordings_answer(model, rate_hz):
    recording = recorded(rate_hz=rate_hz, duration_s=1.3)
    recording = replace(recording, captures=((0, CENTER_HZ), (170_000, CENTER_HZ)))
    whole, position = model.classify(recording), 0
    with model.stream("live", rate_hz, recording.sample_format) as stream:
        for values in recording.value_blocks(7777):
            stream.feed(values, position, CENTER_HZ, after_gap=position == 170_000)
            position += len(values)
        streamed = stream.finish()
    assert streamed == whole
    np.testing.assert_array_equal(streamed.segment_start_s, whole.segment_start_s)
