import os
import subprocess
import sys
import time

import pytest

from rotorwave import InputError
from rotorwave.core import cache
from rotorwave.core.cache_limit import prune

PRELUDE = "from rotorwave.core.cache import *\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ROTORWAVE_CACHE_DIR", str(tmp_path))
    (tmp_path / "features").mkdir()
    return tmp_path


def old_entry(folder, name, *, days):
    (path := folder / "features" / name).write_bytes(bytes(100_000))
    os.utime(path, (time.time() - 86_400 * days,) * 2)
    return path


def test_a_run_leaves_the_most_recently_used_and_what_is_not_ours(folder, monkeypatch):
    monkeypatch.setenv("ROTORWAVE_CACHE_LIMIT_GB", "0.00025")
    entries = [old_entry(folder, f"{days:032x}", days=days) for days in range(1, 5)]
    foreign = old_entry(folder, "capture.cf32", days=9)
    subprocess.run([sys.executable, "-c", f"{PRELUDE}cached_json('a', 1, list)"], check=True)
    assert [path.exists() for path in entries] == [True, True, False, False]
    assert foreign.exists()
    assert len(list((folder / "a").iterdir())) == 1


def test_what_another_process_uses_stays_until_it_is_dead(folder):
    used = old_entry(folder, cache.digest(cache.__version__, "key"), days=5)
    unused = old_entry(folder, 32 * "0", days=1)
    script = f"{PRELUDE}print(cache_path('features', 'key'), flush=True)\ninput()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], text=True, **pipes) as other:
        assert other.stdout.readline().strip() == str(used)
        prune(folder, 0)
        assert (used.exists(), unused.exists()) == (True, False)
        other.kill()
    prune(folder, 0)
    assert not used.exists()


def test_a_long_run_prunes_as_it_writes(folder, monkeypatch):
    monkeypatch.setenv("ROTORWAVE_CACHE_LIMIT_GB", "0.001")
    old = old_entry(folder, 32 * "0", days=1)
    cache.cached_bytes("a", 1, lambda: bytes(11_000_000))
    assert not old.exists()
    assert cache.cache_path("a", 1).exists()


def test_a_limit_that_is_no_number_is_named(folder, monkeypatch):
    monkeypatch.setenv("ROTORWAVE_CACHE_LIMIT_GB", "lots")
    with pytest.raises(InputError, match="ROTORWAVE_CACHE_LIMIT_GB is 'lots'"):
        cache.cached_json("a", 1, list)
