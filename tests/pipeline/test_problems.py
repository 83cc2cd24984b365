"""Never a false all-clear: `scan` and `watch` say why they could have heard nothing."""

import json

import numpy as np
import pytest

import rotorwave
from airwaves import Air, crowd, gaussian
from rotorwave.detection.coverage import RATE_TOO_LOW, coverage_of
from rotorwave.links import link_table
from rotorwave.monitoring.sensor import Sensor
from rotorwave.monitoring.settings import Settings
from rotorwave.monitoring.sources.source import Gap, Piece, Source
from rotorwave.pipeline.wrong_format import format_problem
from rotorwave.recordings.sample_format import SampleFormat
from testbed.sensors import BRISK, CENTER_HZ, LINK, RADIO, RATE_HZ, air, save, watched

pytestmark = pytest.mark.filterwarnings("ignore::rotorwave.RotorwaveWarning")
CI8 = SampleFormat.parse("ci8")
FORMATS = ("ci8", "cu8", "ci16", "cf32")


def noise(level=0.03, count=400_000):
    return level * gaussian(count, np.random.default_rng(0))


def scanned(samples, rate_hz=RATE_HZ, center_hz=CENTER_HZ):
    return rotorwave.scan(samples, sample_rate_hz=rate_hz, center_frequency_hz=center_hz)


def codes(result):
    return [problem.code for problem in result.problems]


def clipped(samples, rail):
    return samples.view(np.float32).clip(-rail, rail).view(np.complex64)


@pytest.mark.parametrize(
    ("samples", "code", "verdict"),
    [
        (lambda: 0 * noise(), "gain-too-low", "cannot tell"),
        (lambda: clipped(noise(30), 1), "saturated", "cannot tell"),
        (lambda: clipped(noise(1), 1 / 16), "saturated", "cannot tell"),
        (lambda: clipped(noise(0.6), 1), "saturated", "no drone"),
        (
            lambda: np.where(np.arange(400_000) < 360_000, np.nan, noise()),
            "bad-samples",
            "cannot tell",
        ),
        (lambda: np.where(np.arange(400_000) == 1234, np.nan, noise()), "bad-samples", "no drone"),
        (lambda: noise()[:3000], "too-short", "cannot tell"),
        *[(lambda level=level: noise(level), None, "no drone") for level in (1e-6, 0.03, 1, 3000)],
    ],
)
def test_a_recording_that_could_show_nothing_gets_no_all_clear(samples, code, verdict):
    result = scanned(samples())
    assert (codes(result), result.verdict) == ([code] * bool(code), verdict)


def test_the_problem_stands_beside_the_verdict(run, tmp_path):
    path = save(CI8.encode(noise(30)), tmp_path)
    verdict, problem, *_ = run("scan", path).out.splitlines()
    assert verdict.endswith(": cannot tell")
    assert problem.startswith("Problem (saturated): ")
    (result,) = run("scan", path, "--json").objects
    assert result["problems"] == json.loads(json.dumps(watched(path).status["problems"]))


def test_a_problem_of_part_of_a_recording_says_so(tmp_path):
    quiet = air(0.5, drone=False)
    path = save(np.concatenate([quiet, quiet, quiet, quiet, 0 * quiet, 0 * quiet]), tmp_path)
    result = rotorwave.scan(path)
    assert (codes(result), result.verdict) == (["gain-too-low"], "no drone")
    assert "ms of the recording" in result.problems[0].message


def stored(name, level):
    return SampleFormat.parse(name).encode(noise(level, 20_000)).tobytes()


def read_as(data, name):
    given = SampleFormat.parse(name)
    whole = len(data) // given.sample_bytes * given.sample_bytes
    return format_problem(np.frombuffer(data[:whole], given.dtype).reshape(-1, 2), given)


@pytest.mark.parametrize("level", [0.02, 0.08, 0.2])
@pytest.mark.parametrize(("true", "given"), [(a, b) for a in FORMATS for b in FORMATS if a != b])
def test_bytes_of_another_format_are_told_its_name(true, given, level):
    assert f"Give --format {true}." in read_as(stored(true, level), given).message


@pytest.mark.parametrize("level", [0.002, 0.02, 0.3, 1, 5, 100])
@pytest.mark.parametrize("name", FORMATS)
def test_the_right_format_is_never_questioned(name, level):
    assert read_as(stored(name, level), name) is None


@pytest.mark.parametrize("name", ["ci16", "cf32"])
@pytest.mark.parametrize("scale", [1, 127 / 128])
def test_nor_are_eight_bits_in_a_wider_number(name, scale):
    samples = scale * CI8.decode(CI8.encode(noise()))
    assert read_as(SampleFormat.parse(name).encode(samples).tobytes(), name) is None


@pytest.mark.parametrize("name", ["ci16", "cf32"])
def test_a_stream_that_slips_a_byte_is_noticed(name, tmp_path):
    data = (
        SampleFormat.parse(name)
        .encode(CI8.decode(air(1, drone=False)) + noise(0.003, 2_000_000))
        .tobytes()
    )
    (path := tmp_path / "stream.bin").write_bytes(data + data[1:] + b"\0")
    assert "lost a byte" in watched(path, **RADIO | {"format": name}).problems["bad-samples"]


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("level", [0.7, 0.98, 1.3])
def test_nor_is_a_strong_carrier(name, level):
    carrier = level * np.exp(0.37j * np.arange(20_000)) + noise(0.01, 20_000)
    assert read_as(SampleFormat.parse(name).encode(carrier).tobytes(), name) is None


