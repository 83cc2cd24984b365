import os
import shutil

import pytest
from signals import noise

import rotorwave
from rotorwave import RotorwaveWarning
from rotorwave.core.files import escape_name
from rotorwave.recordings.sample_format import SampleFormat
from rotorwave.recordings.sigmf_writer import write_sigmf

CF32 = SampleFormat.parse("cf32")


def put(path, seed=0, **tags):
    values = [CF32.encode(noise(100, seed))]
    write_sigmf(path, values, sample_format=CF32, sample_rate_hz=1e6, tags=tags)


def record(folder, label, session, name="a"):
    put(folder / escape_name(label) / session / name, label=label, session=session, group=session)


def labels(folder):
    return {entry.path.split(".")[0]: entry.label for entry in rotorwave.open_dataset(folder)}


@pytest.mark.parametrize("level", [".", "site"])
def test_a_recording_that_was_moved_takes_its_folders_class(tmp_path, level):
    record(folder := tmp_path / level, "frsky", "s1")
    record(folder, "frsky", "s2")
    record(folder, "dji/mini", "s3")
    (folder / "frsky/s2").rename(folder / "dji%2Fmini/s2")
    with pytest.warns(RotorwaveWarning, match=r"folder for 1 recording.*s2/a.sigmf-meta \(frsky\)"):
        assert rotorwave.open_dataset(tmp_path).classes == {"dji/mini": 2, "frsky": 1}


def test_a_renamed_folder_renames_its_class(tmp_path):
    record(tmp_path, "frsky", "s1")
    (tmp_path / "frsky").rename(tmp_path / "taranis")
    with pytest.warns(RotorwaveWarning, match="from the folder"):
        assert labels(tmp_path) == {"taranis/s1/a": "taranis"}


@pytest.mark.filterwarnings("error")
def test_folders_that_are_not_classes_leave_labels_alone(tmp_path):
    put(tmp_path / "days/monday/a", label="mavic")
    put(tmp_path / "days/tuesday/b", label="frsky")
    assert labels(tmp_path / "days") == {"monday/a": "mavic", "tuesday/b": "frsky"}
    record(tmp_path, "frsky", "s1")
    assert labels(tmp_path / "frsky") == {"s1/a": "frsky"}


@pytest.mark.filterwarnings("error")
def test_labels_chosen_for_a_conversion_stay(tmp_path):
    for name, presence in (("mavic", "drone"), ("wifi", "background"), ("background",) * 2):
        put(tmp_path / "data" / name / "a", presence=presence)
    rotorwave.convert(tmp_path / "data", tmp_path / "out", to="parquet", label="presence")
    assert rotorwave.open_dataset(tmp_path / "out").classes == {"background": 2, "drone": 1}


def test_spellings_of_a_folder_are_one_class(tmp_path):
    for seed, name in enumerate(("frsky", "FrSky", "frsky ", "Cafe\u0301", "Café", "other ")):
        put(tmp_path / name / "a", seed)
    with pytest.warns(RotorwaveWarning, match="as one class"):
        classes = rotorwave.open_dataset(tmp_path).classes
    assert (classes["frsky"], classes["other"], len(classes)) == (3, 1, 3)


def test_a_class_folder_in_latin_1(run, dataset, tmp_path):
    data = shutil.copytree(dataset, tmp_path / "data")
    (data / "alpha").rename(data / os.fsdecode("dr\xf8ne".encode("latin-1")))
    assert "drøne" in rotorwave.open_dataset(data).classes
    model, page = tmp_path / "a.rwm", tmp_path / "a.html"
    for arguments in (
        ("info", data),
        ("train", data, "--model", "psd-lda", "--out", model),
        ("evaluate", data, "--model", "psd-lda", "--folds", 2, "--report", page),
        ("summarize", data, "--out", tmp_path / "a.parquet"),
    ):
        finished = run(*arguments)
        assert (finished.status, "drøne" in finished.out) == (0, True)
    assert "drøne" in rotorwave.load_model(model).classes
    assert run("convert", data, tmp_path / "copy", "--to", "parquet").status == 0
    assert "drøne" in rotorwave.open_dataset(tmp_path / "copy").classes
