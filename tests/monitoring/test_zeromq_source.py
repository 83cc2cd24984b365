"""GNU Radio's ZeroMQ streams, sent as its sinks send them. test_gnuradio.py has the real ones."""

import gc
import struct
import threading
import warnings
from contextlib import closing, contextmanager, suppress

import numpy as np
import pytest
import zmq
from hypothesis import example, given, settings
from hypothesis import strategies as st

from rotorwave.core.errors import hold_warnings
from rotorwave.monitoring.settings import Settings
from rotorwave.monitoring.sources import open_source
from rotorwave.monitoring.sources.gnuradio_tags import parse_header
from rotorwave.monitoring.sources.source import Gap, Gatherer, Piece, SourceLostError
from rotorwave.monitoring.sources.zeromq import _Stream
from testbed.sensors import BRISK, LINK, RADIO, RATE_HZ, air, free_port, until, watching


def symbol(text):
    return struct.pack(">BH", 2, len(text.encode())) + text.encode()


def double(value):
    return struct.pack(">Bd", 4, value)


def header(offset, *tags):
    """Each tag is (offset, key, serialised value)."""
    packed = (struct.pack("=Q", at) + symbol(key) + value + b"\x01" for at, key, value in tags)
    return struct.pack("=HBQQ", 0x5FF0, 1, offset, len(tags)) + b"".join(packed)


def sequences(members):
    def pack(kind, items):
        return struct.pack(">BI", kind, len(items)) + b"".join(items)

    pairs = st.tuples(st.sampled_from([b"\x07", b"\x09"]), members, members).map(b"".join)
    return pairs | st.builds(pack, st.sampled_from([8, 12]), st.lists(members, max_size=3))


PMTS = st.recursive(
    st.sampled_from([b"\x00", b"\x01", b"\x06", b"\x05" + bytes(16), b"\x03\xff\xff\xff\xff"])
    | st.just(struct.pack(">BBIBx", 10, 10, 3, 1) + bytes(24))
    | st.integers(0, 2**64 - 1).map(lambda number: struct.pack(">BQ", 11, number))
    | st.floats().map(double)
    | st.text("aµ\0", max_size=5).map(symbol),
    sequences,
    max_leaves=5,
)
OFFSETS = st.integers(0, 200) | st.integers(0, 2**64 - 1)
TAGS = st.lists(st.tuples(OFFSETS, st.sampled_from(["rx_freq", "rx_rate", "x"]), PMTS), max_size=3)


def arrivals(messages, **options):
    source = open_source(Settings.gather(source="ipc://unused", **RADIO | options))
    stream = _Stream(source, Gatherer(64, source.sample_format))
    with hold_warnings():
        taken = [item for message in messages for item in stream.take(memoryview(message))]
    return [*taken, *stream.flush()]


@contextmanager
def sink(kind, port):
    with zmq.Context() as context, context.socket(kind) as sender:
        sender.linger, sender.sndtimeo, sender.rcvtimeo = 5000, 60_000, 60_000
        sender.bind(f"tcp://127.0.0.1:{port}")
        if kind == zmq.XPUB:
            # A PUB socket that also tells when its subscriber has come.
            sender.recv()
        yield sender


def send(sender, values, *, tagged=False, key=(), skip=()):
    for number, start in enumerate(range(0, len(values), 4000)):
        if number not in skip:
            data = values[start : start + 4000].tobytes()
            sender.send_multipart([*key, header(10_000 + start) * tagged + data])


@pytest.mark.parametrize(
    ("kind", "options", "dropped"),
    [
        (zmq.PUSH, {}, 0),
        (zmq.XPUB, {"key": [b"iq"], "tagged": True, "skip": (7, 8, 100)}, 12_000),
    ],
)
def test_either_sink_is_heard_and_lost_messages_are_counted(kind, options, dropped):
    port = free_port()
    with watching(f"tcp://127.0.0.1:{port}", **RADIO | BRISK) as events, sink(kind, port) as sender:
        send(sender, air(1, drone=True), **options)
        until(lambda: events.status["samples"] == RATE_HZ - dropped)
    assert events.changes == [("alert", LINK), ("clear", LINK)]
    assert events.status["dropped_samples"] == dropped


def test_a_flowgraph_may_stop_and_start_again():
    port = free_port()
    with watching(f"tcp://127.0.0.1:{port}", **RADIO | BRISK) as events:
        with sink(zmq.PUSH, port) as sender:
            send(sender, air(0.5, drone=False), tagged=True)
        until(lambda: "disconnected" in events.problems.get("no-samples", ""))
        with sink(zmq.PUSH, port) as sender:
            send(sender, air(1, drone=True), tagged=True)
            until(lambda: events.changes and events.status["samples"] == 1.5 * RATE_HZ)
            assert (events.status["outages"], events.status["dropped_samples"]) == (1, 0)


