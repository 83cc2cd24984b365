"""The thread that reads a source, and the bounded queue between it and the work."""

import math
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from typing import Self

from rotorwave.core.errors import InputError, hold_warnings, warn
from rotorwave.core.units import format_count, format_rate
from rotorwave.detection.bursts.grid import CellGrid
from rotorwave.monitoring.delivery import DeliveryMeter
from rotorwave.monitoring.sources.source import POLL_S, Gap, Piece, Source, SourceLostError
from rotorwave.pipeline.blocks import Block
from rotorwave.pipeline.problems import Problem

# After this long without a sample, a radio's stream is taken to be broken.
SILENCE_S = 1.0
# A longer backlog would only make alerts late. A source that can wait needs little.
_LIVE_BACKLOG_S, _PATIENT_BACKLOG_S = 3.0, 0.25
# Once full, the queue drains to this share before it takes more. What survives an overload is
# then a few long stretches, in which links can still be named, and not every other block.
_RESUME_SHARE = 0.25
_FIRST_RETRY_S, _LONGEST_RETRY_S = 0.25, 5.0
# A longer jump in a source's count is its clock being set, as by GPS, and says nothing of a loss.
_LONGEST_GAP_S = 600.0
# With --duration, a source that sends nothing is waited for at least this long.
_LEAST_PATIENCE_S = 5.0
# A source is not at its stated rate when it is this far from it, and deaf under this share.
_RATE_SLACK, _DEAF_SHARE = 0.05, 0.5
# After each read the thread waits this long for the interpreter. Python's 5 ms outlasts a pipe.
_SWITCH_INTERVAL_S = 3e-4


