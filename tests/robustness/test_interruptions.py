"""A command that is killed as it writes, or that shares a cache, corrupts nothing."""

import json
import os
import signal
import subprocess
import sys

import pytest

import rotorwave

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
LDA = ("--model", "psd-lda")
# The worst moment: something is written in full, and has not yet taken its name.
DIE_AT_RENAME = """
import os, signal, sys
from rotorwave.cli.main import main
def die(event, arguments):
    if event == "os.rename" and str(arguments[1]).startswith(sys.argv[1]):
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(die)
main(sys.argv[2:])
"""


def visible(folder):
    files = (x.relative_to(folder) for x in folder.rglob("*") if x.is_file())
    return {x.as_posix() for x in files if not any(part[0] == "." for part in x.parts)}


@pytest.mark.parametrize(
    "line",
    [
        "train {data} --model psd-lda --out {out}/a.rwm",
        "evaluate {data} --model psd-lda --out {out} --report {out}/a.html",
        "summarize {data} --out {out}/a.parquet",
        "convert {data} {out} --to sigmf",
        "simulate scene {out}/a --duration 0.005",
        "simulate dataset {out} --runs 1 --duration 0.002",
        "record sim --label a --out {out} --duration 0.01",
    ],
    ids=lambda line: " ".join(line.split()[:2]),
)
def test_a_killed_command_leaves_nothing_and_a_rerun_finishes(run, dataset, tmp_path, line):
    arguments = [word.format(data=dataset, out=tmp_path) for word in line.split()]
    killed = subprocess.run([sys.executable, "-c", DIE_AT_RENAME, tmp_path, *arguments])
    assert killed.returncode == -signal.SIGKILL
    assert not visible(tmp_path)
    assert run(*arguments).status == 0
    assert visible(tmp_path)


def test_two_runs_share_a_cache_that_a_third_was_killed_in(dataset, tmp_path):
    environment = {**os.environ, "ROTORWAVE_CACHE_DIR": str(tmp_path)}
    arguments = ["evaluate", dataset, *LDA, "--json"]
    dying = [sys.executable, "-c", DIE_AT_RENAME, tmp_path / "features", *arguments]
    assert subprocess.run(dying, env=environment).returncode == -signal.SIGKILL
    command = [sys.executable, "-m", "rotorwave", *arguments]
    both = [subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) for _ in range(2)]
    alone = json.loads(json.dumps(rotorwave.evaluate(dataset, "psd-lda").to_json()))
    assert [json.loads(process.communicate()[0]) for process in both] == [alone, alone]
