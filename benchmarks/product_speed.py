"""Every command and Python verb, on a usual input and on ten times as much. All data is simulated.

python benchmarks/product_speed.py [formats] [verbs] [models] [crowds]

It needs 6 GB of temporary space. Every run starts with an empty cache.
"""

import gzip
import itertools
import shutil
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import scipy.signal
import soundfile
import zstandard
from measuring import finish, noise, report, run_command, use_cache

import rotorwave
from rotorwave.models.registry import METHODS
from rotorwave.recordings.sample_format import SampleFormat
from rotorwave.simulation import compose_scene, write_dataset, write_scene

RATE_HZ = 20e6
NAME = "2440M_20Msps"
SCALES = (1, 10)
CLASSES = ["background", "dji-mini-3", "parrot-bebop"]
# Ten times the job may take a little over ten times as long, once it leaves the CPU's caches.
MAX_GROWTH = 13

Job = Callable[[Path, Path], object]


def measure(name: str, inputs: list[Path], line: str, verb: Job, plain: Job | None = None) -> None:
    """``line`` and the jobs get an input, and a new folder for their output."""
    commands = []
    for path in inputs:
        with scratch() as out:
            commands.append(run_command(*(x.format(path, out) for x in line.split())))
    timed(verb, inputs[0])  # Imports belong to the command's time.
    calls_s = [timed(verb, path) for path in inputs]
    ratio = f"{timed(plain, inputs[0]) / calls_s[0]:5.1f}× the plain way" if plain else ""
    sizes = zip(commands, calls_s, strict=True)
    cells = (f"{x.wall_s:6.2f} {call_s:6.2f} {x.peak_mb:5.0f}" for x, call_s in sizes)
    print(f"{name:<28} {'  |'.join(cells)}  {ratio}", flush=True)
    if (growth := commands[1].wall_s / commands[0].wall_s) > MAX_GROWTH:
        report(f"{name}, growth", growth, "×", at_most=MAX_GROWTH)


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as name:
        use_cache(Path(name, ".cache"))
        yield Path(name)


def timed(job: Job, path: Path) -> float:
    with scratch() as out:
        started_s = time.perf_counter()
        job(path, out)
        return time.perf_counter() - started_s


def write_as(folder: Path, kind: str, samples: np.ndarray) -> Path:
    path = folder / f"{len(samples)}_{NAME}.{kind}"
    if kind in ("sigmf", "parquet"):
        source = write_as(folder, "ci16", samples)
        rotorwave.convert(source, path, to=kind)
        source.unlink()
        return path if kind == "parquet" else path.with_suffix(".sigmf-data")
    if kind == "npy":
        np.save(path, samples)
    elif kind == "wav":
        soundfile.write(path, samples.view(np.float32).reshape(-1, 2), int(RATE_HZ))
    else:
        stored, _, packing = kind.partition(".")
        content = SampleFormat.parse(stored).encode(samples).tobytes()
        pack = {"": bytes, "gz": lambda x: gzip.compress(x, 1), "zst": zstandard.compress}[packing]
        path.write_bytes(pack(content))
    return path


def scipy_psds(path: Path, out: Path) -> None:
    segments = rotorwave.open(path)[:].reshape(-1, round(0.05 * RATE_HZ))
    for segment in segments:
        scipy.signal.welch(segment, nperseg=1024, detrend=False, return_onesided=False)


def formats(folder: Path, model: Path) -> None:
    scene = compose_scene(["dji-mini-3"], interference="both", duration_s=0.5, seed=3)
    piece, loaded = np.concatenate(list(scene.blocks())), rotorwave.load_model(model)
    for kind in (
        "cf32",
        "ci16",
        "ci8",
        "cu8",
        "ci8.gz",
        "ci8.zst",
        "wav",
        "npy",
        "sigmf",
        "parquet",
    ):
        inputs = [write_as(folder, kind, np.tile(piece, scale)) for scale in SCALES]
        measure(f"info, {kind}", inputs, "info {0}", lambda x, _: rotorwave.info(x))
        measure(f"scan, {kind}", inputs, "scan {0}", lambda x, _: rotorwave.scan(x))
        classify = lambda x, _: loaded.classify(rotorwave.open(x))  # noqa: E731
        measure(f"psd-lda, {kind}", inputs, f"scan {{0}} --model {model}", classify, scipy_psds)
        for path in inputs:
            path.unlink()


