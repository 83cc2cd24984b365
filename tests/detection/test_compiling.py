import numba
import pytest
from numba.core import caching

from rotorwave.core.cache import cache_folder
from rotorwave.core.jit import compiled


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
