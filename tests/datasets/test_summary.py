import json

import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from signals import noise, write_dataset

import rotorwave
from rotorwave.dsp.quantiles import Distribution
from rotorwave.simulation import compose_dataset

QUARTILES = [0.25, 0.5, 0.75]


def row_of(samples):
    return rotorwave.summarize({"a": [samples]}, sample_rate_hz=1e6).table.to_pylist()[0]


def test_statistics_match_numpy():
    samples = np.round((0.4 * noise(1_200_001) + 0.1 - 0.02j) * 2048) / 2048
    samples.imag += 0.25 * samples.real
    samples[:100] = 0
    damaged = np.append(samples, [np.nan, np.nan, np.inf]).astype(np.complex64)
    i, q = samples.real.astype(float), samples.imag.astype(float)
    power = i**2 + q**2
    expected = {
        **{"avg_power": power.mean(), "avg_power_db": 10 * np.log10(power.mean())},
        **{"papr": power.max() / power.mean(), "dc_offset_mag": np.hypot(i.mean(), q.mean())},
        **{"iq_correlation": np.corrcoef(i, q)[0, 1], "zero_ratio": np.mean(power == 0)},
        **{"iq_imbalance_db": 20 * np.log10(i.std() / q.std()), "nan_count": 2, "inf_count": 1},
        "clip_ratio": np.mean(np.maximum(abs(i), abs(q)) >= 0.99),
        **{
            "std_Q": q.std(),
            "min_I": i.min(),
            "median_I": np.median(i),
            "p75_Q": np.quantile(q, 0.75),
        },
        **{"iqr_I": np.ptp(np.quantile(i, [0.25, 0.75])), "duration_sec": 1.200004},
    }
    row = row_of(damaged)
    assert {name: row[name] for name in expected} == pytest.approx(expected, rel=1e-4)


def test_the_floor_ignores_bursts_and_dc():
    samples = 0.01 * noise(100_000) + 0.1
    samples[20_000:] *= 10
    assert row_of(samples)["floor_power_db"] == pytest.approx(-40, abs=0.4)


def test_zeros_have_no_level():
    row = row_of(np.zeros(10, np.complex64))
    assert (row["zero_ratio"], row["avg_power_db"], row["papr"]) == (1, None, None)


def streamed_quartiles(blocks):
    distribution = Distribution()
    for block in blocks:
        distribution.merge(Distribution.of(np.array(block, np.float32)))
    return distribution, distribution.quantiles(QUARTILES)


@given(st.lists(st.lists(st.integers(-50, 50), min_size=1), min_size=1))
def test_quantiles_of_few_levels_are_exact(blocks):
    assert streamed_quartiles(blocks)[1] == pytest.approx(
        np.quantile(np.concatenate(blocks), QUARTILES)
    )


def test_quantiles_of_many_levels_are_close_in_bounded_memory():
    values = noise(4_000_000).real * np.linspace(1, 9, 4_000_000, dtype=np.float32)
    distribution, found = streamed_quartiles(np.split(values, 50))
    assert [np.mean(values < level) for level in found] == pytest.approx(QUARTILES, abs=1e-4)
    assert distribution.size < 300_000


def test_the_real_dronedetect_table(real_data):
    summary = rotorwave.summarize(real_data / "tables/dronedetect-summary.parquet")
    found = {finding.kind: finding for finding in summary.findings}
    assert found["gain"].subjects == ["AIR", "DIS", "PHA"]
    assert [path[-19:-8] for path in found["saturated"].subjects[:2]] == [
        "PHA_0100_00",
        "PHA_0000_01",
    ]
    assert len(found["short"].subjects) == 2
    assert found["holes"].subjects == [
        "DIS with flight_mode HO",
        "PHA with interference bluetooth and flight_mode FY",
        "PHA with interference clean and flight_mode FY",
    ]
    assert summary.classes[0]["mean_power_db"] == pytest.approx(-15.25, abs=0.01)
    assert set(summary.statistics) < set(row_of(noise(10)))


@pytest.mark.parametrize("confounds", [[], ["gain"]])
def test_a_gain_confound_is_found_only_where_planted(confounds):
    recordings = {}
    for example in compose_dataset(runs=2, duration_s=0.02, confounds=confounds):
        recordings.setdefault(example.label, []).append(np.concatenate([*example.scene().blocks()]))
    findings = rotorwave.summarize(recordings, sample_rate_hz=20e6).findings
    assert [finding.kind for finding in findings] == confounds


def test_sql_and_the_report_keep_names_as_text(run, tmp_path):
    label = "<b>o'clock$x$"
    data = write_dataset(tmp_path / "data", labels=["alpha", label], recordings=2, duration_s=0.02)
    table, page = tmp_path / "s.parquet", tmp_path / "s.html"
    assert run("summarize", data, "--out", table, "--report", page).status == 0
    assert pq.read_table(table).num_rows == 4
    assert "<b>" not in page.read_text()
    assert page.read_text().count("<img") == 2
    query = "select label, sum(sample_count) n, 'nan'::double x from summary group by 1 order by 1"
    rows = run("summarize", table, "--sql", query, "--json").objects
    assert json.dumps(rows[0]) == json.dumps({"label": label, "n": 10_000.0, "x": None})
    for bad in ("selekt", f"copy summary to '{tmp_path}/x.csv'"):
        done = run("summarize", table, "--sql", bad)
        assert (done.status, "called summary" in done.err) == (2, True)


def test_the_table_never_replaces_a_recording(run, dataset, tmp_path):
    (file,) = rotorwave.convert(next(dataset.rglob("*.cf32")), tmp_path, to="parquet").files
    assert run("summarize", dataset, "--out", file.file).status == 2
    assert len(rotorwave.open(file.file)) == 50_000


@pytest.mark.filterwarnings("ignore::rotorwave.RotorwaveWarning")
def test_dead_recordings_and_a_class_of_one_get_no_clean_bill(run, tmp_path):
    quiet = [noise(2000, seed) / 10 for seed in range(3)]
    data = {"a": [*quiet[:2], 0 * quiet[0], np.nan * quiet[0], 0 * quiet[0] + 0.5], "b": quiet[2:]}
    summary = rotorwave.summarize(data, sample_rate_hz=1e6, out=tmp_path / "a.parquet")
    assert {finding.kind: finding.subjects for finding in summary.findings} == {
        "unusable": ["a[3]"],
        "silent": ["a[2]"],
        "constant": ["a[4]"],
        "small-class": ["b"],
    }
    shown = run("summarize", tmp_path / "a.parquet").out
    assert all(
        x.text in shown and len(x.advice) > 20 and x.advice in shown for x in summary.findings
    )
    assert "every sample is NaN" in shown
    (finding,) = rotorwave.summarize({"a": quiet}, sample_rate_hz=1e6).findings
    assert finding.kind == "one-class"


def test_every_saturated_file_is_named(run, tmp_path):
    clipped = [np.sign(noise(500, seed).view(np.float32)).view(np.complex64) for seed in range(58)]
    data = {"a": clipped[:29], "b": clipped[29:]}
    rotorwave.summarize(data, sample_rate_hz=1e6, out=tmp_path / "a.parquet")
    shown = run("summarize", tmp_path / "a.parquet").out
    assert all(f"{label}[{index}] (100%)" in shown for label in "ab" for index in range(29))