def test_compressed_bytes_are_no_samples():
    assert "random" in read_as(np.random.default_rng(0).bytes(50_000), "ci16").message


def test_a_rate_in_the_wrong_unit_is_refused(run, tmp_path):
    finished = run("scan", save(air(0.5, drone=False), tmp_path), "--rate", 20)
    assert (finished.status, "20M" in finished.err) == (2, True)


def jammer(kind, count, rate_hz=RATE_HZ):
    """Of unit power."""
    rng, time_s = np.random.default_rng(1), np.arange(count) / rate_hz
    if kind == "noise":
        return gaussian(count, rng)
    if kind == "carriers":
        spectrum = np.zeros(count, complex)
        lines = np.arange(-20, 20) * (count // 42)
        spectrum[lines] = np.exp(2j * np.pi * rng.random(len(lines)))
        return np.fft.ifft(spectrum, norm="forward") / len(lines) ** 0.5
    return np.exp(2j * np.pi * np.cumsum(0.9 * ((time_s / kind) % 1 - 0.5)))


@pytest.mark.parametrize("kind", ["noise", "carriers", 1e-4, 1e-2])
def test_a_jammer_blinds_and_the_alert_stays_until_it_stops(kind, tmp_path):
    drone, quiet = (CI8.decode(air(1, drone=drone)) / 8 for drone in (True, False))
    jammed = np.tile(quiet, 2) + 0.15 * jammer(kind, 2 * len(quiet))
    path = tmp_path / "jammed_868M_2000k.cf32"
    np.concatenate([drone, jammed, quiet, quiet]).astype(np.complex64).tofile(path)
    events = watched(path, **BRISK)
    deaf_s = [
        status["time_s"]
        for status in events.of("status")
        if any(p["code"] == "blinded" and p["deaf"] for p in status["problems"])
    ]
    assert (deaf_s[0], deaf_s[-1]) == pytest.approx((1.5, 3.3), abs=0.4)
    (clear,) = events.of("clear")
    assert (clear["link"], clear["reason"], clear["time_s"] > 3) == (LINK, "gone", True)


@pytest.mark.parametrize("kind", ["carriers", 1e-4, 2e-3, 1e-2])
def test_sweeps_and_carriers_are_known_with_no_quiet_before_them(kind):
    result = scanned(noise(0.005, 400_000) + 0.15 * jammer(kind, 400_000))
    assert "blinded" in codes(result)
    assert result.verdict != "no drone"


def test_a_busy_band_with_a_dc_offset_is_no_problem():
    band = Air.pooled(20e6, 0.5, np.random.default_rng(0))
    crowd(band)
    band.add_dc(25)
    assert scanned(band.digitize(), 20e6, 2440e6).problems == []


class Leaky(Source):
    def read(self, block_samples, stop):
        for _ in range(8):
            yield Piece(air(0.5, drone=False)[:100_000], CENTER_HZ)
            yield Gap(round(100_000 * self.lost / (1 - self.lost)))


@pytest.mark.parametrize(("lost", "deaf"), [(0.1, False), (0.97, True)])
def test_heavy_drops_blind(lost, deaf):
    source = Leaky("radio", RATE_HZ, CI8, (CENTER_HZ,))
    source.lost = lost
    *_, status = Sensor(source, Settings.gather(source="sim"), link_table()).events()
    found = [(p.code, p.deaf) for p in status.problems if p.code != "behind"]
    assert found == [("dropping", False)] + [("blinded", True)] * deaf


@pytest.mark.parametrize(
    ("center_hz", "rate_hz", "found"),
    [(100e6, 2e6, ["out-of-band"]), (5700e6, 4e6, ["rate-too-low"]), (433.92e6, 2e6, [])],
)
def test_only_a_tuning_outside_the_bands_is_called_so(center_hz, rate_hz, found):
    assert codes(scanned(noise(count=1_000_000), rate_hz, center_hz)) == found


def test_coverage_goes_by_the_filter_and_counts_the_channels_out_of_view():
    tuning = {"sample_rate_hz": 20e6, "centers_hz": [2440e6, 5800e6]}
    wide, narrow = (coverage_of(link_table(), **tuning, bandwidth_hz=hz) for hz in (None, 1.75e6))
    assert "dji-droneid" not in wide.blind_spots
    assert narrow.blind_spots["dji-droneid"] == RATE_TOO_LOW
    assert " channels: " in wide.partial["analog-fpv"]
    assert "424–438" in wide.partial["expresslrs"]


def test_a_model_that_does_not_suit_leaves_the_detectors_verdict(run, model_file, tmp_path):
    finished = run("scan", save(air(1, drone=True), tmp_path), "--model", model_file, "--json")
    (result,) = finished.objects
    assert (finished.status, result["drone"], "classification" in result) == (0, True, False)
    assert [problem["code"] for problem in result["problems"]] == ["model"]
