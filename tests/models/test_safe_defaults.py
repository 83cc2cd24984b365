"""Which classes raise an alarm, and adding a class to a trained model."""

import pytest
from signals import MODULATIONS, RATE_HZ, modulated, noise

import rotorwave
from rotorwave.datasets.class_names import is_background, is_harmless

LENGTH = 10_000


def recordings(kind, seeds=range(3)):
    return [modulated(kind, seed=seed, length=LENGTH) for seed in seeds]


def answer(model, kind):
    return model.classify(rotorwave.open(recordings(kind, [9])[0], sample_rate_hz=RATE_HZ))


@pytest.mark.parametrize("name", ["Background", "no_drone", "No Drones", "non-UAV", "RF noise 2"])
def test_the_usual_spellings_of_background(name):
    assert is_background(name)


@pytest.mark.parametrize("name", ["Wi-Fi", "wifi_5GHz", "BT+WiFi", "802.11n", "microwave_oven"])
def test_a_harmless_links_name_is_no_drone_and_no_background(name):
    assert (is_harmless(name), is_background(name)) == (True, False)


@pytest.mark.parametrize("name", ["wifi-drone", "drone", "mavic_wifi", "no_props", "5", "noisy"])
def test_any_other_name_is_a_drones(name):
    assert not is_harmless(name)


@pytest.mark.parametrize("name", ["signature", "psd-lda"])
def test_only_a_model_that_was_shown_no_drone_alarms_alone(name):
    def train(other):
        data = {"mavic": recordings("fsk"), other: recordings("chirp")}
        return rotorwave.train(data, name, sample_rate_hz=RATE_HZ, settings={"unknowns": False})

    blind, shown = train("phantom"), train("WiFi")
    assert (answer(blind, "fsk").label, answer(blind, "fsk").drone) == ("mavic", False)
    assert (answer(shown, "fsk").label, answer(shown, "fsk").drone) == ("mavic", True)
    assert (answer(shown, "chirp").label, answer(shown, "chirp").drone) == ("WiFi", False)


def test_train_says_which_classes_alarm_and_one_like_noise_does_not(run, tmp_path):
    data = {
        "mavic": recordings("fsk"),
        "zigbee": recordings("chirp"),
        "faint": [noise(LENGTH, seed) for seed in range(3)],
    }
    for label, arrays in data.items():
        (tmp_path / label).mkdir()
        for number, samples in enumerate(arrays):
            samples.tofile(tmp_path / label / f"{number}_250k.cf32")
    printed = run("train", tmp_path, "--out", path := tmp_path / "a.rwm").out
    assert "on mavic; never on faint" in printed
    result = rotorwave.scan(noise(LENGTH, 9), path, sample_rate_hz=RATE_HZ)
    assert (result.classification.label, result.drone) == ("faint", False)


def test_a_class_is_added_from_two_recordings_and_the_others_stay(tmp_path):
    first, *rest = MODULATIONS
    path = tmp_path / "a.rwm"
    rotorwave.train({x: recordings(x, range(5)) for x in rest}, sample_rate_hz=RATE_HZ, out=path)
    added = {first: recordings(first, [0, 1])}
    model = rotorwave.train(added, start_from=path, sample_rate_hz=RATE_HZ)
    assert model.provenance.recordings == {**dict.fromkeys(rest, 5), first: 2}
    assert [answer(model, kind).label for kind in MODULATIONS] == list(MODULATIONS)
    with pytest.raises(rotorwave.InputError, match="keeps the model's rate"):
        rotorwave.train(added, start_from=model, sample_rate_hz=RATE_HZ, segment_ms=10)


def test_a_bare_folder_is_added_under_its_name(trained, tmp_path):
    (tmp_path / "pulses").mkdir()
    modulated("chirp", seed=0, duty=0.2).tofile(tmp_path / "pulses" / "a_250k.cf32")
    with pytest.warns(rotorwave.RotorwaveWarning, match="taken as the class pulses"):
        model = rotorwave.train(tmp_path / "pulses", start_from=trained("signature"))
    assert model.classes[-1] == "pulses"
