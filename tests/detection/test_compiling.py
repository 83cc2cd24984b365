import subprocess
import sys

import numba
import pytest
from numba.core import caching

from rotorwave.core.cache import cache_folder
from rotorwave.core.jit import compiled


def run(script, *arguments):
    return subprocess.check_output([sys.executable, "-c", script, *arguments], text=True).strip()


def double(number):
    return 2 * number


@pytest.mark.parametrize("own_cache_works", [True, False])
def test_a_read_only_install_still_compiles(monkeypatch, own_cache_works):
    """Permissions do not bind root, so the folders are refused where numba probes them."""
    probe = caching._CacheLocator.ensure_cache_path

    def refuse(locator):
        if not (own_cache_works and locator.get_cache_path().startswith(str(cache_folder()))):
            raise PermissionError
        probe(locator)

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)
    usual = numba.config.CACHE_DIR
    function = compiled(double)
    assert function(4) == 8
    assert (function.stats.cache_path or "").startswith(str(cache_folder())) == own_cache_works
    assert usual == numba.config.CACHE_DIR


def test_a_kernel_is_compiled_again_when_a_file_that_it_calls_changes(tmp_path):
    header = "from rotorwave.core.jit import compiled, subroutine\n"
    (tmp_path / "outer.py").write_text(
        f"{header}from inner import value\n@compiled\ndef kernel():\n    return value()\n"
    )
    for value in (1, 22):
        (tmp_path / "inner.py").write_text(
            f"{header}@subroutine\ndef value():\n    return {value}\n"
        )
        script = "import sys; sys.path.insert(0, sys.argv[1]); import outer; print(outer.kernel())"
        assert run(script, tmp_path) == str(value)


def test_a_scan_changes_no_setting_of_the_process():
    script = """
import os, sys, numba, numpy as np
from numba.core import event

def settings():
    config = {k: v for k, v in vars(numba.config).items() if k.isupper()}
    listeners = {k: v[:] for k, v in event._registered.items() if v}
    return config, listeners, dict(os.environ), np.geterr(), sys.getswitchinterval()

before = settings()
import rotorwave
with rotorwave.Detector(20e6) as detector:
    detector.feed(np.random.default_rng(0).standard_normal(400_000, np.float32).view(np.complex64))
    detector.flush()
print(settings() == before)
"""
    assert run(script) == "True"
