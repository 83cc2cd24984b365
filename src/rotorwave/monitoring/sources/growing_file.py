"""A recording that another program is still writing."""

import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event

from rotorwave.core.errors import hold_warnings, warn
from rotorwave.monitoring.sources.replay import Replay, arrivals_of
from rotorwave.monitoring.sources.source import POLL_S, Arrivals, Gap, Piece
from rotorwave.pipeline.blocks import read_blocks
from rotorwave.recordings.blobs import FileBlob
from rotorwave.recordings.recording import Recording
from rotorwave.recordings.stores import BlobStore

# A file that was written this lately may be about to grow, though it has not yet been seen to.
_FRESH_S = 2.0
# One that has grown is finished when it has not for this long.
_FINISHED_S = 10.0
# A file that is begun again is not opened while it may hold no more than a header.
_LEAST_BYTES = 4096


def file_of(recording: Recording) -> Path | None:
    """That of its samples, unless they are packed and so cannot be followed."""
    store = recording.store
    if isinstance(store, BlobStore) and isinstance(store.blob, FileBlob):
        return store.blob.location
    return None


@dataclass
class FollowedFile(Replay):
    """Played as a radio until it is seen to grow. From then on its writer sets the pace.

    What it holds by then is caught up with at full speed, and nothing is dropped: a file can wait.
    """

    path: Path
    reopen: Callable[[], Recording]

    def __post_init__(self) -> None:
        # The size that `recording` reaches to, or -1 once the file has been begun again.
        self._size_bytes = self._size_now()

    def read(self, block_samples: int, stop: Event) -> Arrivals:
        done, growing = 0, False
        changed_s = time.monotonic() - max(0.0, time.time() - self.path.stat().st_mtime)
        while not stop.is_set():
            with closing(self._rest(done, block_samples)) as arrivals:
                for arrival in arrivals:
                    if stop.is_set():
                        return
                    if not growing and (growing := self._has_changed()):
                        self.live = self.paced = False
                    done += len(arrival.values) if isinstance(arrival, Piece) else 0
                    yield arrival
            while not self._has_changed():
                if time.monotonic() > changed_s + (_FINISHED_S if growing else _FRESH_S):
                    if growing:
                        warn(f"{self.name}: has not grown for {_FINISHED_S:g} s, so it has ended.")
                    return
                if stop.wait(POLL_S):
                    return
                if growing:
                    yield None
            growing, changed_s, self.live, self.paced = True, time.monotonic(), False, False
            done = done if self._take_stock() else 0

    def _size_now(self) -> int:
        try:
            return self.path.stat().st_size
        except FileNotFoundError:
            return 0

    def _has_changed(self) -> bool:
        """A file that has gone or was emptied is waited for, as its writer may be restarting."""
        size_bytes = self._size_now()
        if size_bytes < self._size_bytes:
            self._size_bytes = -1
        return size_bytes != self._size_bytes and size_bytes >= _LEAST_BYTES

    def _take_stock(self) -> bool:
        """Open it anew, and say whether it is the same recording, only longer."""
        same, self._size_bytes = self._size_bytes >= 0, self._size_now()
        # A writer is often in the middle of a sample.
        with hold_warnings():
            # Metadata that is read after the length is sure to cover it.
            duration_s = self.reopen().duration_s
            self.recording = self.reopen().head(duration_s)
        self.centers_hz = Replay.of(self.recording).centers_hz
        return same

    def _rest(self, done: int, block_samples: int) -> Generator[Piece | Gap, None, None]:
        recording = self.recording
        if done >= len(recording):
            return
        starts_span = any(start == done for start, _ in recording.captures)
        first_gap = recording.gaps.get(done) if starts_span else 0
        rest = recording.between(done / recording.sample_rate_hz)
        with closing(read_blocks(rest, block_samples)) as blocks:
            for block in blocks:
                yield from arrivals_of(
                    block if block.start else replace(block, gap_samples=first_gap)
                )
