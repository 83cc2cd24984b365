"""The detector's emitters as rows of numbers that do not depend on the channel or the receiver."""

import itertools
import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rotorwave.core.cache import cached_json
from rotorwave.dsp.types import Doubles, Indices, Mask
from rotorwave.features.alterations import Alteration
from rotorwave.features.segments import placed_blocks
from rotorwave.recordings.recording import BLOCK_SAMPLES, Recording
from rotorwave.recordings.sample_format import Values

if TYPE_CHECKING:
    from rotorwave.detection import Emitter

# Part of the cache's key. Raise it when the detector measures differently.
_REVISION = 2
# Model files hold a modulation as its position here, so add new ones at the end.
MODULATIONS = ("fsk", "o-qpsk", "lora", "ofdm", "dsss", "fm-video", "swept-tone")
# A narrower or shorter recording shows no link's width or clock.
MIN_RATE_HZ, _MIN_DURATION_S = 2e6, 0.025


class Status(IntEnum):
    """What the detector took an emitter for."""

    UNKNOWN = 0
    TRAFFIC = 1
    SUSPECT = 2
    DRONE = 3


class Figures(NamedTuple):
    """The columns of an `EmitterTable`. What was not measured is NaN."""

    status: Doubles
    start_s: Doubles
    stop_s: Doubles
    airtime_s: Doubles
    # The share of its packets that were seen.
    fill: Doubles
    continuous: Doubles
    hops: Doubles
    truncated: Doubles
    width_hz: Doubles
    burst_s: Doubles
    other_burst_s: Doubles
    period_s: Doubles
    frame_s: Doubles
    slot_gap_s: Doubles
    channel_spacing_hz: Doubles
    packets_per_hop: Doubles
    modulation: Doubles
    symbol_rate_hz: Doubles
    deviation_hz: Doubles


@dataclass(frozen=True, eq=False)
class EmitterTable:
    """``rows`` has the columns of `Figures`, and ``links`` each emitter's name."""

    rows: Doubles
    links: Sequence[str]

    @classmethod
    def of(cls, emitters: Sequence["Emitter"]) -> "EmitterTable":
        return cls.of_lists([_row(emitter) for emitter in emitters], [e.link for e in emitters])

    @classmethod
    def of_lists(cls, rows: Sequence[Sequence[float | None]], links: list[str]) -> "EmitterTable":
        return cls(np.array(rows, np.float64).reshape(-1, len(Figures._fields)), links)

    @classmethod
    def join(cls, tables: Sequence["EmitterTable"]) -> "EmitterTable":
        links = [link for table in tables for link in table.links]
        return cls(np.concatenate([table.rows for table in tables]), links)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: Indices | Mask) -> "EmitterTable":
        return EmitterTable(
            self.rows[chosen], [self.links[i] for i in np.arange(len(self))[chosen]]
        )

    def describe(self, row: int) -> dict[str, Any]:
        """One emitter's link, and the figures of its make that were measured."""
        figures = dict(zip(Figures._fields, self.rows[row].tolist(), strict=True))
        measured: dict[str, Any] = {name: x for name, x in figures.items() if math.isfinite(x)}
        for name in ("status", "start_s", "stop_s", "airtime_s", "fill"):
            measured.pop(name, None)
        measured |= {name: bool(measured[name]) for name in ("continuous", "hops", "truncated")}
        if "modulation" in measured:
            measured["modulation"] = MODULATIONS[int(measured["modulation"])]
        return {"link": self.links[row], **measured}

    @property
    def figures(self) -> Figures:
        return Figures(*self.rows.T)

    @property
    def timed(self) -> Mask:
        """Those that keep a clock or never stop."""
        return np.isfinite(self.figures.period_s) | (self.figures.continuous > 0)

    @property
    def flying(self) -> Mask:
        """Those that the detector takes for a drone's, or suspects."""
        return self.figures.status >= Status.SUSPECT

    @property
    def traffic(self) -> Mask:
        return np.equal(self.figures.status, Status.TRAFFIC)

    @property
    def established(self) -> Mask:
        """The transmitters, as against stray bursts."""
        return self.timed | (self.figures.status != Status.UNKNOWN)


