import struct

import numpy as np
import pytest
import soundfile
from signals import noise

import rotorwave
from rotorwave import InputError, RotorwaveWarning

SAMPLES = noise(1001) / 8
PAIRS = SAMPLES.view(np.float32).reshape(-1, 2)


def wav(*chunks, data_size=None):
    header = struct.pack("<HHIIHH", 3, 2, 2_000_000, 16_000_000, 8, 32)
    body = b"".join(
        name + struct.pack("<I", len(content)) + content + b"\0" * (len(content) % 2)
        for name, content in [(b"fmt ", header), *chunks]
    )
    size = PAIRS.nbytes if data_size is None else data_size
    return b"RIFF\0\0\0\0WAVE" + body + b"data" + struct.pack("<I", size) + PAIRS.tobytes()


@pytest.mark.parametrize("container", ["WAV", "WAVEX", "RF64"])
@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
def test_samples_match_libsndfile(tmp_path, container, subtype):
    soundfile.write(path := tmp_path / "a.wav", PAIRS, 2_000_000, subtype, format=container)
    expected = soundfile.read(path)[0] @ [1, 1j]
    recording = rotorwave.open(path)
    assert recording.sample_rate_hz == 2e6
    np.testing.assert_allclose(recording[3:], expected[3:], atol=1e-7)


@pytest.mark.parametrize(
    ("name", "auxi", "center_hz"),
    [
        ("a_100Hz.wav", bytes(32) + struct.pack("<I", 2_440_000_000) + bytes(128), 2440e6),
        ("a_5800000kHz.wav", bytes(32) + struct.pack("<I", 5_800_000_000 % 2**32), 5800e6),
        ("a.wav", '<?xml?><Definition RadioCenterFreq="5800000000"/>'.encode("utf-16le"), 5800e6),
        ("a.wav", '<?xml version="1.0"?><Definition Other="1"/>'.encode("utf-16"), None),
        ("a_915MHz.wav", b"odd", 915e6),
    ],
)
def test_centre_frequency(tmp_path, name, auxi, center_hz):
    (tmp_path / name).write_bytes(wav((b"auxi", auxi)))
    recording = rotorwave.open(tmp_path / name)
    assert recording.center_frequency_hz == center_hz
    np.testing.assert_array_equal(recording, SAMPLES)


def test_a_chunk_after_the_samples_is_not_read_as_samples(tmp_path):
    (path := tmp_path / "a.wav").write_bytes(wav() + b"LIST\x08\0\0\0abcdefgh")
    assert len(rotorwave.open(path)) == len(SAMPLES)


@pytest.mark.parametrize("data_size", [0, 10**9])
def test_a_header_that_was_never_finished(tmp_path, data_size):
    (path := tmp_path / "a.wav").write_bytes(wav(data_size=data_size))
    with pytest.warns(RotorwaveWarning, match="cut off"):
        np.testing.assert_array_equal(rotorwave.open(path), SAMPLES)


def test_a_size_that_wrapped_past_4_gib(tmp_path):
    with (path := tmp_path / "a.wav").open("wb") as sparse:
        sparse.truncate(sparse.write(wav()) + 2**32)
    assert len(rotorwave.open(path)) == len(SAMPLES) + 2**29


def test_audio_and_broken_headers_are_refused(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", PAIRS[:, 0], 48_000)
    with pytest.raises(InputError, match="1 channel"):
        rotorwave.open(path)
    for length in range(1, 44):
        path.write_bytes(wav()[:length])
        with pytest.raises(InputError, match="damaged"):
            rotorwave.open(path)
