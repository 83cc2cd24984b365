"""Each public dataset, as a miniature in its real layout."""

import os
import pickle
import shutil
import zipfile

import miniatures
import numpy as np
import pyarrow.parquet as pq
import pytest
import torch
from miniatures import rar_bytes, write, zip_folder

import rotorwave
from rotorwave import InputError, RotorwaveWarning
from rotorwave.datasets.recipes import dronerfa
from rotorwave.recordings import number_lines


def by_path(catalog):
    return {entry.path: entry for entry in catalog}


@pytest.mark.parametrize("form", ["folder", "zip", "folder of the zip"])
def test_dronedetect(tmp_path, form):
    folder = miniatures.dronedetect(tmp_path / "DroneDetect_V2", modes=("ON", "FY"))
    (tmp_path / "downloads").mkdir()
    archive = zip_folder(folder, tmp_path / "downloads/DroneDetect_V2.zip")
    source = {"folder": folder, "zip": archive, "folder of the zip": archive.parent}[form]
    catalog = rotorwave.open_dataset(source)
    assert (catalog.corpus, catalog.classes) == ("dronedetect", {"AIR": 16, "MP1": 16})
    entry = by_path(catalog)[name := "WIFI/MP1_FY/MA1_1010_01.dat"]
    assert {"interference": "wifi", "mode": "FY", "run": 1}.items() <= entry.conditions.items()
    recording = entry.recording
    assert (recording.sample_rate_hz, recording.center_frequency_hz) == (60e6, 2437.5e6)
    assert np.array_equal(recording[:], np.fromfile(folder / name, np.complex64))
    chosen = rotorwave.open_dataset(source, label="mode", where=["interference=clean", "run>0"])
    assert chosen.classes == {"FY": 2, "ON": 2}


def test_one_file_or_subfolder_needs_no_flags(tmp_path, monkeypatch):
    miniatures.dronedetect(tmp_path)
    assert rotorwave.open_dataset(tmp_path / "BLUE").classes == {"AIR": 2, "MP1": 2}
    monkeypatch.chdir(tmp_path / "BLUE/MP1_ON")
    assert rotorwave.open("MA1_0100_00.dat").sample_rate_hz == 60e6
    assert rotorwave.info("MA1_0100_00.dat").samples == 4096


def test_the_390_real_dronedetect_paths(real_data, tmp_path):
    rows = pq.read_table(real_data / "tables/dronedetect-summary.parquet").to_pylist()
    for row in rows:
        write((tmp_path / row["relative_path"]).with_suffix(".dat"), bytes(8))
    entries = by_path(rotorwave.open_dataset(tmp_path))
    assert len(entries) == 390
    for row in rows:
        ours = entries[row["relative_path"].replace(".parquet", ".dat")].row
        interference = row["interference"].replace("bluetooth_wifi", "both")
        expected = (row["drone_id"], interference, row["flight_mode"], row["run_index"])
        assert (ours["label"], ours["interference"], ours["mode"], ours["run"]) == expected


def test_a_damaged_zip_member_and_an_unknown_model_are_named(run, tmp_path):
    folder = miniatures.dronedetect(tmp_path / "set")
    write(folder / "CLEAN/XYZ_ON/XYZ_0000_00.dat", bytes(8))
    archive = zip_folder(folder, tmp_path / "set.zip", zipfile.ZIP_STORED)
    content = bytearray(archive.read_bytes())
    content[content.index(b"AIR_1000_01.dat") + 1000] ^= 1
    archive.write_bytes(content)
    done = run("summarize", archive, "--json")
    assert (done.status, done.objects[0]["recordings"]) == (0, 15)
    assert "AIR_1000_01.dat: is damaged" in done.err
    assert "XYZ is no model" in done.err


@pytest.mark.parametrize("form", ["folders", "rar", "rar in a zip", "both"])
def test_dronerf(tmp_path, form):
    source = miniatures.dronerf(tmp_path / "DroneRF", rar=form != "folders")
    if form == "both":
        miniatures.dronerf(source)
    if form == "rar in a zip":
        source = zip_folder(source, tmp_path / "f4c2b4n755-1.zip")
    catalog = rotorwave.open_dataset(source)
    assert catalog.classes == {"AR": 4, "Bebop": 8, "Phantom": 4, "background": 4}
    assert catalog.select(label="presence").classes == {"background": 4, "drone": 16}
    assert len(catalog.select(label="mode").classes) == 5
    low, high = sorted(catalog.select(where=["group=10001_1"]), key=lambda e: e.row["band"] == "H")
    assert (low.recording.center_frequency_hz, high.recording.center_frequency_hz) == (
        2420e6,
        2460e6,
    )
    values = miniatures.dronerf_values("10001", "H", 1, 4096)
    assert np.array_equal(high.recording[:] * 32768, values.view(np.complex64))
    real = rotorwave.open(high.recording.name, sample_format="rf32")
    assert np.array_equal(real[:] * 32768, values)


