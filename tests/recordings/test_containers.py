import gzip
import io
import pickle
import struct
import tarfile
import tracemalloc
import zlib
from contextlib import suppress
from datetime import UTC, datetime

import h5py
import numpy as np
import pytest
import scipy.io
from signals import noise

import rotorwave
from rotorwave import InputError
from rotorwave.datasets.discovery import find_recordings
from rotorwave.recordings.settings import ReadSettings

SAMPLES = noise(5000) / 8
I, Q = SAMPLES.real, SAMPLES.imag  # noqa: E741


def save_v73(path, variables):
    """As MATLAB does: a header before the HDF5, axes reversed, complex numbers as compounds."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            array = np.ascontiguousarray(np.atleast_2d(value).T)
            if array.dtype.kind == "c":
                array = array.view([(part, array.real.dtype) for part in ("real", "imag")])
            file.create_dataset(name, data=array, compression="gzip")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def save_h5(path, variables):
    with h5py.File(path, "w") as file:
        for name, value in variables.items():
            (file if np.ndim(value) else file.attrs)[name] = value


WRITERS = {
    "v5.mat": scipy.io.savemat,
    "v7.mat": lambda path, variables: scipy.io.savemat(path, variables, do_compression=True),
    "v73.mat": save_v73,
    "a.h5": save_h5,
    "a.npz": lambda path, variables: np.savez(path, **variables),
    "packed.npz": lambda path, variables: np.savez_compressed(path, **variables),
}


@pytest.fixture(params=WRITERS)
def save(request, tmp_path):
    def save(**variables):
        WRITERS[request.param](path := tmp_path / request.param, variables)
        return path

    return save


@pytest.mark.parametrize(
    "variables",
    [
        {"rx": SAMPLES, "t": np.arange(5000.0), "taps": SAMPLES[:16]},
        {"rx": SAMPLES.astype(complex)[:, None]},
        {"I": I, "Q": Q},
        {"rx_real": I[None], "rx_imag": Q[None]},
        {"iq": np.stack([I, Q])},
        {"iq": np.column_stack([I, Q])},
    ],
)
def test_the_samples_rate_and_centre_are_found(save, variables):
    recording = rotorwave.open(save(Fs=15.36e6, center_freq=2_444_500_000, **variables))
    assert (recording.sample_rate_hz, recording.center_frequency_hz) == (15.36e6, 2444.5e6)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(recording))[7:], SAMPLES[7:])
    np.testing.assert_array_equal(np.concatenate(list(recording.blocks(999))), SAMPLES)


def test_only_an_unclear_choice_is_asked_for(save):
    path = save(a=SAMPLES, b=np.column_stack([-SAMPLES, 2 * SAMPLES]), fs=1e6)
    with pytest.raises(InputError, match=r"--channel: 0 for a, 1 for column 1 of b, 2 for"):
        rotorwave.open(path)
    np.testing.assert_array_equal(rotorwave.open(path, channel=2), 2 * SAMPLES)


def test_nothing_is_guessed(save):
    with pytest.raises(InputError, match="--rate"):
        rotorwave.open(save(rx=SAMPLES, fs=20.0))
    with pytest.raises(InputError, match=r"no vector of samples, only frames \("):
        rotorwave.open(save(frames=SAMPLES.reshape(50, 100), fs=1e6))
    path = save(rx=SAMPLES.view(np.float32), fs=1e6)
    with pytest.raises(InputError, match="rx is one row of float32"):
        rotorwave.open(path)
    np.testing.assert_array_equal(rotorwave.open(path, sample_format="cf32"), SAMPLES)


@pytest.mark.filterwarnings("ignore")
def test_damage_gives_a_message_or_samples(save):
    content = (path := save(rx=SAMPLES[:300], fs=1e6)).read_bytes()
    path.write_bytes(content[: len(content) // 2])
    with pytest.raises(InputError, match="damaged"):
        rotorwave.open(path)[:]
    for at in np.random.default_rng(0).integers(100, 300, 30):
        path.write_bytes(content[:at] + b"\xf3" + content[at + 1 :])
        with suppress(InputError):
            assert len(rotorwave.open(path)[:]) <= 300


@pytest.mark.parametrize("compress", [False, True])
def test_a_matlab_struct_among_other_things(tmp_path, compress):
    capture = {"note": "roof", "iq": SAMPLES, "empty": [], "radio": {"sampleRate": 2e6}}
    variables = {"cells": np.array(["a", 1], object), "capture": capture, "ok": np.ones(9000, bool)}
    scipy.io.savemat(path := tmp_path / "a.mat", variables, do_compression=compress)
    recording = rotorwave.open(path)
    assert recording.sample_rate_hz == 2e6
    np.testing.assert_array_equal(recording, SAMPLES)


def test_variables_are_streamed(save):
    path = save(rx=np.tile(SAMPLES[:64], 80_000), fs=1e6)
    tracemalloc.start()
    count = sum(map(len, rotorwave.open(path).blocks(1 << 16)))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 5_120_000
    assert peak_bytes < 8 * count / 3


def test_hdf5_past_its_limits_is_refused_unread(tmp_path):
    for options, cause in (
        ({"shape": (10**11,), "chunks": (1000,)}, "200 times"),
        ({"shape": (30_000_000,), "chunks": (30_000_000,)}, "chunks of 240 MB"),
    ):
        with h5py.File(path := tmp_path / "a_1Msps.h5", "w") as file:
            file.create_dataset("rx", dtype="c8", **options)
        with pytest.raises(InputError, match=cause):
            rotorwave.open(path)


@pytest.mark.parametrize(("name", "dtype", "scale"), [("A.C16", "<i2", 2**15), ("A.C8", "i1", 128)])
def test_portapack(tmp_path, name, dtype, scale):
    np.array([64, -32] * 500, dtype).tofile(path := tmp_path / name)
    with pytest.raises(InputError, match=r"A\.TXT, which is missing"):
        rotorwave.open(path)
    text = tmp_path / "A.TXT"
    text.write_bytes(b"center_frequency=868300000\r\nsample_rate=500000\r\nlatitude=1.5\r\n")
    (entry,) = rotorwave.open_dataset(tmp_path)
    for recording in (entry.recording, rotorwave.open(text)):
        assert (recording.sample_rate_hz, recording.center_frequency_hz) == (500e3, 868.3e6)
        assert recording[:1] == (64 - 32j) / scale
    assert len(list(find_recordings([path, text], ReadSettings()))) == 1


@pytest.mark.parametrize(("bits", "dtype", "time"), [(16, "<i2", 10**9), (24, "<i4", 10**12)])
def test_sdriq(tmp_path, bits, dtype, time):
    header = struct.pack("<IQQII", 2_000_000, 5_800_000_000, time, bits, 0)
    samples = np.array([2 ** (bits - 2), -(2 ** (bits - 1))], dtype).tobytes()
    (path := tmp_path / "a.sdriq").write_bytes(
        header + struct.pack("<I", zlib.crc32(header)) + samples
    )
    recording = rotorwave.open(path)
    assert (recording.sample_rate_hz, recording.center_frequency_hz) == (2e6, 5.8e9)
    assert recording.start_time == datetime(2001, 9, 9, 1, 46, 40, tzinfo=UTC)
    assert recording[:].tolist() == [0.5 - 1j]
    path.write_bytes(header + bytes(4) + samples)
    with pytest.raises(InputError, match="checksum"):
        rotorwave.open(path)


def test_coco(tmp_path):
    SAMPLES.tofile(tmp_path / "tmpfile")
    with tarfile.open(path := tmp_path / "HackRF-868_3MHz-2_4MSps.coco", "w:bz2") as archive:
        archive.add(tmp_path / "tmpfile")
    recording = rotorwave.open(path)
    assert (recording.sample_rate_hz, recording.center_frequency_hz) == (2.4e6, 868.3e6)
    np.testing.assert_array_equal(recording, SAMPLES)


def test_a_container_under_a_raw_name_is_read_as_what_it_is(tmp_path):
    scipy.io.savemat(mat := io.BytesIO(), {"rx": SAMPLES}, do_compression=True)
    np.save(npy := io.BytesIO(), SAMPLES)
    for content in (mat, npy):
        (path := tmp_path / "a_1Msps.dat").write_bytes(content.getvalue())
        np.testing.assert_array_equal(rotorwave.open(path, sample_format="cf32"), SAMPLES)


VITA_49 = b"".join(
    struct.pack(">II", 0x1000_0000 | count % 16 << 16 | 202, 7) + SAMPLES[:100].tobytes()
    for count in range(12, 20)
)
SWEEP = b"2026-01-01, 12:00:00.123456, 2400000000, 2405000000, 1000000.00, 20, -64.7, -63.3\n"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.bin", VITA_49, "VITA 49"),
        ("a.vrt", bytes(64), "VITA 49"),
        ("a.tmp", b"BLUEEEEIEEEI" + bytes(600), "BLUE"),
        ("a.dat", b"\xd4\xc3\xb2\xa1\2\0\4\0" + bytes(600), "pcap"),
        ("a.csv", SWEEP, "hackrf_sweep"),
        ("a.dat", SWEEP, "hackrf_sweep"),
        ("a.bin", struct.pack("<IQQ5f", 36, 2400_000_000, 2405_000_000, *[-60] * 5), "sweep"),
        ("a.dat", b"0.125, -0.5\n" * 100, "text"),
        ("a.cf32", gzip.compress(SAMPLES.tobytes()), "End the name in .gz"),
        ("a.sigmf-collection", b'{"collection": {}}', "Give their folder"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_read_is_named(tmp_path, run, name, content, cause):
    (path := tmp_path / name).write_bytes(content)
    finished = run("info", path, "--rate", "20M", "--format", "ci8")
    assert finished.status == 2
    assert cause in finished.err


def test_quiet_samples_pass_for_no_container(tmp_path):
    rng = np.random.default_rng(0)
    for index in range(300):
        values = np.rint(rng.normal(index % 4, 0.3 + index % 5, 100_000)).astype("i1")
        values.tofile(path := tmp_path / "a_1Msps.cs8")
        assert len(rotorwave.open(path)) == 50_000


def test_real_files(real_data):
    folder = real_data / "formats"
    portapack = rotorwave.open(folder / "RED.C16")
    assert (portapack.sample_rate_hz, portapack.center_frequency_hz) == (500e3, 433.92e6)
    assert len(portapack) == 100_000

    tone = rotorwave.open(folder / "offset_tone.sdriq")
    assert (tone.sample_rate_hz, tone.center_frequency_hz, len(tone)) == (768e3, 123.456e6, 60)
    np.testing.assert_allclose(abs(tone[:]), 1, atol=0.01)

    expected = scipy.io.loadmat(folder / "eNodeBOutput.mat")["eNodeBOutput"].ravel() / 2**15
    cell = rotorwave.open(folder / "eNodeBOutput.mat", sample_rate_hz="15.36M")
    np.testing.assert_array_equal(cell, expected)

    with tarfile.open(folder / "unaveraged.coco") as archive:
        expected = np.frombuffer(archive.extractfile(archive.next()).read(), np.complex64)
    coco = rotorwave.open(folder / "unaveraged.coco", sample_rate_hz=1e6)
    np.testing.assert_array_equal(coco, expected)
