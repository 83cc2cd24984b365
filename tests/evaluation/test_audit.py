import itertools
import re

import numpy as np
import pytest
from signals import MODULATIONS, RATE_HZ, modulated, noise, tone

import rotorwave
from rotorwave import InputError
from rotorwave.evaluation.audit.probes import linear_cka
from rotorwave.evaluation.audit.sweeps import majority
from rotorwave.features.alterations import Altered, AlteredMany, Gain, Retune, Window
from rotorwave.features.psd import NormalizedPsd

LENGTH = 16_384
SMALL = {"segment_ms": 8.192, "settings": {"n_fft": 256, "shrinkage": 0.1}}
FAULT_FINDERS = "silence,retune,receiver,duplicates"


def recordings(fault=None):
    """Each class has its own modulation. Gain, tilt and channel vary, unless tied to the class."""
    rng, data = np.random.default_rng(1), {}
    for (place, kind), seed in itertools.product(enumerate(MODULATIONS, -1), range(12)):
        drawn = dict(zip(("gain", "tilt", "channel"), rng.uniform(-1, 1, 3), strict=True))
        own = {**drawn, fault: place + drawn.get(fault, 0) / 20}
        samples = modulated(kind, seed=seed, length=LENGTH, duty=0.5)
        samples = samples * tone(LENGTH, (0.1 if fault == "channel" else 0.02) * own["channel"])
        tilt = 10 ** (own["tilt"] * 0.3 * np.fft.fftfreq(LENGTH))
        samples = np.fft.ifft(np.fft.fft(samples) * tilt) * 10 ** (own["gain"] / 3)
        data.setdefault(kind, []).append(samples.astype(np.complex64))
    return data


def audit(data, **options):
    return rotorwave.audit(data, "psd-lda", sample_rate_hz=RATE_HZ, **{**SMALL, **options})


def kinds(result):
    return {finding.kind for finding in result.findings}


def tables(result):
    return {grid.name: grid for study in result.studies for grid in study.outcome.grids}


def test_clean_data_gives_no_finding():
    result = audit(recordings(), only=FAULT_FINDERS)
    assert not [study.skipped for study in result.studies if study.skipped]
    assert result.evaluations[0].recording_accuracy > 0.9
    assert not result.findings


@pytest.mark.parametrize(("fault", "kind"), [("gain", "gain"), ("tilt", "silence")])
def test_a_receiver_setting_tied_to_the_class_is_found(fault, kind):
    assert kind in kinds(audit(recordings(fault), only=FAULT_FINDERS))


def test_a_class_that_is_only_a_channel_is_found():
    data = {
        name: [
            modulated("fsk", seed=10 * index + seed, length=LENGTH) * tone(LENGTH, 0.03 * index)
            for seed in range(10)
        ]
        for index, name in enumerate("abc")
    }
    assert "retune" in kinds(audit(data, only="retune"))


@pytest.mark.filterwarnings("ignore:.*copies of others")
@pytest.mark.parametrize(
    "copy",
    [
        np.copy,
        lambda x: x * np.float32(0.3),
        lambda x: x[3001:],
        lambda x: (x * 2048).round() / 2048,
    ],
    ids=["exact", "rescaled", "cut", "quantised"],
)
def test_a_duplicate_is_found_and_named(copy):
    data = recordings()
    data["fsk"].append(copy(data["fsk"][4]))
    (finding,) = audit(data, only="duplicates").findings
    assert "1 pair" in finding.text
    assert "fsk[4] and fsk[12]" in finding.text


def test_random_labels_score_at_chance():
    samples = [x for members in recordings().values() for x in members]
    order = np.random.default_rng(0).permutation(len(samples))
    data = {name: [samples[x] for x in order[index::3]] for index, name in enumerate("abc")}
    low, high = audit(data, only="leak").evaluations[0].by_recording.interval("accuracy")
    assert low < 1 / 3 < high < 0.7


def test_the_sweeps_measure_what_they_say():
    found = tables(audit(recordings(), only="gain,noise,window,resolution"))
    assert found["gain"].get("+20 dB", "answers_changed") == 0
    assert found["noise"].get("40 dB", "recording_accuracy") > 0.9
    assert found["noise"].get("-40 dB", "recording_accuracy") < 0.6
    whole = found["resolution"].get("256", "segment_accuracy")
    assert found["window"].get("8.19 ms", "segment_accuracy") == whole
    assert found["voting"].get("4.1 ms × 2", "one_long_window") == whole


