import os
import shutil
import signal
import subprocess
import sys
import time

import miniatures
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from signals import noise, write_dataset

import rotorwave
from rotorwave import InputError
from rotorwave.recordings import conversion
from rotorwave.recordings.sample_format import SampleFormat
from rotorwave.recordings.sigmf_writer import write_sigmf

FORMATS = pytest.mark.parametrize("to", ["parquet", "sigmf"])


def files_in(folder):
    return sorted(
        path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()
    )


def stored_bits(recording):
    values = np.concatenate(list(recording.value_blocks()))
    return values.astype(values.dtype.newbyteorder("<")).tobytes()


@FORMATS
@given(
    st.sampled_from(["cf32", "cf64", "ci16", "sc16q11", "ci16_be", "cu16", "ci8", "cu8", "rf32"]),
    st.binary(min_size=16, max_size=64),
    st.sampled_from([1, 200]),
)
def test_any_bits_survive(tmp_path_factory, to, name, content, repeats):
    folder = tmp_path_factory.mktemp("bits")
    # Both zeros and two different NaNs, which a dictionary of floats might merge.
    awkward = np.array([0, 1 << 31, 0x7FC00000, 0x7FC00001], "<u4").tobytes()
    (folder / "a.bin").write_bytes((content[: len(content) // 16 * 16] + awkward) * repeats)
    flags = {"sample_rate_hz": 1e6, "sample_format": name}
    (file,) = rotorwave.convert(folder / "a.bin", folder / "out", to=to, **flags).files
    source, copy = rotorwave.open(folder / "a.bin", **flags), rotorwave.open(file.file)
    assert stored_bits(copy) == stored_bits(source)
    with np.errstate(all="ignore"):
        assert np.array_equal(copy[:], source[:], equal_nan=True)


@FORMATS
@pytest.mark.parametrize("corpus", ["dronedetect", "dronerf", "noisy", "dronerfa"])
def test_a_converted_dataset_is_the_same_catalog(tmp_path, corpus, to):
    source = tmp_path / "source"
    if corpus == "noisy":
        miniatures.noisy_drone_rf(source, version=1)
    elif corpus == "dronerfa":
        miniatures.dronerfa_file(source / "T0010_D01_S0101.mat")
    elif corpus == "dronerf":
        miniatures.dronerf(source, rar=True)
    else:
        source = miniatures.zip_folder(miniatures.dronedetect(source), tmp_path / "set.zip")
    rotorwave.convert(source, tmp_path / "out", to=to)

    def rows(catalog):
        shared = {entry.group: [] for entry in catalog}
        for entry in catalog:
            columns = {name: value for name, value in entry.conditions.items() if name != "folder"}
            facts = sorted(columns.items()), entry.recording.spans, stored_bits(entry.recording)
            shared[entry.group].append(repr((entry.label, *facts)))
        return sorted(map(sorted, shared.values())), catalog.notes

    assert rows(rotorwave.open_dataset(tmp_path / "out")) == rows(rotorwave.open_dataset(source))


def test_converted_data_trains_and_scans_alike(run, dataset, model_file, tmp_path):
    assert run("convert", dataset, tmp_path, "--to", "parquet").status == 0
    assert files_in(tmp_path) == [name.replace(".cf32", ".parquet") for name in files_in(dataset)]
    run("summarize", tmp_path, "--out", tmp_path / "summary.parquet")
    scans = [run("scan", path, "--model", model_file, "--json") for path in (dataset, tmp_path)]
    before, after = ([row["classification"] for row in scan.objects] for scan in scans)
    assert after == before
    assert (
        scans[1].err.replace(str(tmp_path), str(dataset)).replace("parquet", "cf32") == scans[0].err
    )
    assert run("evaluate", tmp_path, "--json").objects[0]["recording_accuracy"] == 1


def test_the_published_parquet_layout_and_long_files(tmp_path):
    samples = noise(2_200_000)
    frame = pd.DataFrame({"index": np.arange(len(samples)), "I": samples.real, "Q": samples.imag})
    (tmp_path / "BLUE/MP2_FY").mkdir(parents=True)
    frame.to_parquet(path := tmp_path / "BLUE/MP2_FY/MAV_0110_03.parquet", row_group_size=1_500_000)
    (entry,) = rotorwave.open_dataset(tmp_path)
    assert (entry.label, entry.recording.sample_rate_hz) == ("MP2", 60e6)
    with entry.recording.store.open() as read:
        for start, stop in [(1_400_000, 2_200_000), (5, 1_100_000), (2_199_999, 2_200_000)]:
            assert np.array_equal(read(start, stop).view(np.complex64)[:, 0], samples[start:stop])
    with pytest.raises(InputError, match="--rate"):
        rotorwave.open(shutil.copy(path, tmp_path / "other.parquet"))
    rotorwave.convert(path, tmp_path / "copy.parquet", to="parquet")
    assert np.array_equal(pd.read_parquet(tmp_path / "copy.parquet")["Q"], samples.imag)


def test_every_channel_and_every_namesake_is_kept(run, tmp_path):
    values = np.arange(400, dtype="<i2").reshape(-1, 4)
    stored = SampleFormat.parse("ci16")
    meta = write_sigmf(tmp_path / "in/a", [values], sample_format=stored, sample_rate_hz=1e6)
    meta.write_text(meta.read_text().replace('"core:num_channels": 1', '"core:num_channels": 2'))
    for suffix in ("cu8", "ci8"):
        (tmp_path / f"in/b_1Msps.{suffix}").write_bytes(bytes(8))
    done = run("convert", tmp_path / "in", tmp_path / "out", "--to", "parquet")
    assert (done.status, done.err, len(files_in(tmp_path / "out"))) == (0, "", 4)
    assert (
        stored_bits(rotorwave.open(tmp_path / "out/a.channel1.parquet")) == values[:, 2:].tobytes()
    )


@FORMATS
def test_a_second_run_writes_only_what_is_missing_and_replaces_nothing(run, tmp_path, to):
    source, out = write_dataset(tmp_path / "in", recordings=2, duration_s=0.01), tmp_path / "out"
    rotorwave.convert(source, out, to=to)
    first, second, third = sorted(source.rglob("*.cf32"))[:3]
    min(out.glob("alpha/g0*")).unlink()
    second.touch()
    third.write_bytes(first.read_bytes())
    kept = {path: path.read_bytes() for path in out.glob("bravo/*")}
    done = run("convert", source, out, "--to", to, "--json")
    assert [row["written"] for row in done.objects] == [True, False, False, False, False]
    assert (done.status, "already exists" in done.err) == (2, True)
    assert kept == {path: path.read_bytes() for path in out.glob("bravo/*")}


@FORMATS
def test_a_copy_that_reads_back_wrong_is_not_kept(dataset, tmp_path, monkeypatch, to):
    def flipping(write):
        def flip(values):
            values = values.copy()
            values.view(np.uint8)[-1, -4] ^= 1
            return values

        return lambda path, a, b, record: write(path, a, map(flip, b), record)

    writer = "write_parquet" if to == "parquet" else "_write_sigmf"
    monkeypatch.setattr(conversion, writer, flipping(getattr(conversion, writer)))
    with pytest.raises(InputError, match="read back differently"):
        rotorwave.convert(dataset, tmp_path, to=to)
    assert files_in(tmp_path) == []


def test_a_damaged_parquet_page_is_noticed(dataset, tmp_path):
    path = tmp_path / "a.parquet"
    rotorwave.convert(next(dataset.rglob("*.cf32")), path, to="parquet")
    content = bytearray(path.read_bytes())
    content[1000] ^= 1
    path.write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        rotorwave.open(path)[:]


def test_the_destination_may_not_lie_in_the_source(run, dataset):
    done = run("convert", dataset, dataset / "copy", "--to", "parquet")
    assert (done.status, (dataset / "copy").exists()) == (2, False)


def command(*arguments):
    return [sys.executable, "-m", "rotorwave", *map(str, arguments)]


@FORMATS
def test_a_full_disk_leaves_no_file(dataset, tmp_path, to):
    resource = pytest.importorskip("resource")
    done = subprocess.run(
        command("convert", dataset, tmp_path, "--to", to),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr.count("\n"), files_in(tmp_path)) == (2, 1, [])
    assert "cannot be written" in done.stderr


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_killed_run_resumes(tmp_path):
    source, out = write_dataset(tmp_path / "in", duration_s=1), tmp_path / "out"
    with subprocess.Popen(command("convert", source, out, "--to", "parquet")) as process:
        while process.poll() is None and not list(out.glob("*/*.parquet")):
            time.sleep(0.002)
        process.send_signal(signal.SIGKILL)
    written = [file.written for file in rotorwave.convert(source, out, to="parquet").files]
    assert not all(written)
    assert files_in(out) == [name.replace(".cf32", ".parquet") for name in files_in(source)]
