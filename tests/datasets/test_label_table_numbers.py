import pytest
from signals import noise

import rotorwave
from rotorwave import RotorwaveWarning


def table(folder, *cells, rate="1M"):
    noise(100).tofile(folder / "a.cf32")
    rows = [f"a.cf32;drone;{rate};{cell}" for cell in cells]
    (path := folder / "labels.csv").write_text("\n".join(["path;label;rate;snr", *rows]), "utf-8")
    return rotorwave.open_dataset(path)


@pytest.mark.parametrize("rate", ["2,500,000", "2.500.000", "2\xa0500\xa0000", "2'500'000", "2,5M"])
def test_a_rate_with_separators(tmp_path, rate):
    assert table(tmp_path, 1, rate=rate).entries[0].recording.sample_rate_hz == 2.5e6


def test_text_among_numbers_is_named(tmp_path):
    with pytest.warns(RotorwaveWarning, match=r"line 4: snr is '\(3\.0\)'"):
        catalog = table(tmp_path, "\uff0d\uff13\uff0e\uff15", "2,5", "(3.0)")
    assert catalog.column("snr") == [-3.5, 2.5, "(3.0)"]