def test_spectra_derived_from_one_transform_match_those_of_altered_samples():
    length = 1 << 19
    segments = (noise(length) + 3 * tone(length, 0.1) * (np.arange(length) > length / 3))[None]
    alterations = (Gain(20), Retune(0, "content"), Window(length // 4, 1))
    together = AlteredMany(NormalizedPsd(256), alterations)(segments)[0]
    for derived, alteration in zip(together, alterations, strict=True):
        direct = Altered(NormalizedPsd(256), alteration)(segments)[0]
        np.testing.assert_allclose(derived, direct, atol=0.1)


def test_a_tied_vote_goes_to_the_surer_voter():
    votes = majority([np.array([[0.6, 0.4]]), np.array([[0.1, 0.9]])])
    assert votes.argmax() == 1
    assert majority([np.array([[0.51, 0.49]])] * 2 + [np.array([[0.0, 1.0]])]).argmax() == 0


def test_cka_ignores_rotation_and_scale():
    first, second = np.random.default_rng(0).standard_normal((2, 500, 6))
    rotation = np.linalg.qr(second[:6])[0]
    assert linear_cka(first, 3 * first @ rotation + 1) == pytest.approx(1)
    assert linear_cka(first, second) < 0.1


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """Under "jammed" the classes swap modulations, so nothing transfers."""
    folder, rows = tmp_path_factory.mktemp("conditions"), ["path,label,run,interference"]
    grid = itertools.product(("clean", "jammed"), range(2), range(3))
    for seed, (condition, index, run) in enumerate(grid):
        kind = MODULATIONS[index ^ (condition == "jammed")]
        modulated(kind, seed=seed, length=LENGTH).tofile(folder / f"{seed}_250k.cf32")
        rows.append(f"{seed}_250k.cf32,<xmp>{index},{run},{condition}")
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder / "labels.csv"


def test_the_transfer_matrix_trains_on_one_condition(table):
    matrix = tables(rotorwave.audit(table, "psd-lda", only="transfer", folds=3, **SMALL))
    assert matrix["transfer_interference"].to_json() == {
        "clean": {"clean": 1, "jammed": 0},
        "jammed": {"clean": 0, "jammed": 1},
    }


def test_several_models_are_compared_on_one_page(run, table, tmp_path):
    page = tmp_path / "audit.html"
    finished = run(
        *("audit", table, "--model", "psd-lda", "--model", "spectrogram-cnn", "--epochs", 1),
        *("--segment-ms", 32, "--folds", 2, "--set", "min_steps=2", "--report", page, "--json"),
        *("--only", "agreement,cka,grad-cam,probes,silence"),
    )
    studies = {(x["study"], x["model"]): x for x in finished.objects[0]["studies"]}
    assert studies["cka", None]["tables"]["cka"]["psd-lda"]["psd-lda"] == pytest.approx(1)
    assert set(studies["probes", "psd-lda"]["tables"]["probes"]) == {"class", "run", "interference"}
    assert "needs a network" in studies["grad-cam", "psd-lda"]["skipped"]
    assert studies["grad-cam", "spectrogram-cnn"]["skipped"] is None
    text = page.read_text()
    assert "Grad-CAM for each class" in text
    assert "<xmp>" not in text
    assert not re.search(r'(src|href)="(?!data:|#)', text)


def test_what_cannot_be_audited_is_explained(run, dataset, model_file):
    assert "Skipped Transfer across conditions" in run("audit", dataset, "--only", "transfer").out
    for options, cause in [
        ({"only": "sielnce"}, "no study"),
        ({"split": "shuffled"}, "leak"),
        ({"model": str(model_file)}, "name, not a file"),
    ]:
        with pytest.raises(InputError, match=cause):
            rotorwave.audit(dataset, **options)


def test_real_transmitters_are_named_from_silence_and_by_their_channel(real_data):
    result = rotorwave.audit(real_data / "ism-transmitters", "psd-lda", only=FAULT_FINDERS)
    assert {"silence", "retune"} <= kinds(result)
    assert "duplicates" not in kinds(result)
