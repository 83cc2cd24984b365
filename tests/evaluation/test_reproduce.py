from dataclasses import replace

import miniatures
import numpy as np
import pytest
from signals import noise

import rotorwave
from rotorwave import InputError
from rotorwave.datasets.recipes.dronerf_spectrum import BINS, stitch
from rotorwave.evaluation.protocols import dronedetect, fusion, run_size
from rotorwave.evaluation.protocols.runner import PROTOCOLS, Bench
from rotorwave.features.psd import SingleDft
from rotorwave.models.method import Run
from rotorwave.models.psd_lda import PsdLda

pytestmark = pytest.mark.filterwarnings("ignore:.*shorter than a")


@pytest.fixture(autouse=True)
def one_step_of_training(monkeypatch):
    monkeypatch.setattr(run_size, "_QUICK_SETTINGS", {"epochs": 1, "trees": 5, "min_steps": 1})


def empty_cells(tables):
    return {
        (table["table"], row, column)
        for table in tables
        for row, cells in table["rows"].items()
        for column, figure in cells.items()
        if figure is None and column != "published"
    }


def assert_no_reproduction(tables):
    for table in tables:
        assert table["reproduction"] is False
        assert "NOT A REPRODUCTION" in table["title"]


def test_md_net_fills_every_table(run, tmp_path):
    codes = ("00000", "10000", "10100", "11000")
    miniatures.dronerf(tmp_path / "rf", codes=codes, segments=2, length=2 * BINS)
    for kind, code in enumerate(("T0000", "T0011", "T1000")):
        for index in range(2):
            path = tmp_path / "rfa" / f"{code}_S{index:04}.mat"
            miniatures.dronerfa_file(path, kind=kind, seed=2 * kind + index)
    finished = run("reproduce", "md-net", tmp_path / "rf", tmp_path / "rfa", "--quick", "--json")
    tables = finished.objects
    assert {f"table_{x}" for x in range(2, 7)} | {"50_epochs"} < {x["table"] for x in tables}
    assert not empty_cells(tables)
    assert list(tables[0]["rows"]["AR: f1"]) == [
        *("published", "ours, shuffled (LEAKS)", "ours, grouped")
    ]
    assert_no_reproduction(tables)
    assert "pilot suggests" in finished.err


def test_fusion_has_no_grouped_column(run, tmp_path):
    miniatures.noisy_drone_rf(tmp_path / "v1", version=1, count=21, length=16_384, snrs_db=(3,))
    page = tmp_path / "tables.html"
    tables = run("reproduce", "fusion", tmp_path / "v1", "--quick", "--json", "--report", page)
    counts = {row: list(cells.values())[:2] for row, cells in tables.objects[0]["rows"].items()}
    for published, ours in counts.values():
        assert ours == pytest.approx(published, rel=0.05)
    filled = {row for row, cells in tables.objects[2]["rows"].items() if any(cells.values())}
    assert len(filled) == 10
    assert {x for x in empty_cells(tables.objects) if x[2] != "ours, grouped"} == {
        ("table_3", row, "ours, by vector (may leak)") for row in filled - {"[0, 5)"}
    }
    assert "NOT A REPRODUCTION" in page.read_text()


def test_dronedetect_fills_every_table(tmp_path, monkeypatch):
    # The larger pictures fill their cells in the same way, at six times the cost.
    quickened = run_size.quickened
    small = lambda x: replace(x, bins=256) if x.name == "spectrogram-cnn" else x  # noqa: E731
    monkeypatch.setattr(run_size, "quickened", lambda method: small(quickened(method)))
    miniatures.dronedetect(tmp_path, modes=("ON", "FY"), runs=3, length=2048)
    tables = rotorwave.reproduce("dronedetect", tmp_path, quick=True).to_json()
    assert not empty_cells(tables)
    assert_no_reproduction(tables)


def test_a_stopped_run_resumes_without_fitting_again(tmp_path, monkeypatch):
    catalog = rotorwave.open_dataset(miniatures.dronedetect(tmp_path, runs=3))
    tables = [x for x in dronedetect.PROTOCOL.tables if x.name == "transfer"]
    protocol = replace(dronedetect.PROTOCOL, tables=tables)
    first = Bench(protocol, [catalog], Run(), quick=False).reproduce()
    monkeypatch.setattr(PsdLda, "fit", None)
    assert Bench(protocol, [catalog], Run(), quick=False).reproduce().to_json() == first.to_json()
    assert "holds 24 recordings, and DroneDetect has 390" in first.verdict


def test_only_unsimulated_data_of_the_published_size_counts_as_a_reproduction(tmp_path):
    catalog = rotorwave.open_dataset(miniatures.dronedetect(tmp_path))
    source = replace(dronedetect.DRONEDETECT, recordings=len(catalog))
    assert "shorter" in run_size.shortfall(source, catalog)
    source = replace(source, values_per_recording=8192)
    assert run_size.shortfall(source, catalog) is None
    marked = [replace(x, recording=replace(x.recording, tags={"simulated": True})) for x in catalog]
    assert "simulated" in run_size.shortfall(source, replace(catalog, entries=marked))


def test_the_stitched_spectrum_is_the_authors(tmp_path):
    length = 100 * 3000
    miniatures.dronerf(tmp_path, codes=("10000",), segments=1, length=length)
    (entry,) = stitch(rotorwave.open_dataset(tmp_path))
    halves = []
    for band in "LH":
        windows = miniatures.dronerf_values("10000", band, 0, length).reshape(100, -1)
        windows = windows - windows.mean(axis=1, keepdims=True)
        halves.append(abs(np.fft.fft(windows, BINS))[:, : BINS // 2])
    low, high = halves
    scale = low[:, -10:].mean(axis=1, keepdims=True) / high[:, :10].mean(axis=1, keepdims=True)
    expected = np.hstack([low, scale * high])
    ours = SingleDft(BINS)(entry.recording[:].reshape(100, BINS))
    np.testing.assert_allclose(ours / ours.mean(), expected / expected.mean(), atol=1e-3)


def test_the_protocols_keep_the_level_and_take_one_dft_as_the_papers_do():
    segments = np.stack([noise(40_000, seed=1), 0 * noise(40_000)])
    windows = fusion.FUSION.method.extractor(segments[:1, :16_384])[0, 0]
    np.testing.assert_array_equal(windows[0] + 1j * windows[1], segments[0, :16_384])
    for setup in {setup for job in PROTOCOLS["md-net"].jobs for setup in job.setups}:
        spectrum, silence = setup.method.extractor(segments)
        expected = abs(np.fft.fftshift(np.fft.fft(segments[0, : setup.method.bins])))
        np.testing.assert_allclose(spectrum, expected, atol=1e-3)
        assert np.isnan(silence).all()


def test_no_two_lines_of_a_table_share_a_label():
    for table in (table for protocol in PROTOCOLS.values() for table in protocol.tables):
        assert len({line.label for line in table.lines}) == len(table.lines)


def test_the_wrong_paper_or_dataset_is_refused(dataset):
    with pytest.raises(InputError, match="md-net, fusion, dronedetect"):
        rotorwave.reproduce("mdnet2", dataset)
    with pytest.raises(InputError, match="needs DroneDetect"):
        rotorwave.reproduce("dronedetect", dataset)
