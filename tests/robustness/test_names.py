"""Class and file names stay text wherever they are written."""

import pandas as pd
import pytest
from signals import emitter

import rotorwave

NAMES = ("=cmd|'<script>x</script>", '../../"up"/$a^{$', "it's;--[red]")


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("names"), []
    for name, kind in zip(NAMES, ("alpha", "bravo", "charlie"), strict=True):
        for seed in range(4):
            path = f"=<script>{kind}'{seed}_250k.cf32"
            emitter(kind, seed=seed, duration_s=0.1).tofile(folder / path)
            rows.append({"path": path, "label": name, "session": NAMES[seed % 2]})
    pd.DataFrame(rows).to_csv(folder / "labels.csv", index=False)
    return folder / "labels.csv"


@pytest.mark.parametrize("flags", [("evaluate",), ("audit", "--only", "transfer,probes")])
def test_in_reports_and_on_the_terminal(run, table, tmp_path, flags):
    page = tmp_path / "page.html"
    finished = run(*flags, table, "--model", "psd-lda", "--folds", 2, "--report", page)
    assert finished.status == 0
    assert NAMES[0] in finished.out
    assert "<script>x" not in page.read_text()
    assert "&lt;script&gt;x" in page.read_text()


@pytest.mark.parametrize("to", ["parquet", "sigmf"])
def test_in_converted_files_and_their_paths(table, tmp_path, to):
    out = tmp_path / "a" / "b" / "out"
    rotorwave.convert(table, out, to=to)
    assert all(out in path.parents for path in tmp_path.rglob("*") if path.is_file())
    assert rotorwave.open_dataset(out).classes == dict.fromkeys(NAMES, 4)