def test_a_centre_that_is_never_told_is_a_problem_and_one_that_was_is_kept():
    port, values = free_port(), air(0.5, drone=False)
    with watching(f"tcp://127.0.0.1:{port}", **RADIO | BRISK | {"freq": None}) as events:
        with sink(zmq.PUSH, port) as sender:
            send(sender, values, tagged=True)
            until(lambda: "Give --freq" in events.problems.get("unknown-center", ""))
            end = 10_000 + len(values)
            sender.send(header(end, (end, "rx_freq", double(868e6))) + values.tobytes())
            until(lambda: events.status["samples"] == RATE_HZ)
            assert "unknown-center" not in events.problems
        until(lambda: "disconnected" in events.problems.get("no-samples", ""))
        with sink(zmq.PUSH, port) as sender:
            send(sender, values, tagged=True)
            until(lambda: "at 868 MHz as before" in events.problems.get("unknown-center", ""))
    assert events.status["center_frequency_hz"] == 868e6
    assert "analog-fpv" in events.status["blind_spots"]


def test_no_socket_is_left_open():
    port = free_port()
    source = open_source(Settings.gather(source=f"tcp://127.0.0.1:{port}", **RADIO))
    gc.collect()
    with warnings.catch_warnings(record=True, action="always") as caught:
        with sink(zmq.PUSH, port) as sender, closing(source.read(64, threading.Event())) as reading:
            next(reading)
            sender.send(bytes(128))
            next(filter(None, reading))
        gc.collect()
    assert [str(warning.message) for warning in caught] == []


def test_the_wrong_format_is_explained():
    port, stop = free_port(), threading.Event()
    source = open_source(Settings.gather(source=f"zmq://127.0.0.1:{port}", rate=2e6, format="cf32"))
    with sink(zmq.PUSH, port) as sender, closing(source.read(64, stop)) as reading:
        next(reading)
        sender.send(bytes(6))
        with pytest.raises(SourceLostError, match="check --format"):
            list(reading)


def test_a_retuning_takes_effect_at_its_sample():
    tags = (0, "rx_freq", double(868e6)), (30, "rx_freq", double(915e6))
    pieces = [a for a in arrivals([header(0, *tags) + bytes(100)], freq=None) if type(a) is Piece]
    assert [(len(piece.values), piece.center_hz) for piece in pieces] == [(30, 868e6), (20, 915e6)]


@pytest.mark.parametrize("samples_per_item", [0.5, 1, 8])
def test_offsets_count_items_of_any_size(samples_per_item):
    messages = [header(int(16 * n / samples_per_item)) + bytes(32) for n in (0, 1, 2, 5)]
    assert [item for item in arrivals(messages) if type(item) is Gap] == [Gap(32)]


@given(OFFSETS, TAGS, st.data())
def test_the_samples_begin_where_the_tags_end(offset, tags, data):
    packed = header(offset, *tags)
    parsed = parse_header(memoryview(packed + b"samples"))
    assert (parsed.offset, parsed.size_bytes) == (offset, len(packed))
    assert [tag[:2] for tag in parsed.tags] == [tag[:2] for tag in tags]
    with pytest.raises(ValueError, match="header"):
        parse_header(memoryview(packed[: data.draw(st.integers(0, len(packed) - 1))]))


@settings(max_examples=150)
@given(TAGS, st.lists(st.tuples(st.integers(3, 80), st.integers(0, 255)), max_size=4))
@example([(0, "x", b"\x07\x06" * 5000 + b"\x06")], [])
@example([(0, "x", b"\x08\xff\xff\xff\xff")], [])
@example([(0, "x", b"\x0a\x0b\xff\xff\xff\xff\x01")], [])
def test_a_damaged_header_is_only_ever_refused(tags, changes):
    message = bytearray(header(0, *tags) + bytes(81))
    for index, value in changes:
        message[index] = value
    with suppress(ValueError):
        assert parse_header(memoryview(message)).size_bytes <= len(message)


@given(st.lists(st.tuples(OFFSETS, TAGS, st.integers(0, 70)), max_size=4))
@example([(0, [(0, "rx_freq", b"\x00"), (1, "rx_freq", double(1e308))], 5)])
def test_no_tag_changes_the_samples_or_gives_an_absurd_centre(plans):
    plans = sorted(plans, key=lambda plan: plan[0])
    parts = [np.arange(2 * count, dtype=np.uint8).tobytes() for *_, count in plans]
    messages = [header(at, *tags) + part for (at, tags, _), part in zip(plans, parts, strict=True)]
    pieces = [item for item in arrivals(messages, freq=None) if type(item) is Piece]
    assert b"".join(piece.values.tobytes() for piece in pieces) == b"".join(parts)
    assert all(piece.center_hz is None or 1 <= piece.center_hz < 1e12 for piece in pieces)
