"""DroneRF as its authors read it: real values, and both receivers' spectra stitched into one."""

from collections import defaultdict
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

import numpy as np
import scipy.fft

from rotorwave.core.cache import digest
from rotorwave.core.errors import InputError
from rotorwave.datasets.catalog import Catalog, Entry
from rotorwave.dsp.types import Samples
from rotorwave.recordings.recording import Recording
from rotorwave.recordings.sample_format import SampleFormat
from rotorwave.recordings.stores import ArrayStore, ReadValues, Store, interleave

BINS = 2048
# The authors plot the stitched bins as 2400 to 2480 MHz.
_RATE_HZ, _CENTER_HZ = 80e6, 2440e6
WINDOW_MS = 1e3 * BINS / _RATE_HZ
_WINDOWS, _STEP_VALUES = 100, 100_000
_SEAM_BINS = 10


@dataclass(frozen=True)
class StitchedStore(Store):
    """Samples of which each `BINS` have one stitched spectrum as their untapered transform.

    Keeping samples, not spectra, lets masking and added noise work as on any recording.
    """

    low: Store
    high: Store

    @property
    def length(self) -> int:
        return BINS * len(self._starts)

    @property
    def known_length(self) -> None:
        return None

    def fingerprint(self) -> str:
        return digest("stitched", self.low.fingerprint(), self.high.fingerprint())

    def open(self) -> AbstractContextManager[ReadValues]:
        low, high = self._half(self.low), self._half(self.high)
        below, above = abs(low[:, -_SEAM_BINS:]), abs(high[:, :_SEAM_BINS])
        high *= (below.sum(axis=1) / np.maximum(above.sum(axis=1), 1e-20))[:, None]
        samples = scipy.fft.ifft(scipy.fft.ifftshift(np.hstack([low, high]), axes=1)).ravel()
        return ArrayStore(self.sample_format, interleave(samples.real, samples.imag)).open()

    @property
    def _starts(self) -> range:
        """Only the start of each window counts, since the authors' transform truncates."""
        values = min(x.length * x.sample_format.components for x in (self.low, self.high))
        step = int(np.clip(values // _WINDOWS // 2 * 2, BINS, _STEP_VALUES))
        return range(0, values - BINS + 1, step)[:_WINDOWS]

    def _half(self, store: Store) -> Samples:
        stored, starts = store.sample_format, self._starts
        with store.open() as read:
            windows = [
                read(start // stored.components, (start + starts.step) // stored.components).ravel()
                for start in starts
            ]
        values = np.array([(x[:BINS] - x.mean()) / stored.full_scale for x in windows], np.float32)
        return scipy.fft.rfft(values.reshape(-1, BINS))[:, : BINS // 2]


def stitch(catalog: Catalog) -> Catalog:
    """One recording for each pair of L and H files."""
    pairs: dict[str, dict[object, Entry]] = defaultdict(dict)
    for entry in catalog:
        pairs[entry.group][entry.conditions.get("band")] = entry
    entries = [_joined(x["L"], x["H"]) for x in pairs.values() if {"L", "H"} <= x.keys()]
    if not entries:
        raise InputError(
            f"{catalog.name}: has no L file with its H file, and the stitched spectrum needs both. "
            "Give the folder that holds both receivers' files."
        )
    return replace(catalog, entries=entries)


def _joined(low: Entry, high: Entry) -> Entry:
    store = StitchedStore(SampleFormat.parse("cf32"), low.recording.store, high.recording.store)
    name, tags = low.recording.name, low.recording.tags
    recording = Recording(name, store, _RATE_HZ, ((0, _CENTER_HZ),), tags)
    conditions = {name: value for name, value in low.conditions.items() if name != "band"}
    return replace(low, recording=recording, conditions=conditions)