def test_dronerf_faults_are_named_and_the_rest_is_kept(run, tmp_path):
    miniatures.dronerf(tmp_path, codes=("00000", "11111"), segments=3)
    miniatures.dronerf(tmp_path, codes=("11000",), rar=True)
    next(tmp_path.rglob("00000H_1.csv")).unlink()
    next(tmp_path.rglob("00000L_2.csv")).write_text("1.0,2.0,oops,4.0")
    archive = next(tmp_path.rglob("*11000_L.rar"))
    archive.write_bytes(archive.read_bytes()[:-50] + b"7" + archive.read_bytes()[-49:])
    done = run("info", tmp_path, "--json")
    assert done.objects[0]["classes"] == {"Phantom": 3, "background": 3}
    for text in ("00000H_1.csv, is missing", "11111 is no class", "oops", "11000L_1.csv: is dam"):
        assert text in done.err


def test_a_dronerf_file_is_parsed_once(tmp_path, monkeypatch):
    parsed, parse = [], number_lines.parse_numbers
    monkeypatch.setattr(number_lines, "parse_numbers", lambda f: parsed.append(f) or parse(f))
    miniatures.dronerf(tmp_path)
    rotorwave.info(tmp_path)
    rotorwave.summarize(tmp_path)
    rotorwave.train(tmp_path, "psd-lda", segment_ms=0.03)
    assert len(parsed) == len(set(parsed)) == 20


@pytest.mark.parametrize("ending", ["", "\n", "\r\n", ",\n"])
def test_a_long_line_is_parsed_across_chunks(tmp_path, ending):
    values = np.random.default_rng(0).integers(-15_000, 15_000, 300_001) / 4
    path = write(tmp_path / "00000L_0.csv", (",".join(map(str, values)) + ending).encode())
    assert np.array_equal(rotorwave.open(path)[:].view(np.float32) * 32768, values[:-1])


def test_a_missing_number_does_not_swap_i_and_q(tmp_path):
    with pytest.raises(InputError, match="comma-separated"):
        rotorwave.open(write(tmp_path / "00000L_0.csv", b"1,2,,4,5,6"))[:]


def test_the_real_dronerf_excerpt(real_data):
    catalog = rotorwave.open_dataset(real_data / "dronerf-excerpt")
    assert catalog.classes == {"AR": 2, "Bebop": 2, "Phantom": 2, "background": 2}
    (entry,) = catalog.select(where=["label=Phantom", "band=H"])
    # Read as IQ, the Wi-Fi burst's cyclic prefix repeats after 3.2 µs.
    samples = entry.recording[:]
    correlation = [abs(np.vdot(samples[:-lag], samples[lag:])) for lag in range(100, 160)]
    assert 100 + np.argmax(correlation) == 128


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("version", [1, 2])
def test_noisy_drone_rf(tmp_path, version, zipped):
    samples = miniatures.noisy_drone_rf(source := tmp_path / "archive", version=version)
    catalog = rotorwave.open_dataset(zip_folder(source, tmp_path / "a.zip") if zipped else source)
    assert np.array_equal([entry.recording[:] for entry in catalog], samples)
    assert [entry.label for entry in catalog] == 2 * list(miniatures.NOISY_CLASSES)
    assert [entry.row["snr_db"] for entry in catalog] == 7 * [-20] + 7 * [30]
    assert catalog.select(label="presence", where=["snr_db<0"]).classes["background"] == 1
    assert "no recording identifiers" in catalog.notes[0]


def test_the_real_class_table_puts_noise_fifth(real_data, tmp_path):
    miniatures.noisy_drone_rf(tmp_path, version=1)
    for table in (real_data / "tables/noisy-drone-rf").iterdir():
        shutil.copyfile(table, tmp_path / table.name)
    assert rotorwave.open_dataset(tmp_path).entries[4].label == "Noise"
    (tmp_path / "class_stats.csv").unlink()
    with pytest.raises(InputError, match=r"class_stats\.csv"):
        rotorwave.open_dataset(tmp_path)


