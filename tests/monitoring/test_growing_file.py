"""`watch --live` on a file that is still being written."""

import os
import threading
from contextlib import closing
from datetime import UTC, datetime

import numpy as np
import pytest

from rotorwave import RotorwaveWarning
from rotorwave.monitoring.settings import Settings
from rotorwave.monitoring.sources import growing_file, open_source
from rotorwave.monitoring.sources.source import Gap, Piece
from rotorwave.recordings.metadata import Span
from rotorwave.recordings.sample_format import SampleFormat
from rotorwave.recordings.sigmf_writer import GrowingSigmf
from testbed.sensors import BRISK, LINK, RATE_HZ, air, save, until, watched, watching


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


def following(path):
    return closing(
        open_source(Settings.gather(source=path, live=True)).read(5000, threading.Event())
    )


def test_a_drone_that_comes_after_the_first_size_is_heard(tmp_path):
    path, later = save(air(0.5, drone=False), tmp_path), air(1, drone=True).tobytes()
    with watching(path, live=True, **BRISK) as events:
        # The writer stops within a sample.
        append(path, later[:100_001])
        until(lambda: "Check the program that writes" in events.problems.get("no-samples", ""))
        append(path, later[100_001:])
        until(lambda: events.status["samples"] == 1.5 * RATE_HZ)
    assert events.changes == [("alert", LINK), ("clear", LINK)]
    assert events.status["dropped_samples"] == 0


def test_a_finished_file_just_ends(tmp_path):
    os.utime(path := save(air(0.5, drone=False)[:100_000], tmp_path), (0, 0))
    events = watched(path, live=True)
    assert (events.status["samples"], events.status["time_s"]) == (100_000, 0.05)


def test_a_file_that_stops_growing_ends_with_a_warning(tmp_path, monkeypatch):
    monkeypatch.setattr(growing_file, "_FINISHED_S", 0.2)
    values = air(0.5, drone=False)[:20_000]
    with following(path := save(values[:7000], tmp_path)) as reading:
        append(path, values[7000:].data)
        with pytest.warns(RotorwaveWarning, match="has not grown"):
            pieces = list(filter(None, reading))
    np.testing.assert_array_equal(np.concatenate([piece.values for piece in pieces]), values)
    assert [piece.unrelated for piece in pieces] == [True] + [False] * (len(pieces) - 1)


def test_a_file_that_is_begun_again_is_read_from_its_start(tmp_path):
    values = air(0.5, drone=False)
    with following(save(values[:5000], tmp_path)) as reading:
        next(reading)
        save(values[5000:8000], tmp_path)
        piece = next(filter(None, reading))
    assert piece.unrelated
    np.testing.assert_array_equal(piece.values, values[5000:8000])


def test_the_retunings_of_a_growing_recording_are_followed(tmp_path):
    values, spans = air(0.5, drone=False)[:5000], [Span(0, 5000, 868e6), Span(5000, 0, 915e6, 70)]
    facts = {"start_time": datetime.now(UTC), "description": "", "tags": {}}
    ci8, path = SampleFormat.parse("ci8"), tmp_path / "air.sigmf-meta"
    with closing(GrowingSigmf(path, sample_format=ci8, sample_rate_hz=2e6, **facts)) as file:
        file.append(values, spans[:1])
        with following(path) as reading:
            next(reading)
            file.append(values, spans)
            arrivals = filter(None, reading)
            gap, piece = next(arrivals), next(arrivals)
    assert (gap, type(piece), piece.center_hz) == (Gap(70, lost=False), Piece, 915e6)
