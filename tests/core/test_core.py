import sys
import threading

import pytest

from rotorwave import InputError, MissingExtraError, RotorwaveWarning
from rotorwave.core import cache, parallel
from rotorwave.core.errors import import_extra
from rotorwave.core.files import atomic_path
from rotorwave.core.units import parse_hz, parse_rate_hz


@pytest.mark.parametrize(
    ("text", "hertz"),
    [
        ("60M", 60e6),
        ("2.4375GHz", 2.4375e9),
        ("6e7", 6e7),
        ("433.92 MHz", 433_920_000),
        ("250 kS/s", 250e3),
        ("20msps", 20e6),
        ("1_000", 1e3),
        (2e6, 2e6),
    ],
)
def test_frequencies_as_people_type_them(text, hertz):
    assert parse_hz(text, name="x") == hertz


@pytest.mark.parametrize("text", ["", "fast", "2,4G", "nan", "inf", "1e999", "0", "-5M"])
def test_impossible_rates_are_refused(text):
    with pytest.raises(InputError, match="The rate is"):
        parse_rate_hz(text, name="The rate")


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing(tmp_path):
    target = tmp_path / "model.rwm"
    target.write_text("old")

    def fill_the_disk():
        with atomic_path(target) as temporary:
            temporary.write_text("half")
            raise OSError(28, "full")

    with pytest.raises(InputError, match=r"model\.rwm: cannot be written \(No space"):
        fill_the_disk()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_damaged_cache_entry_is_computed_again():
    assert cache.cached_json("test", "key", lambda: 1) == 1
    assert cache.cached_json("test", "key", lambda: 2) == 1
    path = cache.cache_path("test", "key")
    path.write_bytes(path.read_bytes()[:-1] + b"7")
    assert cache.cached_json("test", "key", lambda: 3) == 3


def test_work_goes_on_without_a_cache(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("ROTORWAVE_CACHE_DIR", str(tmp_path / "file"))
    with pytest.warns(RotorwaveWarning, match="ROTORWAVE_CACHE_DIR"):
        assert cache.cached_json("test", "key", lambda: 5) == 5


def test_the_map_keeps_order_and_reads_only_a_little_ahead(monkeypatch):
    monkeypatch.setattr(parallel, "available_workers", lambda: 3)
    drawn = []
    items = (drawn.append(number) or number for number in range(50))
    results = parallel.ordered_map(lambda number: (number, threading.get_ident()), items)
    for position, (number, thread) in enumerate(results):
        assert number == position
        assert len(drawn) <= position + 4
        assert thread != threading.get_ident()
    assert len(drawn) == 50


def test_a_missing_extra_gives_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    with pytest.raises(MissingExtraError, match=r'pip install "\.\[deep\]"'):
        import_extra("xgboost", extra="deep", needed_for="Training")
