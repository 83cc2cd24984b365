import json
import tarfile

import numpy as np
import pytest
import sigmf
from signals import noise

import rotorwave
from rotorwave import InputError, RotorwaveWarning
from rotorwave.recordings.metadata import Annotation, Span
from rotorwave.recordings.sample_format import SampleFormat
from rotorwave.recordings.sigmf_writer import write_sigmf

SAMPLES = noise(1000) / 8
DATATYPES = [
    f"{domain}{number}{order}"
    for domain in "cr"
    for number in ("f32", "f64", "i32", "i16", "u32", "u16", "i8", "u8")
    for order in ([""] if number[1:] == "8" else ["_le", "_be"])
]


def pair(folder, content=SAMPLES, *, name="a", captures=({"sample_start": 0},), **fields):
    def core(values):
        return {f"core:{key}": value for key, value in values.items()}

    fields = {"datatype": "cf32_le", "sample_rate": 1e6, "version": "1.2.0"} | fields
    metadata = {"global": core(fields), "captures": [core(c) for c in captures], "annotations": []}
    (folder / f"{name}.sigmf-data").write_bytes(bytes(content))
    (meta := folder / f"{name}.sigmf-meta").write_text(json.dumps(metadata))
    return meta


@pytest.mark.parametrize("datatype", DATATYPES)
def test_every_datatype_matches_the_sigmf_library(tmp_path, datatype):
    meta = pair(tmp_path, SampleFormat.parse(datatype).encode(SAMPLES), datatype=datatype)
    samples = rotorwave.open(meta)[:]
    # The library puts the zero of unsigned 8-bit samples at 128, half a step from ours.
    tolerance = 1e-2 if datatype.endswith("8") else 1e-4
    np.testing.assert_allclose(samples, sigmf.fromfile(meta).read_samples(), atol=tolerance)
    np.testing.assert_allclose(
        samples, SAMPLES if datatype[0] == "c" else SAMPLES.real, atol=tolerance
    )


def test_either_file_or_their_shared_name_opens_the_pair(tmp_path):
    pair(tmp_path, name="a.1_915MHz")
    for suffix in ("", ".sigmf-meta", ".sigmf-data"):
        recording = rotorwave.open(tmp_path / f"a.1_915MHz{suffix}")
        assert (len(recording), recording.center_frequency_hz) == (1000, 915e6)


def test_channels(tmp_path):
    meta = pair(tmp_path, num_channels=4)
    np.testing.assert_array_equal(rotorwave.open(meta, channel=2), SAMPLES[2::4])
    with pytest.warns(RotorwaveWarning, match="Reading channel 0"):
        np.testing.assert_array_equal(rotorwave.open(meta), SAMPLES[::4])
    with pytest.raises(InputError, match="0 to 3"):
        rotorwave.open(meta, channel=4)


def test_retunings_and_gaps_divide_a_recording_and_other_captures_do_not(tmp_path):
    captures = [
        {"sample_start": 5000, "frequency": 1e9, "global_index": 0},
        {"sample_start": 5100, "frequency": 1e9, "global_index": 100},
        {"sample_start": 5200, "frequency": 1e9, "global_index": 900},
        {"sample_start": 5300, "frequency": 2e9, "datetime": "2026-01-01T00:00:00Z"},
        {"sample_start": 5400, "frequency": 2e9, "datetime": "2026-01-01T00:00:00.0001Z"},
        {"sample_start": 5500, "frequency": 2e9, "datetime": "2026-01-01T00:00:09Z"},
    ]
    recording = rotorwave.open(pair(tmp_path, captures=captures, offset=5000))
    assert recording.spans == [
        Span(0, 200, 1e9, 0),
        Span(200, 300, 1e9, 700),
        Span(300, 500, 2e9, None),
        Span(500, 1000, 2e9, 8_999_800),
    ]
    assert [len(block) for block in recording.blocks(400)] == [200, 100, 200, 400, 100]


