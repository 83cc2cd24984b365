import shutil

import numpy as np
import pytest
from signals import RATE_HZ, emitter, noise, write_dataset
from sklearn import metrics

import rotorwave
from rotorwave import RotorwaveWarning
from rotorwave.recordings.blobs import FileBlob


def test_scores_agree_with_scikit_learn_on_uneven_classes():
    data = {
        "a": [noise(30_000, s) for s in range(12)],
        "b": [noise(30_000, s) for s in range(12, 17)],
    }
    scores = rotorwave.evaluate(data, "psd-lda", sample_rate_hz=RATE_HZ)
    truth, predicted = zip(*((p.label, p.predicted) for p in scores.predictions), strict=True)
    assert scores.recording_accuracy == metrics.accuracy_score(truth, predicted)
    assert scores.balanced_accuracy == metrics.balanced_accuracy_score(truth, predicted)
    np.testing.assert_array_equal(scores.confusion, metrics.confusion_matrix(truth, predicted))


def test_groups_and_copies_stay_in_one_fold(tmp_path):
    write_dataset(tmp_path, recordings=6, duration_s=0.1)
    files = sorted(tmp_path.glob("*/*"))
    rows = [f"{path},{path.parent.name},day{index % 6}" for index, path in enumerate(files)]
    shutil.copy(files[0], copy := tmp_path / "copy_433.92M_250k.cf32")
    (table := tmp_path / "t.csv").write_text(
        "\n".join(["path,label,group", *rows, f"{copy},alpha,day1"])
    )
    with pytest.warns(RotorwaveWarning, match="copies"):
        folds = np.array([p.fold for p in rotorwave.evaluate(table).predictions[:-1]]).reshape(3, 6)
    assert (folds == folds[0]).all()
    assert folds[0, 0] == folds[0, 1]
    assert len(set(folds[0])) == 5


def test_clipped_segments_are_counted_and_kept_unless_asked():
    data = {label: [emitter(label, seed=s) for s in range(5)] for label in ("alpha", "bravo")}
    for samples in data["alpha"]:
        samples[:1000] = 1
    kept = rotorwave.evaluate(data, "psd-lda", sample_rate_hz=RATE_HZ)
    as_in_paper = rotorwave.evaluate(
        data, "psd-lda", sample_rate_hz=RATE_HZ, settings={"max_clip_ratio": 0.05}
    )
    assert (kept.segments, kept.clipped_segments) == (40, 5)
    assert (as_in_paper.segments, as_in_paper.clipped_segments) == (35, 5)


def test_a_second_run_reads_only_files_that_changed(tmp_path, monkeypatch):
    # Tiny files are quicker read than looked up.
    write_dataset(tmp_path, duration_s=0.3)
    first = rotorwave.evaluate(tmp_path, "psd-lda")
    # Each file's first bytes are still looked at, for a container under another name.
    monkeypatch.setattr("rotorwave.recordings.formats.true_suffix", lambda blob, suffix: suffix)
    opened, really_open = set(), FileBlob._open
    monkeypatch.setattr(FileBlob, "_open", lambda blob: opened.add(blob.path) or really_open(blob))
    assert rotorwave.evaluate(tmp_path, "psd-lda").predictions == first.predictions
    assert not opened

    emitter("bravo", seed=77, duration_s=0.3).tofile(changed := next(tmp_path.glob("alpha/g0*")))
    assert rotorwave.evaluate(tmp_path, "psd-lda").predictions[0].predicted == "bravo"
    assert opened == {changed}
    assert rotorwave.evaluate(tmp_path, "psd-lda", segment_ms=20).segments == 225


def test_the_real_ism_recordings(real_data):
    scores = rotorwave.evaluate(real_data / "ism-transmitters", "psd-lda")
    assert (scores.recordings, len(scores.classes), scores.origin) == (91, 13, "real")
    assert scores.recording_accuracy > 0.7