class Intake:
    """Iterating yields blocks, and None whenever there has been none for a moment.

    A live source is never kept waiting: what does not fit is dropped and counted. Any other waits.
    """

    def __init__(
        self, source: Source, *, buffer_mb: float, duration_s: float | None, stop: threading.Event
    ) -> None:
        self.source = source
        self.dropped_samples = self.overflows = self.outages = 0
        # Those of the dropped samples that only the clock told of.
        self.estimated_samples = 0
        self.silent_s = 0.0
        # Why the source is away, while it is.
        self.trouble: str | None = None
        self._warnings: list[str] = []
        rate_hz = source.sample_rate_hz
        self._block_samples = CellGrid(rate_hz).batch_samples
        self._capacity = min(
            buffer_mb * 1e6 / source.sample_format.sample_bytes,
            (_LIVE_BACKLOG_S if source.live else _PATIENT_BACKLOG_S) * rate_hz,
        )
        self._end = max(1, round(duration_s * rate_hz)) if duration_s else sys.maxsize
        self._patience_s = max(duration_s or math.inf, _LEAST_PATIENCE_S)
        self._asked_to_stop, self._stop = stop, threading.Event()
        self._queue: deque[Block] = deque()
        self._changed = threading.Condition()
        self._position = self._queued_samples = self._kept_samples = 0
        self._shedding = self._finished = False
        # Where the last queued block ended, while the time since then is known exactly.
        self._exact_from: int | None = None
        self._delivery = DeliveryMeter(rate_hz)
        self._error: BaseException | None = None
        self._thread = threading.Thread(target=self._run, name="intake", daemon=True)

    @property
    def backlog_s(self) -> float:
        return self._queued_samples / self.source.sample_rate_hz

    @property
    def counts(self) -> tuple[int, int]:
        """The samples that were queued so far, and those that were dropped."""
        return self._kept_samples, self.dropped_samples

    @property
    def time_s(self) -> float:
        """How far the stream has come. A radio's clock runs on while it is silent."""
        silent_s = self.silent_s if self.source.live and self._position else 0.0
        return self._position / self.source.sample_rate_hz + silent_s

    def describe_losses(self) -> str:
        dropped, overflows = self.dropped_samples, self.overflows
        about = "about " * bool(self.estimated_samples)
        counts = [f"{about}{dropped:,} samples were dropped"] * bool(dropped)
        counts += [f"the radio had {format_count(overflows, 'overflow')}"] * bool(overflows)
        return " and ".join(counts)

    def problems(self) -> Iterator[Problem]:
        """The source's own, and a rate that the clock does not bear out."""
        source, share = self.source, self._delivery.share
        yield from source.problems()
        if share is None or abs(share - 1) < _RATE_SLACK:
            return
        rate_hz, cause = source.sample_rate_hz, "Correct --rate."
        if share < 1 and source.clocked:
            cause = "The rest is lost at unknown places. Lower --rate, or use a faster port."
        elif share < 1:
            cause = "Either --rate is wrong, or samples are lost before they come here."
        yield Problem(
            "rate-mismatch",
            f"{source.name} brings {format_rate(float(f'{share * rate_hz:.2g}'))} by the clock, "
            f"and not {format_rate(rate_hz)}. {cause}",
            deaf=share < _DEAF_SHARE,
        )

    def __enter__(self) -> Self:
        self._usual_interval_s = sys.getswitchinterval()
        sys.setswitchinterval(_SWITCH_INTERVAL_S)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join(2.0)
        sys.setswitchinterval(self._usual_interval_s)

    def __iter__(self) -> Iterator[Block | None]:
        idle_while_stopping_s = 0.0
        # A driver that hangs must not keep the program from ending.
        while idle_while_stopping_s < 3.0:
            if self._asked_to_stop.is_set():
                self._stop.set()
            with self._changed:
                self._changed.wait_for(lambda: self._queue or self._finished, POLL_S)
                if self._finished and not self._queue:
                    return
                if block := self._queue.popleft() if self._queue else None:
                    self._queued_samples -= len(block.values)
                    self._changed.notify_all()
            idle_while_stopping_s += POLL_S * (self._stop.is_set() and not block)
            yield block

    def pass_on_warnings(self) -> None:
        """The source's, which its own thread must not stop to print."""
        while self._warnings:
            warn(self._warnings.pop(0))

    def conclude(self) -> None:
        """Raise what ended the stream, unless that was its end or a request to stop."""
        if self._error:
            raise self._error
        if not (self._position or self._asked_to_stop.is_set()):
            raise InputError(f"{self.source.name}: gave no samples. {self.source.advice}".strip())

    def _run(self) -> None:
        try:
            with closing(self.source), hold_warnings() as self._warnings:
                self._read_with_retries()
        except BaseException as error:
            self._error = error
        with self._changed:
            self._finished = True
            self._changed.notify_all()

    def _read_with_retries(self) -> None:
        self._started_s = self._heard_s = time.monotonic()
        wait_s = _FIRST_RETRY_S
        while not self._stop.is_set():
            position = self._position
            try:
                return self._read()
            except SourceLostError as error:
                self.outages += self.trouble is None
                self.trouble = str(error)
            # Only a connection that lasted shows that the trouble was over.
            if self._position > position + self.source.sample_rate_hz:
                wait_s = _FIRST_RETRY_S
            retry_at_s = time.monotonic() + wait_s
            while time.monotonic() < retry_at_s and not self._stop.wait(POLL_S):
                self._note_silence()
            wait_s = min(2 * wait_s, _LONGEST_RETRY_S)
        return None

    def _read(self) -> None:
        with closing(self.source.read(self._block_samples, self._stop)) as arrivals:
            for arrival in arrivals:
                if arrival is None:
                    self._note_silence()
                elif isinstance(arrival, Gap):
                    self._note_gap(arrival)
                else:
                    self._take(arrival)
                if self._position >= self._end:
                    return

    def _note_silence(self) -> None:
        self.silent_s = time.monotonic() - self._heard_s
        if self.silent_s > self._patience_s or (
            self.silent_s > SILENCE_S and self.time_s * self.source.sample_rate_hz >= self._end
        ):
            self._stop.set()

    def _note_gap(self, gap: Gap) -> None:
        gap_s = gap.samples / self.source.sample_rate_hz
        if gap_s > _LONGEST_GAP_S:
            gap, gap_s = Gap(0), 0.0
        # The wait for these samples must not move the clock a second time.
        self.silent_s = max(0.0, self.silent_s - gap_s)
        self._delivery.skip(gap.samples)
        self._skip(gap)

    def _skip(self, gap: Gap) -> None:
        if self._position:
            samples = min(gap.samples, self._end - self._position)
            self._position += samples
            if not (gap.samples and gap.exact):
                self._exact_from = None
            self.dropped_samples += samples * gap.lost
            self.estimated_samples += samples * (gap.lost and not gap.exact)
            self.overflows += gap.lost and not gap.samples

    def _take(self, piece: Piece) -> None:
        rate_hz = self.source.sample_rate_hz
        if self.source.live and (self.trouble or self.silent_s > SILENCE_S):
            self._skip(Gap(round(self.silent_s * rate_hz), lost=False, exact=False))
            self._delivery = DeliveryMeter(rate_hz)
        if self.source.live and not self.source.paced:
            missing = self._delivery.add(len(piece.values), time.monotonic())
            if missing and self.source.clocked:
                self._skip(Gap(missing, exact=False))
        self.trouble, self.silent_s = None, 0.0
        if not len(values := piece.values[: self._end - self._position]):
            return
        start, self._position = self._position, self._position + len(values)
        if self.source.paced:
            self._stop.wait(self._started_s + self._position / rate_hz - time.monotonic())
        if piece.unrelated:
            self._exact_from = None
        with self._changed:
            if self._has_room():
                gap_samples = None if self._exact_from is None else start - self._exact_from
                self._queue.append(Block(values, start, piece.center_hz, gap_samples))
                self._queued_samples += len(values)
                self._kept_samples += len(values)
                self._exact_from = self._position
                self._changed.notify_all()
            else:
                self.dropped_samples += len(values)
        self._heard_s = time.monotonic()

    def _has_room(self) -> bool:
        if self.source.live:
            limit = self._capacity * (_RESUME_SHARE if self._shedding else 1)
            self._shedding = self._queued_samples >= limit
            return not self._shedding
        while self._queued_samples >= self._capacity and not self._stop.is_set():
            self._changed.wait(POLL_S)
        return True