def test_headers_and_trailers_in_a_non_conforming_dataset(tmp_path):
    captures = [{"sample_start": 0, "header_bytes": 3}, {"sample_start": 600, "header_bytes": 5}]
    meta = pair(tmp_path, b"", captures=captures, dataset="other.dat", trailing_bytes=16)
    content = b"abc" + bytes(SAMPLES[:600]) + b"defgh" + bytes(SAMPLES[600:]) + bytes(16)
    (tmp_path / "other.dat").write_bytes(content)
    np.testing.assert_array_equal(rotorwave.open(meta)[590:], SAMPLES[590:])
    assert len(rotorwave.open_dataset(tmp_path, sample_format="cf32", sample_rate_hz=1e6)) == 1


@pytest.mark.parametrize("suffix", [".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip"])
def test_archives_written_by_the_sigmf_library(tmp_path, suffix):
    sigmf.fromfile(pair(tmp_path)).archive(tmp_path / f"b{suffix}")
    np.testing.assert_array_equal(rotorwave.open(tmp_path / f"b{suffix}")[10:], SAMPLES[10:])


def test_an_archive_of_several_names_the_path_to_each(tmp_path):
    (folder := tmp_path / "set").mkdir()
    pair(folder, name="a")
    pair(folder, SAMPLES[:10], name="b")
    with tarfile.open(archive := tmp_path / "set.sigmf", "w") as tar:
        tar.add(folder, "set")
    with pytest.raises(InputError, match=r"2 recordings.*set\.sigmf/set/a\.sigmf-meta"):
        rotorwave.open(archive)
    assert len(rotorwave.open(archive / "set/b.sigmf-meta")) == 10


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"datatype": "cq7"}, "not a sample format"),
        ({"sample_rate": -1}, "core:sample_rate"),
        ({"sample_rate": [1]}, "core:sample_rate"),
        ({"sample_rate": float("nan")}, "core:sample_rate"),
        ({"sample_rate": None}, "--rate"),
        ({"num_channels": "two"}, "core:num_channels"),
        ({"captures": [{"sample_start": 9}, {"sample_start": 1}]}, "not in order"),
        ({"dataset": "../elsewhere.bin"}, "are missing"),
    ],
)
def test_broken_fields_are_named(tmp_path, fields, cause):
    with pytest.raises(InputError, match=rf"a\.sigmf-meta.*{cause}"):
        rotorwave.open(pair(tmp_path, **fields))


@pytest.mark.parametrize(
    "text", ["{", "[]", "{}", "null", '{"global": 3}', '{"global": {}}', "[" * 9999]
)
def test_broken_documents_are_named(tmp_path, text):
    (meta := pair(tmp_path)).write_text(text)
    with pytest.raises(InputError, match="broken SigMF metadata"):
        rotorwave.open(meta)


def test_what_is_written_is_valid_and_reads_back(tmp_path):
    bladerf = SampleFormat.parse("sc16q11")
    spans = [Span(0, 400, 2.4e9, 0), Span(400, 1000, 2.4e9, 77)]
    settings = {"sample_format": bladerf, "sample_rate_hz": 1e6, "tags": {"run": 3}, "spans": spans}
    boxes = [Annotation(start, 9, 2.3999e9, 2.4e9, "wifi") for start in (7, 3)]
    meta = write_sigmf(tmp_path / "a", [bladerf.encode(SAMPLES)], annotations=boxes, **settings)
    sigmf.fromfile(meta).validate()
    recording = rotorwave.open(meta)
    assert (recording.spans, recording.tags) == (spans, {"run": 3})
    np.testing.assert_allclose(recording, SAMPLES, atol=1 / 2048)
    with pytest.raises(InputError, match="already exists"):
        write_sigmf(tmp_path / "a", [], **settings)


def test_real_files_match_the_sigmf_library(real_data):
    metas = sorted(real_data.glob("*/*.sigmf-meta"))
    assert len(metas) >= 12
    for meta in metas:
        reference = sigmf.fromfile(meta)
        channels = reference.get_global_field("core:num_channels")
        expected = reference.read_samples().reshape(-1, channels)[:, -1]
        np.testing.assert_allclose(rotorwave.open(meta, channel=channels - 1), expected, atol=1e-6)
