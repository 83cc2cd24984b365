"""Scenes and datasets by name, on disk, and what is refused."""

import itertools
import math

import numpy as np
import pytest
import sigmf
from scenes import likeness
from scipy import stats

from rotorwave.core.errors import InputError
from rotorwave.links import aircraft_table, link_table
from rotorwave.simulation import compose_dataset, compose_scene, write_dataset, write_scene

CLASSES = ["dji-mavic-2", "dji-mini-3", "dji-phantom-4-pro"]
SETTINGS = {
    "gain": lambda scene: scene.receiver.noise_dbfs,
    "noise-floor": lambda scene: scene.receiver.tilt_db,
    "channel": lambda scene: next(
        b.center_hz for b in scene.bursts() if b.high_hz - b.low_hz > 5e6
    ),
}


@pytest.mark.parametrize("rate_hz", [250e3, 20e6, 100e6])
@pytest.mark.parametrize("name", [*link_table(), *aircraft_table()])
def test_any_emitter_shows_in_a_short_scene_at_any_rate(name, rate_hz):
    scene = compose_scene([name], sample_rate_hz=rate_hz, duration_s=1e-3)
    main_link = aircraft_table()[name].modes[0].link if name in aircraft_table() else name
    assert main_link in {burst.link for burst in scene.bursts()}
    assert np.isfinite(scene.samples()).all()


def test_the_centre_suits_all_the_emitters():
    def center_mhz(*names, **options):
        return compose_scene(names, **options).receiver.center_frequency_hz / 1e6

    assert center_mhz("dji-mini-3", interference="both") == 2440
    assert 5725 < center_mhz("analog-fpv", "dji-air-2s", interference="wifi") < 5850
    assert 902 < center_mhz("expresslrs:915-50hz") < 928


@pytest.mark.parametrize(("sample_format", "step"), [("cf32", 0), ("ci16", 0), ("ci8", 1 / 128)])
def test_a_scene_on_disk_is_valid_sigmf_with_its_truth(tmp_path, sample_format, step):
    options = {"interference": "both", "duration_s": 0.02, "seed": 5}
    path = write_scene(
        tmp_path / "x", emitters=["dji-air-2s"], sample_format=sample_format, **options
    )
    scene = compose_scene(["dji-air-2s"], **options)
    recording = sigmf.fromfile(str(path))
    recording.validate()
    assert np.abs(recording.read_samples() - scene.samples()).max() <= step
    assert recording.get_global_field("rotorwave:tags")["simulated"] is True
    boxes = [
        (box["core:label"], box["core:sample_start"], box["core:freq_lower_edge"])
        for box in recording.get_annotations()
    ]
    assert boxes == [(b.link, math.floor(b.start_s * 20e6), b.low_hz) for b in scene.bursts()]
    assert {"ocusync-video", "wifi", "bluetooth"} <= {box[0] for box in boxes}


def test_a_dataset_has_a_folder_per_class_and_shares_no_samples(tmp_path):
    paths = write_dataset(
        tmp_path,
        classes=["background", "lightbridge:video"],
        runs=2,
        interference=["clean", "wifi"],
        duration_s=5e-3,
    )
    assert [path.parent.name for path in paths] == ["background"] * 4 + ["lightbridge-video"] * 4
    recordings = [sigmf.fromfile(str(path)) for path in paths]
    tags = [recording.get_global_field("rotorwave:tags") for recording in recordings]
    assert tags[3] == {"simulated": True, "interference": "wifi", "run": 2}
    assert all(15 <= tag["snr_db"] <= 25 for tag in tags[4:])
    assert recordings[0].get_annotations() == []
    samples = [recording.read_samples() for recording in recordings]
    assert max(itertools.starmap(likeness, itertools.combinations(samples, 2))) < 0.05


def test_no_two_bursts_share_a_payload():
    examples = compose_dataset(
        ["dji-droneid"], runs=2, interference=["clean"], duration_s=1e-3, snr_db=(30, 30)
    )
    scenes = [example.scene() for example in examples]
    payloads = [
        np.abs(scene.samples()[round(next(scene.bursts()).start_s * 20e6) :][:4000])
        for scene in scenes
    ]
    assert abs(np.corrcoef(payloads)[0, 1]) < 0.1


@pytest.mark.parametrize("confound", [None, *SETTINGS])
def test_only_a_planted_setting_tells_the_class(confound):
    examples = compose_dataset(
        CLASSES,
        runs=15,
        interference=["clean"],
        duration_s=2e-3,
        confounds=[confound] if confound else [],
    )
    for setting, read in SETTINGS.items():
        values = [read(example.scene()) for example in examples]
        p_value = stats.kruskal(*np.reshape(values, (3, -1))).pvalue
        assert p_value < 1e-6 if setting == confound else p_value > 0.01


@pytest.mark.parametrize("write", [write_scene, write_dataset])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample_rate_hz": 0}, "sample rate is 0"),
        ({"sample_rate_hz": 20e9}, "sample rate is"),
        ({"sample_rate_hz": math.nan}, "sample rate is nan"),
        ({"center_frequency_hz": 2440}, "centre frequency is"),
        ({"center_frequency_hz": 1e9}, "has no channel.*Its nearest is 2.4"),
        ({"duration_s": -1}, "duration is -1"),
        ({"duration_s": math.inf}, "duration is inf"),
        ({"duration_s": 86_400, "sample_rate_hz": 100e6, "sample_format": "cf64"}, "GB is free"),
        ({"seed": -1}, "seed is -1"),
        ({"sample_format": "mp3"}, "not a sample format"),
        ({"sample_format": "ri16"}, "real samples"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(tmp_path, write, options, message):
    with pytest.raises(InputError, match=message):
        write(tmp_path / "new" / "out", **options)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"classes": ["background", "mavic"]}, "'mavic'.*dji-mavic-2"),
        ({"classes": []}, "at least one class"),
        ({"classes": ["frsky", "frsky"]}, "more than once"),
        ({"classes": ["analog-fpv", "frsky"]}, "has no channel"),
        ({"interference": ["lte"]}, "'lte'.*bluetooth"),
        ({"confounds": ["weather"]}, "'weather'.*gain"),
        ({"runs": 0}, "runs is 0"),
        ({"snr_db": (20, 10)}, "lower first"),
        ({"snr_db": (0, 500)}, "SNR is 500"),
    ],
)
def test_a_bad_design_is_refused_before_anything_is_written(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        write_dataset(tmp_path / "out", **options)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("write", [write_scene, write_dataset])
def test_an_existing_output_is_left_alone(tmp_path, write):
    out = tmp_path / "out.sigmf-data"
    out.write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        write(out)
    assert out.read_text() == "mine"
    assert list(tmp_path.iterdir()) == [out]
