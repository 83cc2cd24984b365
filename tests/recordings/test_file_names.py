import struct
from pathlib import PurePath

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import rotorwave
from rotorwave import InputError, RotorwaveWarning
from rotorwave.recordings.file_names import NameFacts, read_name


@pytest.mark.parametrize(
    ("name", "facts"),
    [
        ("gqrx_20240101_120000_2437000000_20000000_fc.raw", ("cf32", 20e6, 2437e6)),
        ("SDRSharp_20190521_170204Z_137500000Hz_IQ.wav", (None, None, 137.5e6)),
        ("baseband_2440000000Hz_12-00-00_01-02-2024.wav", (None, None, 2440e6)),
        ("HackRF_20240101_120000Z_2440000kHz_IQ.wav", (None, None, 2440e6)),
        ("g001_433.92M_250k.cu8", ("cu8", 250e3, 433.92e6)),
        ("g123_915M_1024k.cu8", ("cu8", 1024e3, 915e6)),
        ("g001_433.92M_1000k.data", ("cu8", 1e6, 433.92e6)),
        ("x_2.44GHz_20Msps.cs8.gz", ("ci8", 20e6, 2.44e9)),
        ("gamutrf_recording_1700000000_5800000000Hz_20480000sps.raw.zst", ("cf32", 20.48e6, 5.8e9)),
        ("USRP-20260101_120000-2_445GHz-15_36MSps-15_36MHz.complex", ("cf32", 15.36e6, 2445e6)),
        ("RTL-SDR-20260101_120000-868_3MHz-2_048MSps.cu8", ("cu8", 2.048e6, 868.3e6)),
        ("HackRF-915MHz-2MSps-2MHz.complex16s", ("ci8", 2e6, 915e6)),
        ("RTL-SDR-433_920MHz-250KSps.complex16u", ("cu8", 250e3, 433.92e6)),
        ("name-f2.444500e+09-s1.536000e+07-t20260101120000.cfile", ("cf32", 15.36e6, 2444.5e6)),
        ("2026-01-01_12-00-05_15360000SPS_2444500000Hz.f32", ("cf32", 15.36e6, 2444.5e6)),
        ("2026-01-01_12-00-15-250_2400000SPS_868300000Hz.s8", ("ci8", 2.4e6, 868.3e6)),
        ("2026-01-01-12-00-00_hackrf_2440000000Hz_20000000Sps.iq", ("ci8", 20e6, 2440e6)),
        ("20260101_test_RTLSDR_915MHz_2Msps.iq", ("cu8", 2e6, 915e6)),
        ("a_2.44e+09Hz_2e7sps.cs32", ("ci32", 20e6, 2.44e9)),
        ("take_3_915MHz_20Msps.cf32", ("cf32", 20e6, 915e6)),
        ("take_3_20Msps.cf32", ("cf32", 20e6, None)),
        ("mavic3_8Msps.cf32", ("cf32", 8e6, None)),
        ("2026-01-15_8Msps.cf32", ("cf32", 8e6, None)),
        ("drone_2_4GHz_15_36MSps.cf32", ("cf32", None, None)),
        ("f868_3MHz_fs2_048Msps.cu8", ("cu8", None, None)),
        ("wifi-2-4GHz-7_680Msps.cs16", ("ci16", None, None)),
        ("mavic_50m_2440M_20M.cf32", ("cf32", None, None)),
        ("g001_433,92M_250k.cu8", ("cu8", 250e3, None)),
        ("audio.f32", (None, None, None)),
        ("capture.raw", (None, None, None)),
    ],
)
def test_conventions(name, facts):
    assert read_name(PurePath(name)) == NameFacts(*facts)


@given(st.text("0123456789._-+ekMGHzSsp gqrxfc", max_size=60))
@example("_" + "9" * 400 + "k")
@example("-f1..2e+09-s0e+00")
def test_any_name_gives_positive_figures_or_none(stem):
    facts = read_name(PurePath(f"a{stem}.cu8"))
    assert facts.sample_rate_hz is None or 0 < facts.sample_rate_hz < np.inf


def test_a_figure_with_two_readings_is_named(tmp_path):
    np.ones(8, np.complex64).tofile(path := tmp_path / "a_433_92MHz_15_36Msps.cf32")
    with pytest.raises(InputError, match=r"15\.36Msps or 36Msps"):
        rotorwave.open(path)
    with pytest.warns(RotorwaveWarning, match=r"433\.92MHz or 92MHz"):
        assert rotorwave.open(path, sample_rate_hz="15.36M").center_frequency_hz is None


def write_wav(path, center_hz):
    chunks = {
        b"fmt ": struct.pack("<HHIIHH", 1, 2, 10**6, 4 * 10**6, 4, 16),
        b"auxi": bytes(32) + struct.pack("<I", center_hz % 2**32),
        b"data": bytes(400),
    }
    body = b"WAVE" + b"".join(name + struct.pack("<I", len(x)) + x for name, x in chunks.items())
    path.write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    return path


@pytest.mark.parametrize("center_hz", [915_000_000, 1_505_000_000, 433_921_234])
def test_a_wav_centre_that_has_not_wrapped(tmp_path, recwarn, center_hz):
    assert rotorwave.open(write_wav(tmp_path / "a.wav", center_hz)).center_frequency_hz == center_hz
    assert not recwarn


def test_a_wav_centre_that_has_wrapped(tmp_path):
    with pytest.warns(RotorwaveWarning, match=r"as 5\.8 GHz; if it was 1\.505"):
        recording = rotorwave.open(write_wav(tmp_path / "a.wav", 5_800_000_000))
    assert recording.center_frequency_hz == 5.8e9
    with pytest.warns(RotorwaveWarning, match=r"if it was 5\.800000123 GHz"):
        rotorwave.open(write_wav(tmp_path / "b.wav", 5_800_000_123))


@pytest.mark.parametrize(
    "name", ["audio_145000000Hz_12-00-00_01-02-2026.wav", "gqrx_20260101_120000_145000000.wav"]
)
def test_audio_is_not_iq(tmp_path, name):
    with pytest.raises(InputError, match="audio"):
        rotorwave.open(write_wav(tmp_path / name, 0))
