import pytest


def test_a_scene_takes_every_flag(run, tmp_path):
    flags = ["--rate", "10M", "--freq", "5.8GHz", "--duration", 0.01, "--format", "ci8"]
    done = run("simulate", "scene", tmp_path / "a", "--emitter", "analog-fpv", *flags, "--json")
    (scene,) = done.objects
    assert (scene["samples"], scene["center_frequency_hz"]) == (100_000, 5.8e9)
    assert (scene["format"], scene["tags"]["simulated"]) == ("ci8", True)
    again = run("simulate", "scene", tmp_path / "a", "--duration", 0.01)
    assert (again.status, "already exists" in again.err) == (2, True)


@pytest.mark.parametrize(("snr", "low", "high"), [("-5:0", -5, 0), ("7", 7, 7)])
def test_a_dataset_takes_its_design_from_flags(run, tmp_path, snr, low, high):
    design = ["--class", "background", "--class", "dji-spark", "--interference", "wifi"]
    design += ["--runs", 2, "--duration", 0.002, "--snr", snr]
    (dataset,) = run("simulate", "dataset", tmp_path, *design, "--json").objects
    assert dataset["classes"] == {"background": 2, "dji-spark": 2}
    assert all(low <= float(value) <= high for value in dataset["conditions"]["snr_db"])


@pytest.mark.parametrize(
    ("arguments", "named"),
    [(["scene", "--emitter", "ufo"], "ufo"), (["dataset", "--snr", "loud"], "loud")],
)
def test_bad_flags_are_named(run, tmp_path, arguments, named):
    done = run("simulate", *arguments, tmp_path / "out")
    assert (done.status, named in done.err, list(tmp_path.iterdir())) == (2, True, [])
