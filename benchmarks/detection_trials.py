"""What the detection benchmarks share: the real captures and the tests' independent generator."""

import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import airwaves
import household
from airwaves import detect

__all__ = ["airwaves", "detect", "household", "real_data"]


def real_data() -> Path:
    folder = os.environ.get("ROTORWAVE_TEST_DATA")
    if not folder:
        sys.exit("This benchmark needs real recordings: set ROTORWAVE_TEST_DATA.")
    return Path(folder)
