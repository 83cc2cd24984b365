"""Damaged input either works or is refused with a message. FUZZ_CASES runs more than CI does."""

import gzip
import json
import os
import random
import re
import shutil
import tarfile
from contextlib import suppress
from importlib import resources
from pathlib import Path

import miniatures
import numpy as np
import pytest
import safetensors.numpy
import soundfile
from signals import emitter

import rotorwave
from rotorwave import RotorwaveError
from rotorwave.links import load_links
from rotorwave.models.archive import checksum

pytestmark = pytest.mark.filterwarnings("ignore")
STORED = Path(__file__).parents[1] / "stored"
CASES = int(os.environ.get("FUZZ_CASES", 40))
ODD_VALUES = (None, True, -1, 0, 0.5, 1e-300, 1e300, 10**30, "", "x", [], [[]], [1, "a"], {})
SAMPLES = emitter("alpha", seed=0, duration_s=0.002)


def damage(content, rng):
    """Headers and footers hold the structure, so most changes land there."""
    changed = bytearray(content)
    for _ in range(rng.randint(1, 3)):
        reach = rng.randrange(min(len(changed), rng.choice([64, 400, len(changed)])))
        at = rng.choice([reach, len(changed) - 1 - reach])
        changed[at : at + rng.choice([1, 1, 1, 4, 0])] = rng.choice(
            [rng.randbytes(1), rng.randbytes(1), b"\xff" * 4, bytes(4), b"9"]
        )
    return bytes(changed[: rng.randrange(len(changed))] if rng.random() < 0.1 else changed)


def with_odd_value(document, rng):
    document = parent = json.loads(json.dumps(document))
    while True:
        key = rng.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        if not (parent[key] and isinstance(parent[key], dict | list) and rng.random() < 0.85):
            parent[key] = rng.choice(ODD_VALUES)
            return document
        parent = parent[key]


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    raw = miniatures.write(folder / "set" / "a" / "a_250k.cf32", SAMPLES.tobytes())
    miniatures.write(folder / "a_250k.cf32.gz", gzip.compress(raw.read_bytes(), mtime=0))
    miniatures.write(folder / "a.rar", miniatures.rar_bytes({f"a/{raw.name}": raw.read_bytes()}))
    miniatures.zip_folder(folder / "set", folder / "a.zip")
    with tarfile.open(folder / "a.tar", "w") as archive:
        archive.add(raw, f"a/{raw.name}")
    np.save(folder / "a_250k.npy", SAMPLES)
    for name, kind in (("a.wav", "WAV"), ("a.rf64", "RF64")):
        soundfile.write(folder / name, SAMPLES.view(np.float32).reshape(-1, 2), 8000, format=kind)
    for kind in ("parquet", "sigmf"):
        rotorwave.convert(folder / "set", folder / kind, to=kind)
    (folder / "t.csv").write_text(f"path,label,rate,snr_db\n{raw},a,250k,3\n{raw},b,250k,4.5\n")
    miniatures.dronerfa_file(folder / "T0001_S0001.mat", length=64)
    miniatures.noisy_drone_rf(folder, version=1, count=2, length=64)
    return folder


@pytest.mark.parametrize(
    "pattern",
    [
        *("*.gz", "*.rar", "*.zip", "*.tar", "*.npy", "*.wav", "*.rf64", "*.parquet"),
        *("*.sigmf-meta", "t.csv", "*.mat", "*.pt"),
    ],
)
def test_damaged_recordings(originals, tmp_path, pattern):
    folder = shutil.copytree(originals, tmp_path / "copy")
    (path,), rng = folder.rglob(pattern), random.Random(pattern)
    content = path.read_bytes()
    rotorwave.info(path)
    for case in range(CASES):
        as_json = path.suffix == ".sigmf-meta" and case % 2
        odd = as_json and json.dumps(with_odd_value(json.loads(content), rng)).encode()
        path.write_bytes(odd or damage(content, rng))
        with suppress(RotorwaveError):
            json.dumps(rotorwave.info(path).to_json(), allow_nan=False)


@pytest.mark.parametrize("stored", sorted(STORED.glob("*.rwm")), ids=lambda x: x.stem)
def test_model_files_with_odd_contents_and_a_right_checksum(stored, tmp_path):
    path, rng = tmp_path / "odd.rwm", random.Random(stored.name)
    arrays = safetensors.numpy.load_file(stored)
    with safetensors.safe_open(stored, "numpy") as file:
        description = json.loads(file.metadata()["rotorwave"])
    for _ in range(CASES):
        text = json.dumps(with_odd_value(description, rng))
        metadata = {"rotorwave": text, "checksum": checksum(text, arrays)}
        safetensors.numpy.save_file(arrays, path, metadata)
        with suppress(RotorwaveError):
            rotorwave.load_model(path).classify(rotorwave.open(STORED / "recording-v1.parquet"))


def test_link_tables_with_odd_values(tmp_path):
    text = (resources.files("rotorwave.links") / "data" / "hobby.toml").read_text()
    values = list(re.finditer(r'(?<== )(?:[\d.e-]+|"[^"]*"|\[[^\[\]{}]*\]|true|false)', text))
    odd = ("-1", "0", "0.5", "1e-300", "1e300", "nan", "inf", '""', "[]", "[0]", "[[1]]", "{}")
    path, rng = tmp_path / "links.toml", random.Random(0)
    for _ in range(CASES):
        value = rng.choice(values)
        path.write_text(text[: value.start()] + rng.choice(odd) + text[value.end() :])
        with suppress(RotorwaveError):
            rotorwave.scan(SAMPLES, sample_rate_hz=20e6, links=path)
    path.write_text(text)
    assert "frsky" in load_links(path)
