"""The config file: what it means, and that nothing in it can cause a traceback."""

import json
import re
from contextlib import suppress
from dataclasses import fields
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from rotorwave import InputError
from rotorwave.monitoring.settings import Settings

KEYS = [item.name for item in fields(Settings)]
CONFIG = """source = "soapy:driver=hackrf"
rate = "20M"
freq = ["2414M", 2.444e9]
gain = "LNA=24,VGA=20"
name = "Dach Süd"
position = [48.137, 11.575]
clips = "clips"
duration = "5min"
token = "from the file"
"""
WORDS = st.text('0123456789.,-=eMGkhms~/ é"\\\t', max_size=8) | st.sampled_from(
    ["sim", "ci8", "auto", "nan", "1e999", "20M", "~nobody-of-this-name/x", "x" * 5000]
)
VALUES = st.recursive(
    WORDS.map(json.dumps)
    | st.integers().map(str)
    | st.floats().map(str)
    | st.sampled_from(["true", "2027-01-01", "07:32:00", "{ a = 1 }"]),
    lambda inner: st.lists(inner, max_size=3).map(lambda items: f"[{', '.join(items)}]"),
    max_leaves=4,
)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("config") / "sensor.toml"

    def read(content, **flags):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return Settings.gather(path, **flags)

    read.folder = path.parent
    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_file_is_read_as_any_editor_saves_it(read, encoding):
    found = read(CONFIG.replace("\n", "\r\n").encode(encoding))
    assert (found.rate, found.freq, found.duration) == (20e6, (2414e6, 2444e6), 300)
    assert (found.gain, found.position) == ((("LNA", 24), ("VGA", 20)), (48.137, 11.575))
    assert (found.name, found.clips) == ("Dach Süd", read.folder / "clips")


def test_flags_overrule_the_environment_and_that_the_file(read, monkeypatch):
    monkeypatch.setenv("ROTORWAVE_TOKEN", "from the environment")
    found = read(CONFIG, rate="10M")
    assert (found.rate, found.token) == (10e6, "from the environment")
    assert "from the" not in repr(found)


def test_the_radio_of_the_file_says_nothing_about_another_source(read):
    found = read(CONFIG, source="capture.sigmf-meta")
    assert (found.rate, found.freq, found.name) == (None, (), "Dach Süd")


def test_no_output_has_a_default_address():
    found = Settings.gather()
    assert (found.mqtt, found.cot, found.log, found.clips, found.serve) == (*[None] * 4, False)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("frequency = 2.44e9", "Did you mean freq"),
        ("rate = 20M", "in straight quotes"),
        ("rate = 20", "no radio runs at"),
        ('freq = "2,44G"', "decimals with a point"),
        ("freq = 2440", "Write it like 2440M"),
        ('freq = "-2440M"', "Write it like 2440M"),
        ('live = "false"', "true or false"),
        ("[mqtt]\nhost = 1", "has a section"),
        ('clips = "C:\\temp"', "single quotes"),
        ("raise_votes = 0.1", "at least clear_votes"),
        ('friendly = [{ from = "9:00" }]', "needs windows like"),
        ('friendly = [{ from = "9am", until = "10:00" }]', "has the time '9am'"),
        ('friendly = [{ from = 09:00:00, until = "2027-01-04 10:00" }]', "two times of day"),
        ("notify = [123456]", "must be text"),
        ("mqtt_password = 123456", "must be text"),
        ("#" * (1 << 20) + "\nlive = true", "too large"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_is_named(read, line, message):
    with pytest.raises(InputError, match=message) as refused:
        read(line)
    assert "123456" not in str(refused.value)


@settings(max_examples=200)
@given(st.sampled_from(KEYS), VALUES)
@example("port", "9" * 5000)
@example("name", "0x" + "f" * 5000)
@example("freq", "[" * 5000 + "]" * 5000)
def test_any_value_is_taken_or_refused(read, key, value):
    with suppress(InputError):
        read(f"{key} = {value}")


@given(st.integers(0, len(CONFIG)), st.binary(max_size=4), st.integers(0, 6))
def test_a_damaged_file_is_taken_or_refused(read, at, inserted, removed):
    with suppress(InputError):
        read(CONFIG.encode()[:at] + inserted + CONFIG.encode()[at + removed :])


def test_the_manual_lists_every_setting_and_its_config_is_sound(read):
    docs = Path(__file__).parents[2] / "docs"
    assert [key for key in KEYS if f"`{key}`" not in (docs / "watch.md").read_text()] == []
    (config,) = re.findall(r"```toml\n(.*?)```", (docs / "sensor.md").read_text(), re.DOTALL)
    assert read(config).band
