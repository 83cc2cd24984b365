"""Features on disk, at any segment length, and for training loops of the user's own."""

import pickle
import tracemalloc

import numpy as np
import pytest
import torch
from signals import CENTER_HZ, RATE_HZ, modulated, noise

import rotorwave
from rotorwave import InputError, RotorwaveWarning
from rotorwave.features.psd import NormalizedPsd
from rotorwave.features.rows import Rows
from rotorwave.models.extraction import extract_features
from rotorwave.models.fusion_cnn import FusionCnn
from rotorwave.models.md_net import MdNet
from rotorwave.models.psd_lda import PsdLda
from rotorwave.models.registry import METHODS


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ROTORWAVE_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_rows_read_any_subset_of_several_blocks():
    table = np.arange(60, dtype=np.float32).reshape(20, 3)
    rows = Rows.join([Rows.of(table[:7]), Rows.of(table[:0]), Rows.of(table[::-1])[12::-1]])
    np.testing.assert_array_equal(rows[np.array([19, 0, 7, 7, 6])], table[[19, 0, 7, 7, 6]])
    np.testing.assert_array_equal(np.concatenate(list(rows.batches(max_bytes=40))), table)


def test_features_do_not_stay_in_memory(cache, monkeypatch):
    monkeypatch.setattr("rotorwave.core.parallel.available_workers", lambda: 1)
    data = {label: [noise(4_000_000, seed)] for seed, label in enumerate("ab")}
    catalog = rotorwave.open_dataset(data, sample_rate_hz=1e6)
    tracemalloc.start()
    features = extract_features(catalog, FusionCnn()).features
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < len(features) * features.row_bytes / 20


def test_a_damaged_cache_is_computed_again_and_an_emptied_one_is_explained(modulations, cache):
    expected = extract_features(modulations, PsdLda()).features.read()
    for index, path in enumerate((cache / "features").iterdir()):
        content = path.read_bytes()
        path.write_bytes([b"", content[:-3], b"\1\2\3\4" + content[4:]][index % 3])
    features = extract_features(modulations, PsdLda()).features
    np.testing.assert_array_equal(features, expected)
    path.unlink()
    with pytest.raises(InputError, match="emptied during this run"):
        features.read()


def test_a_cache_that_cannot_be_written_costs_only_speed(modulations, cache):
    cache.touch()
    with pytest.warns(RotorwaveWarning, match="cannot be written"):
        assert np.isfinite(extract_features(modulations, PsdLda()).features).all()


def test_features_travel_from_a_worker_with_another_disk(modulations, cache, monkeypatch):
    features = extract_features(modulations, PsdLda()).features
    expected, message = features.read(), pickle.dumps(features)
    monkeypatch.setenv("ROTORWAVE_CACHE_DIR", str(cache.rename(cache.with_name("gone")) / "ours"))
    np.testing.assert_array_equal(pickle.loads(message), expected)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["psd-lda", "md-net", "spectrogram-cnn", "fusion-cnn"])
def test_recordings_shorter_than_the_usual_segment_are_one_segment_each(name):
    data = {label: [noise(16_384, seed)] for seed, label in enumerate("ab")}
    found = extract_features(rotorwave.open_dataset(data, sample_rate_hz=14e6), METHODS[name]())
    assert (found.method.segment_samples, len(found.features)) == (16_384, 2)
    assert found.features.row_bytes <= 8 * 16_384


@pytest.mark.parametrize("name", ["md-net", "spectrogram-cnn", "fusion-cnn"])
@pytest.mark.parametrize("length", [256, 1001, 16_385, 300_000])
def test_any_segment_length_fits_the_network(name, length):
    method = METHODS[name](segment_ms=length / 1e3, sample_rate_hz=1e6)
    for samples in (length, max(256, length // 3)):
        features = method.extractor(noise(2 * samples).reshape(2, -1))
        assert (features.shape[1:], features.dtype) == (method.extractor.shape, np.float32)
        assert np.isfinite(features).all()


def test_md_net_takes_another_extractors_vectors(modulations):
    data = extract_features(modulations, MdNet(epochs=3), extractor=NormalizedPsd(64))
    training, test = data.segments_of(np.arange(15) % 5 > 0), data.segments_of([0, 5, 10])
    predictor = data.fit(training)
    assert predictor.input_shape == [64]
    assert (predictor.probabilities(data.features[test]).argmax(1) == data.targets[::5]).all()
    with pytest.raises(InputError, match="training part has no recording of chirp"):
        data.fit(np.arange(10))


@pytest.mark.filterwarnings("ignore:.*covers")
@pytest.mark.parametrize("name", ["md-net", "spectrogram-cnn", "fusion-cnn"])
@pytest.mark.parametrize("rate_hz", [200e3, 1e6])
def test_networks_read_other_rates(trained, name, rate_hz):
    for kind in ("fsk", "chirp"):
        samples = rotorwave.dsp.resample(modulated(kind, seed=60), from_hz=RATE_HZ, to_hz=rate_hz)
        recording = rotorwave.open(samples, sample_rate_hz=rate_hz, center_frequency_hz=CENTER_HZ)
        assert trained(name).classify(recording).label == kind


def test_a_catalog_and_its_segments_are_torch_datasets(modulations):
    samples, targets = next(iter(torch.utils.data.DataLoader(modulations, batch_size=15)))
    assert (samples.shape, samples.dtype) == ((15, 10_000), torch.complex64)
    assert targets.tolist() == [1] * 5 + [2] * 5 + [0] * 5
    segments = rotorwave.SegmentDataset(modulations, 4000)
    iq, _ = next(iter(torch.utils.data.DataLoader(segments, batch_size=30)))
    assert torch.equal(iq[3, 1], samples[1, 4000:8000].imag)
    assert np.bincount(segments.groups).tolist() == [2] * 15
    with pytest.raises(InputError, match="from 1 to 10,000"):
        rotorwave.SegmentDataset(modulations)