def _row(emitter: "Emitter") -> list[float | None]:
    measured = emitter.measurements
    modulation, burst_s, period_s = measured.modulation, measured.burst_s, measured.period_s
    status = Status.UNKNOWN if emitter.link == "unknown" else Status.TRAFFIC
    airtime_s = emitter.stop_s - emitter.start_s
    if not measured.continuous:
        airtime_s = emitter.count * (burst_s or emitter.best.stop_s - emitter.best.start_s)
    others_s = (
        x for x in measured.burst_lengths_s if not math.isclose(x, burst_s or 0, rel_tol=0.1)
    )
    slots_s = sorted(measured.slots_s)
    edges_s = [*slots_s, slots_s[0] + measured.frame_s] if measured.frame_s else []
    return [
        Status.DRONE if emitter.drone else Status.SUSPECT if emitter.suspect else status,
        emitter.start_s,
        emitter.stop_s,
        airtime_s,
        period_s and emitter.count * period_s / (emitter.stop_s - emitter.start_s + period_s),
        measured.continuous,
        measured.hops,
        measured.truncated,
        measured.bandwidth_hz,
        burst_s,
        next(others_s, None),
        period_s,
        measured.frame_s,
        min(np.diff(edges_s).tolist(), default=None),
        measured.channel_spacing_hz,
        measured.packets_per_hop,
        MODULATIONS.index(modulation.kind) if modulation else None,
        (modulation.rate_hz or None) if modulation else None,
        modulation.deviation_hz if modulation else None,
    ]


def find_emitters(
    recording: Recording,
    *,
    alteration: Alteration | None = None,
    on_block: Callable[[Values, int, float | None, bool], None] = lambda *_: None,
) -> list["Emitter"]:
    """Run the detector. ``on_block`` gets the blocks too, as `placed_blocks` gives them."""
    from rotorwave.detection import Detector, Sightings

    sightings, ids, stored = Sightings(0), itertools.count(1), recording.sample_format
    spans, missing = {span.start: span for span in recording.spans}, 0
    # For each centre, its detector and the sample, counting gaps, at which that began.
    tuned: dict[float | None, tuple[Detector, int]] = {}

    def flush() -> None:
        while tuned:
            sightings.add(tuned.popitem()[1][0].flush())

    with ExitStack() as running:
        for values, start, center_hz, first in placed_blocks(recording, BLOCK_SAMPLES):
            on_block(values, start, center_hz, first)
            if first:
                if spans[start].gap_samples is None:
                    flush()
                for other, _ in tuned.values():
                    sightings.add(other.pause())
                missing += spans[start].gap_samples or 0
                if center_hz not in tuned:
                    new = Detector(
                        recording.sample_rate_hz,
                        center_hz,
                        sample_format=None if alteration else stored,
                        start_s=(start + missing) / recording.sample_rate_hz,
                        emitter_ids=ids,
                    )
                    tuned[center_hz] = running.enter_context(new), start + missing
                detector, began = tuned[center_hz]
                detector.resume(start + missing - began)
            fed = alteration(stored.decode(values)[None])[0] if alteration else values
            sightings.add(detector.feed(fed, copy=False))
        flush()
    return sightings.emitters


def shows_emitters(recording: Recording) -> bool:
    return recording.sample_rate_hz >= MIN_RATE_HZ and recording.duration_s >= _MIN_DURATION_S


def cached_emitters(recording: Recording, alteration: Alteration | None = None) -> EmitterTable:
    def find() -> tuple[list[list[float | None]], list[str]]:
        table = EmitterTable.of(find_emitters(recording, alteration=alteration))
        return table.rows.tolist(), list(table.links)

    key = recording.fingerprint(), alteration, _REVISION
    return EmitterTable.of_lists(*cached_json("emitters", key, find))
