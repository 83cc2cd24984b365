"""What the detection benchmarks share: the real captures."""

import os
import sys
from pathlib import Path


def real_data() -> Path:
    folder = os.environ.get("ROTORWAVE_TEST_DATA")
    if not folder:
        sys.exit("This benchmark needs real recordings: set ROTORWAVE_TEST_DATA.")
    return Path(folder)
