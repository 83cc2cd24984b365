import os
import subprocess
import sys

import pytest
from signals import noise

from rotorwave.recordings.sample_format import SampleFormat
from rotorwave.recordings.sigmf_writer import write_sigmf

NAME = "a\x1b]0;title\x07\x9b2J\u202e"


@pytest.fixture
def meta(tmp_path):
    cf32 = SampleFormat.parse("cf32")
    values, path = [cf32.encode(noise(1000))], tmp_path / NAME / NAME
    return write_sigmf(path, values, sample_format=cf32, sample_rate_hz=1e6, tags={"note": NAME})


def test_escape_sequences_are_spelled_out(run, meta, tmp_path):
    for arguments in (("info", meta), ("info", tmp_path), ("info", f"{meta}.gone")):
        finished = run(*arguments)
        shown = finished.out + finished.err
        assert r"a\x1b]0;title\x07\x9b2J\u202e" in shown
        assert not set(shown) & set("\x1b\x07\x9b\u202e")
    assert run("info", meta, "--json").objects[0]["tags"] == {"note": NAME}


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("flags", [(), ("--json",)])
def test_a_full_standard_output_is_an_error_message(meta, flags):
    command = [sys.executable, "-c", "from rotorwave.cli.main import main; main()", "info", meta]
    with open("/dev/full", "w") as full:  # noqa: PTH123
        finished = subprocess.run(
            [*command, *flags], stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert finished.returncode == 2
    assert finished.stderr.startswith("Error: Standard output cannot be written (No space")
    assert finished.stderr.count("\n") == 1
