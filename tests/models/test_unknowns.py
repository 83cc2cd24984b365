"""Calibration, strangers and silence, for any model, and how `evaluate` scores them."""

import numpy as np
import pytest
from signals import MODULATIONS, RATE_HZ, modulated, noise, tone

import rotorwave
from rotorwave.models.registry import METHODS
from rotorwave.models.rejector import calibrate
from rotorwave.models.rejector_fit import fit_calibration

LENGTH = 10_000
# Short pulses on two carriers, which none of the modulations has.
STRANGER = (
    (np.arange(LENGTH) % 700 < 100) * (tone(LENGTH, 0.33) + tone(LENGTH, -0.4))
    + 0.1 * noise(LENGTH)
).astype(np.complex64)


def opened(samples):
    return rotorwave.open(samples, sample_rate_hz=RATE_HZ)


def write(folder, kinds, seeds):
    for kind in kinds:
        (folder / kind).mkdir(parents=True)
        for seed in seeds:
            modulated(kind, seed=seed, length=LENGTH).tofile(folder / kind / f"{seed}_250k.cf32")
    return folder


@pytest.mark.parametrize("name", METHODS)
def test_noise_never_gets_a_drones_name(trained, name):
    result = rotorwave.scan(opened(noise(4 * LENGTH)), trained(name))
    assert (result.classification.label, result.drone) == ("unknown", False)
    assert "no signal" in result.classification.why_unknown


@pytest.mark.parametrize("name", ["signature", "psd-lda", "random-forest"])
def test_a_stranger_is_unknown(trained, name):
    answer = trained(name).classify(opened(STRANGER))
    assert (answer.label, answer.drone) == ("unknown", False)
    assert answer.likeliest in answer.why_unknown
    assert sum(answer.probabilities.values()) == pytest.approx(1)


def test_switched_off_it_always_names_a_class(modulations):
    model = rotorwave.train(modulations, "psd-lda", settings={"unknowns": False})
    assert model.classify(opened(noise(LENGTH))).label in MODULATIONS


def test_silence_is_background_and_a_class_like_noise_is_warned_of():
    def train(quiet):
        data = {k: [modulated(k, seed=s, length=LENGTH) for s in range(3)] for k in ("fsk", quiet)}
        return rotorwave.train(data, sample_rate_hz=RATE_HZ)

    answer = train("Background").classify(opened(noise(LENGTH, 9)))
    assert (answer.label, answer.drone) == ("Background", False)
    with pytest.warns(rotorwave.RotorwaveWarning, match="faint: its recordings show nothing"):
        train("faint")


def test_one_recording_of_each_class_is_enough_to_train():
    data = {kind: modulated(kind, seed=0) for kind in MODULATIONS}
    model = rotorwave.train(data, sample_rate_hz=RATE_HZ)
    assert model.rejector.held_out == 0
    assert model.classify(opened(modulated("chirp", seed=5))).label == "chirp"


@pytest.mark.parametrize("said", [0.4, 0.999])
def test_calibration_brings_confidence_to_the_accuracy(said):
    votes = np.tile([said, (1 - said) / 2, (1 - said) / 2], (200, 1))
    inverse_temperature, smoothing = fit_calibration(votes, np.repeat([0, 1, 2], [160, 20, 20]))
    assert calibrate(votes, inverse_temperature=inverse_temperature, smoothing=smoothing)[
        0, 0
    ] == pytest.approx(0.8, abs=0.02)


def test_scan_says_why_a_recording_is_unknown(run, trained, tmp_path):
    trained("signature").save(model := tmp_path / "a.rwm")
    STRANGER.tofile(stranger := tmp_path / "a_250k.cf32")
    noise(LENGTH).tofile(silence := tmp_path / "b_250k.cf32")
    flags = (stranger, silence, "--model", model)
    printed = run("scan", *flags, "--report", page := tmp_path / "a.html").out
    for text in (printed, page.read_text()):
        assert "unlike any trained class" in text
        assert "no signal stands out" in text
    first, second = (x["classification"] for x in run("scan", *flags, "--json").objects)
    assert (first["strangeness"] > 1, second["strangeness"]) == (True, None)


def test_evaluate_holds_classes_out_and_keeps_its_accuracy_closed(run, tmp_path):
    flags = (write(tmp_path / "data", MODULATIONS, range(6)), "--model", "psd-lda", "--folds", 3)
    (plain,) = run("evaluate", *flags, "--json").objects
    page = tmp_path / "a.html"
    (scores,) = run("evaluate", *flags, "--json", "--open-set", "--report", page).objects
    found = scores.pop("open_set")
    assert scores == plain
    assert (found["known_recordings"], found["stranger_recordings"]) == (12, 18)
    assert found["auroc"] > 0.9
    assert "AUROC" in page.read_text()
    refused = run("evaluate", *flags, "--open-set", "--where", "label!=fsk")
    assert (refused.status, "needs three" in refused.err) == (2, True)


def test_a_test_sets_other_classes_are_the_strangers(run, tmp_path):
    data = write(tmp_path / "data", ("fsk", "chirp"), range(5))
    test = write(tmp_path / "test", MODULATIONS, range(10, 14))
    (scores,) = run("evaluate", data, "--test", test, "--open-set", "--json").objects
    found = scores["open_set"]
    assert (found["stranger_classes"], found["known_named"]) == (["ofdm"], 1)
    assert found["strangers_rejected"] > 0.7
    assert run("evaluate", data, "--test", data, "--open-set").status == 2