def test_views_of_tensors_and_unknown_targets(tmp_path):
    miniatures.noisy_drone_rf(tmp_path, version=1)
    pairs = torch.randn(4, 64, 2)
    saved = {"x_iq": pairs[1:].transpose(1, 2), "y": torch.tensor([0, 5, 9, 5, 1])[::2]}
    torch.save(saved | {"snr": torch.zeros(3)}, tmp_path / "dataset.pt")
    with pytest.warns(RotorwaveWarning, match="9 is no class code"):
        catalog = rotorwave.open_dataset(tmp_path)
    assert [entry.label for entry in catalog] == ["DJI", "FutabaT14"]
    assert np.array_equal(catalog.entries[1].recording[:], torch.view_as_complex(pairs[3]))


def test_pickled_code_is_not_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    miniatures.noisy_drone_rf(tmp_path, version=1)
    torch.save({"x_iq": Trap()}, tmp_path / "dataset.pt")
    with pytest.raises(InputError, match="no tensor x_iq"):
        rotorwave.open_dataset(tmp_path)
    (tmp_path / "dataset.pt").write_bytes(pickle.dumps(Trap()))
    with pytest.raises(InputError, match="damaged"):
        rotorwave.open_dataset(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_dronerfa(tmp_path, monkeypatch):
    monkeypatch.setattr(dronerfa, "UNBROKEN_SAMPLES", 3000)
    channels = miniatures.dronerfa_file(tmp_path / "T0010_D01_S0101.mat", length=9000)
    miniatures.dronerfa_file(tmp_path / "T10010_S0000.mat", kind=1, length=9000)
    miniatures.dronerfa_file(tmp_path / "T11111_S0000.mat")
    write(tmp_path / "T0001_S0000.mat", b"cut off")
    with pytest.warns(RotorwaveWarning) as said:
        catalog = rotorwave.open_dataset(tmp_path)
    assert [
        "T0001_S0000.mat: is damaged" in str(said[0].message),
        "T11111" in str(said[1].message),
    ] == [True, True]
    assert [(entry.label, entry.row["band_mhz"]) for entry in catalog] == [
        *(("Phantom 4 Pro", 2440), ("Phantom 4 Pro", 5800)),
        *(("FrSky X20", 915), ("FrSky X20", 2440)),
    ]
    first, second = catalog.entries[:2]
    assert (first.group, first.row["distance"]) == (second.group, "40-80 m")
    assert np.array_equal(second.recording[100:], channels[1][100:])
    assert np.array_equal(
        rotorwave.open(tmp_path / "T0010_D01_S0101.mat", channel=1)[:], channels[1]
    )
    model = rotorwave.train(catalog, "psd-lda", segment_ms=0.02)
    # Without the breaks, a fourth segment of 2,000 samples would fit.
    assert model.classify(first.recording).segment_start_s.tolist() == [0, 3e-5, 6e-5]


def test_rfuav(tmp_path):
    samples = miniatures.signal(2048, kind=0, seed=0)
    chunks = {f"pack2_{second}-{second + 1}s.iq": samples.tobytes() for second in (10, 2, 0)}
    for name, content in {**chunks, "pack1.xml": miniatures.rfuav_xml(5.76e9)}.items():
        write(tmp_path / "DJI MINI3/VTSBW=10" / name, content)
    packs = {"pack1.xml": miniatures.rfuav_xml(2.44e9), "pack1_0-1s.iq": samples.tobytes()}
    packs |= {"pack2.xml": miniatures.rfuav_xml(2.47e9), "pack2_0-1s.iq": samples.tobytes()}
    write(tmp_path / "FLYSKY NV14.rar", rar_bytes(packs))
    catalog = rotorwave.open_dataset(tmp_path)
    assert [(e.label, e.row["second"], e.recording.center_frequency_hz) for e in catalog] == [
        *(("DJI MINI3", second, 5.76e9) for second in (0, 2, 10)),
        *(("FLYSKY NV14", 0, 2.44e9), ("FLYSKY NV14", 0, 2.47e9)),
    ]
    assert len({entry.group for entry in catalog}) == 3
    assert catalog.entries[0].row["bandwidth_mhz"] == 10
    assert all(np.array_equal(entry.recording[:], samples) for entry in catalog)
