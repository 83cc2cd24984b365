"""convert, summarize and DroneRF's CSV beside the plain ways, on simulated 12-bit float32 data.

python benchmarks/dataset_speed.py
"""

import itertools
import shutil
import tempfile
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import finish, noise, report, run_command, side_by_side, use_cache

import rotorwave
from rotorwave.simulation import compose_scene

RATE_HZ = 60e6


def write_recordings(folder: Path, count: int, duration_s: float) -> list[Path]:
    folder.mkdir()
    paths = [folder / f"{seed}_60Msps.cf32" for seed in range(count)]
    for seed, path in enumerate(paths):
        scene = compose_scene(
            ["dji-mini-3"],
            sample_rate_hz=RATE_HZ,
            duration_s=duration_s,
            interference="both",
            seed=seed,
        )
        with path.open("wb") as stream:
            stream.writelines(block.data for block in scene.blocks())
    return paths


def plain_conversion(paths: list[Path], out: Path) -> None:
    for path in paths:
        values = np.fromfile(path, np.float32)
        i, q = values[0::2], values[1::2]
        frame = pd.DataFrame({"index": np.arange(len(i)), "I": i, "Q": q})
        frame.to_parquet(out, compression="zstd", index=False)
        back = pd.read_parquet(out, columns=["I", "Q"])
        assert np.array_equal(back["I"], i)
        assert np.array_equal(back["Q"], q)


def plain_summary(paths: list[Path]) -> list[dict[str, float]]:
    rows = []
    for path in paths:
        values = np.fromfile(path, np.float32)
        i, q = values[0::2], values[1::2]
        power = i * i + q * q
        row = {"avg_power": power.mean(), "peak_power": power.max()}
        row |= {"iq_correlation": np.corrcoef(i, q)[0, 1], "zero_ratio": np.mean(power == 0)}
        row |= {"clip_ratio": np.mean((abs(i) >= 0.99) | (abs(q) >= 0.99))}
        row |= {"nan_count": np.isnan(values).sum(), "inf_count": np.isinf(values).sum()}
        for name, part in (("I", i), ("Q", q)):
            low, middle, high = np.percentile(part, [25, 50, 75])
            own = {"mean": part.mean(), "std": part.std(), "min": part.min(), "max": part.max()}
            own |= {"p25": low, "median": middle, "p75": high}
            row |= {f"{statistic}_{name}": value for statistic, value in own.items()}
        rows.append(row)
    return rows


def compare_dataset(folder: Path, count: int, duration_s: float) -> None:
    print(f"{count} × {duration_s:g} s at 60 MS/s")
    source, out = folder / f"{count}-files", folder / "converted"
    paths, samples = write_recordings(source, count, duration_s), count * duration_s * RATE_HZ

    def convert() -> None:
        shutil.rmtree(out, ignore_errors=True)
        rotorwave.convert(source, out, to="parquet")

    plain = partial(plain_conversion, paths, folder / "plain.parquet")
    ours_s, plain_s = side_by_side(convert, plain, repeats=3)
    report("  convert --to parquet, verified", samples / ours_s / 1e6, "MS/s")
    report("    against pandas, verified", plain_s / ours_s, "times", at_least=2)
    with zipfile.ZipFile(folder / "raw.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("raw", raw := paths[0].read_bytes()[:40_000_000])
    zip_share = archive.getinfo("raw").compress_size / len(raw)
    share = (out / paths[0].with_suffix(".parquet").name).stat().st_size / paths[0].stat().st_size
    report("    size over the raw size (target: a zip's)", share, "", at_most=round(zip_share, 3))
    shutil.rmtree(out)
    usage = run_command("convert", source, out, "--to", "parquet")
    report("    peak memory", usage.peak_mb, "MB", at_most=500)

    ours = rotorwave.summarize(source).table.to_pylist()[0]
    for name, value in plain_summary(paths[:1])[0].items():
        np.testing.assert_allclose(ours[name], value, rtol=1e-3, atol=1e-7, err_msg=name)
    jobs = partial(rotorwave.summarize, source), partial(plain_summary, paths)
    ours_s, plain_s = side_by_side(*jobs, repeats=3)
    report("  summarize", samples / ours_s / 1e6, "MS/s")
    report("    against whole-array NumPy", plain_s / ours_s, "times", at_least=3)
    report("    peak memory", run_command("summarize", source).peak_mb, "MB", at_most=500)
    shutil.rmtree(source)


def compare_csv(folder: Path) -> None:
    values = np.rint(600 * noise(500_000).view(np.float32))
    path = folder / "00000L_0.csv"
    path.write_text(",".join(10 * [",".join(map("{:f}".format, values))]) + "\n")
    fresh_caches = (folder / f"cache{number}" for number in itertools.count())

    def first_load() -> None:
        use_cache(next(fresh_caches))
        rotorwave.open(path)[:]

    first_s, again_s, plain_s = side_by_side(
        first_load, lambda: rotorwave.open(path)[:], partial(np.loadtxt, path, delimiter=",")
    )
    print("A DroneRF CSV of 10 million values")
    report("  first load", first_s, "s")
    report("    against numpy.loadtxt", plain_s / first_s, "times", at_least=2)
    report("  every later load", again_s, "s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        use_cache(Path(scratch, "cache"))
        compare_dataset(Path(scratch), 1, 0.5)
        compare_dataset(Path(scratch), 10, 0.05)
        compare_csv(Path(scratch))
    finish()