def verbs(folder: Path, model: Path) -> None:
    scenes = [
        write_scene(folder / f"s{x}", duration_s=0.5 * x, interference="both") for x in SCALES
    ]
    faster = [
        write_scene(folder / f"f{x}", duration_s=0.2 * x, sample_rate_hz=25e6) for x in SCALES
    ]
    quiet = [write_scene(folder / f"q{x}", emitters=["wifi"], duration_s=0.5 * x) for x in SCALES]
    rw, sets = rotorwave, datasets(folder)
    jobs: list[tuple[str, list[Path], str, Job]] = [
        ("scan, other rate", faster, f"scan {{0}} --model {model}", lambda x, _: rw.scan(x, model)),
        (
            *("scan --report", scenes, "scan {0} --report {1}/a.html"),
            lambda x, out: rw.scan(x, report=out / "a.html"),
        ),
        ("watch", scenes, "watch {0}", lambda x, _: list(rw.watch(str(x)))),
        (
            *("record", scenes, "record {0} --label a --out {1}"),
            lambda x, out: rw.record(str(x), label="a", out=out),
        ),
        ("calibrate", quiet, "calibrate {0} --out {1}/a.json", lambda x, _: rw.calibrate([x])),
        ("info", sets, "info {0}", lambda x, _: rw.info(x)),
        ("summarize", sets, "summarize {0} --out {1}/a.parquet", lambda x, _: rw.summarize(x)),
        (
            *("convert", sets, "convert {0} {1} --to parquet"),
            lambda x, out: rw.convert(x, out, to="parquet"),
        ),
        ("evaluate", sets, "evaluate {0} --folds 2", lambda x, _: rw.evaluate(x, folds=2)),
        (
            *("audit", sets, "audit {0} --model psd-lda --skip noise"),
            lambda x, _: rw.audit(x, "psd-lda", skip="noise"),
        ),
    ]
    for job in jobs:
        measure(*job)
    measure(
        *("simulate", [Path("0.5"), Path("5")], "simulate scene {1}/a --duration {0}"),
        lambda x, out: write_scene(out / "a", duration_s=float(x.name)),
    )
    measure(
        *("export", [model, model], "export {0} --out {1}/a.onnx"),
        lambda x, out: rw.export(x, out / "a.onnx"),
    )
    with scratch() as out:
        report("demo", run_command("demo", "--out", out).wall_s, "s", at_most=60)


def datasets(folder: Path) -> list[Path]:
    for scale in SCALES:
        write_dataset(folder / f"d{scale}", classes=CLASSES, runs=2 * scale, duration_s=0.05)
    return [folder / f"d{scale}" for scale in SCALES]


def models(folder: Path, model: Path) -> None:
    sets = datasets(folder)
    for name, method in METHODS.items():
        epochs = 1 if "epochs" in method.setting_names() else None
        line = f"train {{0}} --model {name} --out {{1}}/a.rwm" + " --epochs 1" * bool(epochs)
        train = lambda x, _, name=name, n=epochs: rotorwave.train(x, name, epochs=n)  # noqa: E731
        measure(f"train {name}", sets, line, train)


def crowds(folder: Path, model: Path) -> None:
    """Many tiny files, and a label table with a row for each."""
    trees, tables = [], []
    for count in (10_000, 100_000):
        tree, rows = folder / str(count), ["path,label,group"]
        for index, label in zip(range(count), itertools.cycle("ab")):
            path = tree / label / f"{index}_{NAME}.cf32"
            path.parent.mkdir(parents=True, exist_ok=True)
            noise(1024, index).tofile(path)
            rows.append(f"{path},{label},{index % 50}")
        trees.append(tree)
        tables.append(folder / f"{count}.csv")
        tables[-1].write_text("\n".join(rows))
    measure("info, tiny files", trees, "info {0}", lambda x, _: rotorwave.info(x))
    measure("info, label table", tables, "info {0}", lambda x, _: rotorwave.info(x))
    measure(
        *("evaluate, label table", tables, "evaluate {0} --model psd-lda"),
        lambda x, _: rotorwave.evaluate(x, "psd-lda"),
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", rotorwave.RotorwaveWarning)
    print(f"{'':<28} usual: command s, Python s, MB  |  ten times as much")
    with scratch() as home:
        write_dataset(home / "data", classes=CLASSES, runs=1, duration_s=0.05)
        rotorwave.train(home / "data", "psd-lda", out=home / "lda.rwm")
        for section in (formats, verbs, models, crowds):
            if section.__name__ in sys.argv or len(sys.argv) == 1:
                (place := home / section.__name__).mkdir()
                section(place, home / "lda.rwm")
                shutil.rmtree(place)
    finish()
