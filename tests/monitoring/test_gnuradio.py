"""Real GNU Radio flowgraphs. `make test-gnuradio` runs these."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import rotorwave
from testbed.sensors import BRISK, CENTER_HZ, LINK, RATE_HZ, air, free_port, until, watching

PYTHON = os.environ.get("GNURADIO_PYTHON")
pytestmark = pytest.mark.skipif(not PYTHON, reason="needs GNU Radio: run make test-gnuradio")


def samples():
    return (air(1, drone=True).astype(np.float32) / 128).view(np.complex64).ravel()


@contextmanager
def flowgraph(folder, address, *arguments):
    samples().tofile(path := folder / "air.cf32")
    words = [PYTHON, "-E", Path(__file__).with_name("flowgraph.py"), path, address, *arguments]
    with subprocess.Popen(words, env=os.environ | {"HOME": str(folder)}) as process:
        try:
            yield
        finally:
            process.kill()


@pytest.mark.filterwarnings("ignore:.*overflow")
@pytest.mark.parametrize("arguments", [("plain", "1"), ("tags", "1"), ("tags", "1000")])
def test_every_sample_of_a_push_sink_arrives(tmp_path, arguments):
    address = f"tcp://127.0.0.1:{free_port()}"
    options = {"rate": RATE_HZ, "format": "cf32", "duration": 1.2}
    with flowgraph(tmp_path, address, "push", *arguments):
        captured = rotorwave.record(address, label="drone", out=tmp_path, **options)
    recording = rotorwave.open(captured.file)
    np.testing.assert_array_equal(recording[:], np.tile(samples(), 2)[: len(recording)])
    assert len(recording) > RATE_HZ
    # The tags come again with the loop, as UHD's do after an overflow.
    assert captured.breaks == ("tags" in arguments)
    assert recording.center_frequency_hz == (CENTER_HZ if "tags" in arguments else None)


def test_a_pub_sink_is_heard_before_and_after_a_restart(tmp_path):
    address = f"tcp://127.0.0.1:{free_port()}"
    with watching(address, rate=RATE_HZ, freq=CENTER_HZ, format="cf32", **BRISK) as events:
        with flowgraph(tmp_path, address, "pub", "tags", "1"):
            until(lambda: events.changes)
        until(lambda: "disconnected" in events.problems.get("no-samples", ""))
        before = events.status["samples"]
        with flowgraph(tmp_path, address, "pub", "plain", "1"):
            until(lambda: events.status["samples"] > before + RATE_HZ)
            assert [heard["link"] for heard in events.status["emitters"]][:1] == [LINK]
    assert events.changes[0] == ("alert", LINK)
