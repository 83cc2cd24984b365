"""A model's training data is known again in another format."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from signals import noise

import rotorwave
from rotorwave.features.feature_cache import cached_segments
from rotorwave.features.psd import NormalizedPsd
from rotorwave.features.segments import Segmenter
from rotorwave.features.tuning import Tuning
from rotorwave.recordings.archives import ZipMember
from rotorwave.recordings.identity import sample_digest


@pytest.fixture(params=["zip", "gztar", "parquet", "sigmf"])
def copy(request, dataset, tmp_path):
    if request.param in ("zip", "gztar"):
        return shutil.make_archive(tmp_path / "copy", request.param, dataset)
    rotorwave.convert(dataset, tmp_path / "copy", to=request.param)
    return tmp_path / "copy"


def test_a_copy_of_the_training_data_leaks(run, model_file, copy):
    (result,) = run("evaluate", copy, "--model", model_file, "--json").objects
    assert result["leaks"] is True


def test_also_for_a_model_that_knows_only_its_files(run, model_file, dataset, copy, tmp_path):
    model = rotorwave.load_model(model_file)
    marks = " ".join(x.recording.store.fingerprint()[:12] for x in rotorwave.open_dataset(dataset))
    released = replace(model, provenance=replace(model.provenance, content_marks=marks))
    released.save(path := tmp_path / "released.rwm")
    (result,) = run("evaluate", copy, "--model", path, "--json").objects
    assert result["leaks"] is True


def test_the_digest_follows_the_samples_and_not_their_type(tmp_path):
    values = np.random.default_rng(0).integers(-128, 128, 600_000, dtype=np.int8)
    values.tofile(path := tmp_path / "a_1Msps.cs8")
    stored = rotorwave.open(path)
    samples = stored[:]
    assert sample_digest(stored) == sample_digest(rotorwave.open(samples, sample_rate_hz=1e6))
    samples[250_000:250_100] = 0
    assert sample_digest(stored) != sample_digest(rotorwave.open(samples, sample_rate_hz=1e6))


def test_features_and_digest_share_one_unpacking(tmp_path, monkeypatch):
    (folder := tmp_path / "data").mkdir()
    (samples := noise(1_300_001)).tofile(folder / "a_1Msps.cf32")
    recording = rotorwave.open(shutil.make_archive(tmp_path / "data", "zip", folder))
    unpacked, chunks = [], ZipMember.chunks
    monkeypatch.setattr(ZipMember, "chunks", lambda self: unpacked.append(self) or chunks(self))
    cached = cached_segments(recording, Segmenter(Tuning(1e6), 33, NormalizedPsd(64)))
    assert len(unpacked) == 1
    assert cached.content == sample_digest(rotorwave.open(samples, sample_rate_hz=1e6))
