import json
import pickle
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
import sigmf
from signals import noise

import rotorwave
from rotorwave import InputError, RotorwaveWarning
from rotorwave.recordings.conversion import convert_recording
from rotorwave.recordings.metadata import Annotation, Span
from rotorwave.recordings.sample_format import SampleFormat
from rotorwave.recordings.sigmf_annotations import write_annotations
from rotorwave.recordings.sigmf_writer import write_sigmf

SAMPLES = noise(1000) / 8
START = datetime(2026, 3, 1, 12, 0, 0, 250_000, UTC)
SPANS = [
    Span(0, 200, 1e9, 0),
    Span(200, 400, 1e9, 5000),
    Span(400, 600, 2e9, 0),
    Span(600, 800, 2e9, None),
    Span(800, 1000, 2e9, 30),
]
BOXES = (
    Annotation(10, 20, 0.9999e9, 1e9, "wifi", "by eye", {"core:generator": "Inspectrum"}),
    Annotation(250, 100, None, None, "frsky"),
    Annotation(900, 50, 2e9, 2.0001e9, ""),
)


@pytest.fixture
def meta(tmp_path):
    cf32 = SampleFormat.parse("cf32")
    facts = {"spans": SPANS, "annotations": BOXES, "start_time": START}
    return write_sigmf(
        tmp_path / "a", [cf32.encode(SAMPLES)], sample_format=cf32, sample_rate_hz=1e6, **facts
    )


def edit(meta, **parts):
    meta.write_text(json.dumps(json.loads(meta.read_text()) | parts))
    return rotorwave.open(meta)


@pytest.mark.parametrize("suffix", [".parquet", ".sigmf-meta"])
def test_a_copy_keeps_gaps_annotations_and_time(meta, suffix):
    sigmf.fromfile(meta).validate()
    convert_recording(rotorwave.open(meta), target := meta.with_name(f"copy{suffix}"))
    copy = pickle.loads(pickle.dumps(rotorwave.open(target)))
    assert (copy.spans, copy.annotations, copy.start_time) == (SPANS, BOXES, START)
    with pytest.warns(RotorwaveWarning, match="other annotations"):
        assert not convert_recording(edit(meta, annotations=[]), target).written


@pytest.mark.parametrize(
    ("first", "second", "gaps"),
    [
        ("00:00:00.000Z", "00:00:00.0105Z", [0, 10_000]),
        ("00:00:00.000Z", "00:00:00.0105", [0, 10_000]),
        ("00:00:00.000Z", "00:00:00.0009Z", [0]),
        ("00:00:00Z", "00:00:02Z", [0, None]),
        ("00:00:05.000Z", "00:00:02.000Z", [0, None]),
    ],
)
def test_gaps_from_the_times_of_captures(meta, first, second, gaps):
    captures = [
        {"core:sample_start": start, "core:datetime": f"2026-01-01T{time}"}
        for start, time in ((0, first), (500, second))
    ]
    assert [span.gap_samples for span in edit(meta, captures=captures).spans] == gaps


def test_annotations_of_other_writers(meta):
    listed = [
        {"core:sample_start": 250, "core:label": "to the capture's end"},
        {"core:sample_start": 5, "core:sample_count": 1, "rotorwave:channel": 1},
        {"core:sample_count": 3},
    ]
    recording = edit(meta, annotations=listed)
    with pytest.warns(RotorwaveWarning, match="left out 1 annotation"):
        assert recording.annotations == (Annotation(250, 150, None, None, "to the capture's end"),)


def test_a_slice_by_time_is_a_recording(meta):
    part = rotorwave.open(meta).between(300e-6, 700e-6)
    np.testing.assert_array_equal(part, SAMPLES[300:700])
    assert (part.sample_rate_hz, part.center_frequency_hz) == (1e6, 1e9)
    assert part.spans == [Span(0, 100, 1e9, 0), Span(100, 300, 2e9, 0), Span(300, 400, 2e9, None)]
    assert part.annotations == (replace(BOXES[1], start_sample=0, sample_count=50),)
    assert part.start_time == START + timedelta(microseconds=5300)
    inner = part.between(350e-6)
    np.testing.assert_array_equal(inner, SAMPLES[650:700])
    assert (inner.center_frequency_hz, inner.start_time) == (2e9, None)


@pytest.mark.parametrize("times", [(2, 3), (-1, 1), (5e-4, 1e-4), (float("nan"), None)])
def test_a_slice_without_samples_is_refused(meta, times):
    with pytest.raises(InputError, match="within its 1 ms"):
        rotorwave.open(meta).between(*times)


FOUND = [Annotation(start, 40, 1e9 + 0.25, 1.0001e9, "wifi") for start in (100, 300, 450)]


def test_a_later_scan_keeps_the_boxes_that_were_corrected(meta):
    write_annotations(edit(meta, annotations=[]), FOUND)
    relabelled, resized, only_saved = json.loads(meta.read_text())["annotations"]
    relabelled["core:label"], resized["core:sample_count"] = "frsky", 50
    only_saved["core:freq_lower_edge"] = 1_000_000_000
    write_annotations(edit(meta, annotations=[relabelled, resized, only_saved]), FOUND[:2])
    assert json.loads(meta.read_text())["annotations"] == [relabelled, resized]
    sigmf.fromfile(meta).validate()


@pytest.mark.filterwarnings("ignore:.*Reading channel 0")
def test_each_channel_keeps_its_own_boxes(meta, tmp_path):
    fields = json.loads(meta.read_text())["global"] | {"core:num_channels": 2}
    edit(meta, annotations=[], captures=[], **{"global": fields})
    for channel, boxes in ((0, FOUND), (1, FOUND[:1]), (0, FOUND[1:])):
        write_annotations(rotorwave.open(meta, channel=channel), boxes)
    files = rotorwave.convert(meta, tmp_path / "out", to="sigmf").files
    for channel, starts in enumerate(([300, 450], [100])):
        for copy in (rotorwave.open(meta, channel=channel), rotorwave.open(files[channel].file)):
            assert [box.start_sample for box in copy.annotations] == starts


def test_a_part_cannot_be_annotated(meta):
    with pytest.raises(InputError, match="whole recording"):
        write_annotations(rotorwave.open(meta).between(1e-4), FOUND)
