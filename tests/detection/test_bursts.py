"""Boxes in the right place, and none elsewhere, whatever the receiver does to the samples."""

import numpy as np
import pytest
from scipy import fft

import rotorwave
from airwaves import Air, detect, gaussian, ofdm, overlap, radios
from rotorwave.detection.bursts.grid import CellGrid
from rotorwave.detection.results import MAX_DETECTIONS, Detection, Sightings

RATE_HZ = 10e6
BLOCK_S = CellGrid(RATE_HZ).batch_samples / RATE_HZ


@pytest.fixture
def air():
    return Air(RATE_HZ, 2.5 * BLOCK_S, np.random.default_rng(0))


def add_burst(air, start_s, length_s=1e-3, offset_hz=2e6, width_hz=1e6, snr_db=15):
    """Band-limited noise, which is no link's waveform. Returns its box."""
    wave = gaussian(round(length_s * width_hz), air.rng)
    air.add(wave, width_hz, start_s=start_s, offset_hz=offset_hz, width_hz=width_hz, snr_db=snr_db)
    return start_s, start_s + length_s, offset_hz - width_hz / 2, offset_hz + width_hz / 2


def assert_finds(samples, boxes, rate_hz=RATE_HZ, least=0.7):
    found = [d for d in detect(samples, rate_hz) if not d.continuous]
    assert len(found) == len(boxes)
    for box in boxes:
        assert max(overlap(detection, *box) for detection in found) > least
    assert not any(detection.drone for detection in found)
    return found


@pytest.mark.parametrize("rate_hz", np.array([250e3, 1.024e6, 2.4e6, 10e6, 61.44e6, 100e6]))
def test_a_burst_is_boxed_at_any_rate(rate_hz):
    length_s = max(1e-3, 5000 / rate_hz)
    air = Air(rate_hz, 12 * length_s, np.random.default_rng(0))
    box = add_burst(air, 4.3 * length_s, length_s, -0.2 * rate_hz, min(0.25 * rate_hz, 3e6))
    (found,) = assert_finds(air.samples, [box], rate_hz)
    assert (found.link, found.confidence) == ("unknown", 0)
    assert found.snr_db == pytest.approx(15, abs=1.5)


def test_a_wide_burst_is_found_under_the_noise(air):
    assert_finds(air.samples, [add_burst(air, 0.02, 2e-3, 0, 6e6, snr_db=-6)])


def rolled_off(samples):
    frequencies = fft.fftfreq(len(samples)).astype(np.float32)
    return fft.ifft(fft.fft(samples) / (1 + (frequencies / 0.33) ** 20))


def with_spurs(samples):
    turns = np.arange(len(samples))
    return samples + 10 + 3 * np.exp(0.7j * turns) + 0.3 * np.exp(-2.1j * turns)


def in_eight_bits(samples):
    """The noise is under one step, so most samples are zero."""
    return (np.rint(0.6 * samples.view(np.float32)) / 128).view(np.complex64)


def clipped(samples):
    return samples.view(np.float32).clip(-1.5, 1.5).view(np.complex64)


def with_gain_step(samples, gain=10):
    return samples * np.where(np.arange(len(samples)) < 0.55 * len(samples), 1, gain)


def with_gain_drop(samples):
    return with_gain_step(samples, 0.1)


def with_dropout(samples):
    return np.where(abs(np.arange(len(samples)) / len(samples) - 0.55) < 0.1, 0, samples)


FLAWS = [np.copy, rolled_off, with_spurs, in_eight_bits, clipped]
FLAWS += [with_gain_step, with_gain_drop, with_dropout]


@pytest.mark.parametrize("flaw", FLAWS)
def test_a_receivers_flaws_neither_make_nor_hide_bursts(air, flaw):
    assert_finds(flaw(air.samples), [])
    boxes = [add_burst(air, share * air.duration_s, snr_db=10) for share in (0.1, 0.42, 0.7, 0.9)]
    assert_finds(flaw(air.samples), boxes)


def test_crossing_bursts_are_told_apart(air):
    boxes = [add_burst(air, 0.01, 5e-3, snr_db=25), add_burst(air, 0.012, 1e-3, 0, 7e6, snr_db=10)]
    assert_finds(air.samples, boxes)


@pytest.mark.parametrize("before_s", [0.02e-3, 0.5e-3, 0.98e-3])
def test_a_burst_across_two_blocks_is_reported_once(air, before_s):
    assert_finds(air.samples, [add_burst(air, BLOCK_S - before_s)])


def test_a_capture_of_two_milliseconds_is_enough():
    air = Air(RATE_HZ, 2e-3, np.random.default_rng(0))
    assert_finds(air.samples, [add_burst(air, 0.4e-3)])


def test_a_signal_that_fills_the_band_and_never_stops_is_named():
    wave, rate_hz = ofdm(
        0.02, np.random.default_rng(0), spacing_hz=312.5e3, carriers=52, prefix=0.25
    )
    samples = rotorwave.dsp.resample(wave, from_hz=rate_hz, to_hz=16e6)
    assert [(d.link, d.continuous) for d in detect(samples, 16e6)] == [("wifi", True)]


def test_the_result_does_not_depend_on_how_the_samples_are_cut(air):
    air.transmit(radios(air.rng)["flysky"][1], snr_db=15)
    air.transmit(radios(air.rng)["ocusync-video"][2], snr_db=15)
    whole = detect(air.samples, RATE_HZ)
    with rotorwave.Detector(RATE_HZ) as detector:
        cuts = np.sort(air.rng.integers(len(air.samples), size=40))
        pieces = [d for piece in np.split(air.samples, cuts) for d in detector.feed(piece)]
        assert pieces + detector.flush() == whole
    assert len(whole) > 30


@pytest.mark.parametrize("value", [0, 1, np.nan, np.inf, 1e38])
def test_samples_that_say_nothing_hold_no_burst(value):
    assert_finds(np.full(200_000, value, np.complex64), [])


def test_detections_beyond_the_limit_are_only_counted():
    sightings = Sightings()
    one = Detection("wifi", False, 0.9, 0, 1e-3, 0, 1e6, 10, "")
    sightings.add([one] * (MAX_DETECTIONS + 7))
    assert (len(sightings.detections), sightings.omitted) == (MAX_DETECTIONS, 7)
    assert [emitter.count for emitter in sightings.emitters] == [MAX_DETECTIONS + 7]
