import bz2
import gzip
import lzma
import pickle

import numpy as np
import pytest
import zstandard
from signals import noise

import rotorwave
from rotorwave import InputError, RotorwaveWarning
from rotorwave.recordings.sample_format import SampleFormat

SAMPLES = noise(300_000) / 8
PACKERS = {
    "bz2": bz2.compress,
    "gz": gzip.compress,
    "zst": zstandard.compress,
    "xz": lambda b: lzma.compress(b, preset=0),
}


@pytest.mark.parametrize(
    ("name", "flag", "dtype", "stored", "expected"),
    [
        ("a.cfile", None, "<f4", [0.25, -0.5], 0.25 - 0.5j),
        ("a.CS16", None, "<i2", [16384, -32768], 0.5 - 1j),
        ("a.complex32s", None, "<i2", [16384, -32768], 0.5 - 1j),
        ("a.sc16q11", None, "<i2", [1024, -2048], 0.5 - 1j),
        ("a.ci16", "bladerf", "<i2", [1024, -2048], 0.5 - 1j),
        ("a.complex16s", None, "i1", [64, -128], 0.5 - 1j),
        ("a.complex16u", None, "u1", [255, 0], 1 - 1j),
        ("a.bin", "cs8", "i1", [64, -128], 0.5 - 1j),
    ],
)
def test_each_format_reads_at_full_scale_one(tmp_path, name, flag, dtype, stored, expected):
    np.array(stored, dtype).tofile(tmp_path / name)
    samples = rotorwave.open(tmp_path / name, sample_rate_hz="1M", sample_format=flag)[:]
    assert samples.dtype == np.complex64
    np.testing.assert_allclose(samples, [expected], atol=1e-6)


@pytest.mark.parametrize(
    ("name", "step"), [("cu8", 1 / 127.5), ("ci8", 1 / 128), ("sc16q11", 1 / 2048)]
)
def test_encoding_rounds_and_clips(name, step):
    sample_format = SampleFormat.parse(name)
    samples = np.array([0.3 - 0.7j, 5 - 5j], np.complex64)
    decoded = sample_format.decode(sample_format.encode(samples))
    assert abs(decoded[0] - samples[0]) < step
    assert abs(decoded[1] - (1 - 1j)) < 1.01 * step


def test_flags_rank_above_the_name(tmp_path):
    SAMPLES.tofile(path := tmp_path / "g1_433.92M_250k.cf32")
    with pytest.warns(RotorwaveWarning, match="overrides"):
        recording = rotorwave.open(path, sample_rate_hz=1e6, center_frequency_hz="2.4G")
    assert (recording.sample_rate_hz, recording.center_frequency_hz) == (1e6, 2.4e9)
    assert recording.duration_s == 0.3


@pytest.mark.parametrize(("name", "flag"), [("a.cf32", "--rate"), ("a_1Msps.dat", "--format")])
def test_nothing_is_guessed(tmp_path, name, flag):
    SAMPLES.tofile(tmp_path / name)
    with pytest.raises(InputError, match=flag):
        rotorwave.open(tmp_path / name)


@pytest.mark.parametrize("suffix", PACKERS)
def test_compressed_files_read_like_plain_ones(tmp_path, suffix):
    content = SAMPLES.tobytes()
    # Two streams in one file, as appending or a parallel compressor makes.
    path = tmp_path / f"a_1Msps.cf32.{suffix}"
    path.write_bytes(PACKERS[suffix](content[:1001]) + PACKERS[suffix](content[1001:]))
    recording = pickle.loads(pickle.dumps(rotorwave.open(path)))
    np.testing.assert_array_equal(np.concatenate(list(recording.blocks(70_001))), SAMPLES)
    np.testing.assert_array_equal(recording[-200_000:-5], SAMPLES[-200_000:-5])


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_file_that_is_not_compressed_as_named_is_damaged(tmp_path, suffix):
    SAMPLES.tofile(path := tmp_path / f"a_1Msps.cf32.{suffix}")
    with pytest.raises(InputError, match="is damaged"):
        rotorwave.open(path)


@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_a_cut_off_capture_is_read_up_to_the_cut(tmp_path, suffix):
    content = gzip.compress(SAMPLES.tobytes()) if suffix else SAMPLES.tobytes()
    (path := tmp_path / f"a_1Msps.cf32{suffix}").write_bytes(content[:-1003])
    with pytest.warns(RotorwaveWarning, match="cut off"):
        samples = rotorwave.open(path)[:]
    assert len(SAMPLES) - 200 < len(samples) < len(SAMPLES)
    np.testing.assert_array_equal(samples, SAMPLES[: len(samples)])


def test_overlapping_ranges_come_back_whole():
    recording = rotorwave.open(SAMPLES, sample_rate_hz=1e6)
    ranges = [(0, 100), (90, 300), (95, 120), (110, 400), (1000, 1001)]
    for (start, stop), values in zip(ranges, recording.read_values(ranges), strict=True):
        np.testing.assert_array_equal(recording.sample_format.decode(values), SAMPLES[start:stop])


@pytest.mark.parametrize(
    "array",
    [
        SAMPLES,
        SAMPLES.astype(">c16"),
        SAMPLES[None],
        np.stack([SAMPLES.real, SAMPLES.imag]),
        np.stack([SAMPLES.real, SAMPLES.imag]).T,
        np.column_stack([SAMPLES.real, SAMPLES.imag]),
    ],
)
def test_arrays_read_the_same_from_memory_and_from_npy(tmp_path, array):
    np.save(path := tmp_path / "a.npy", array)
    for source in (path, array):
        np.testing.assert_array_equal(rotorwave.open(source, sample_rate_hz=1)[7:], SAMPLES[7:])


def test_a_row_of_real_numbers_needs_its_format(tmp_path):
    np.save(path := tmp_path / "a_1Msps.npy", SAMPLES.view(np.float32))
    with pytest.raises(InputError, match="--format cf32 if they are interleaved"):
        rotorwave.open(path)
    np.testing.assert_array_equal(rotorwave.open(path, sample_format="cf32"), SAMPLES)
    assert len(rotorwave.open(path, sample_format="rf32")) == 2 * len(SAMPLES)


@pytest.mark.parametrize("array", [np.array([{}]), np.ones((3, 5), complex), np.array(["a"])])
def test_other_arrays_are_refused(tmp_path, array):
    np.save(path := tmp_path / "a_1Msps.npy", array)
    with pytest.raises(InputError, match="complex vector"):
        rotorwave.open(path)


def test_universal_radio_hacker_files(real_data):
    for name, length in (("cc1101.complex", 14_672), ("homematic.complex32s", 117_396)):
        assert len(rotorwave.open(real_data / "formats" / name, sample_rate_hz=1e6)) == length


def test_long_ranges_match_short_ones_and_slices_outlive_the_file(tmp_path):
    samples = noise(2_500_000)
    np.save(path := tmp_path / "a_1Msps.npy", samples)
    recording = rotorwave.open(path)
    (values,) = recording.read_values([(7, 2_400_000)])
    assert np.array_equal(recording.sample_format.decode(values), samples[7:2_400_000])
    kept = [recording[:], next(recording.blocks(len(samples)))]
    path.write_bytes(b"")
    assert all(np.array_equal(copy, samples) for copy in kept)
    with pytest.raises(rotorwave.InputError, match="cut off"):
        list(recording.read_values([(0, 2_400_000)]))
