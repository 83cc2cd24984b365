"""A dataset cut into equal segments, for training loops of the user's own."""

from typing import Unpack

import numpy as np

from rotorwave.api.inputs import Data, DataOptions, open_dataset
from rotorwave.core.errors import InputError
from rotorwave.dsp.types import Floats


class SegmentDataset:
    """A map-style torch ``Dataset``: each item is float32 (2, samples), I then Q, and its class.

    Samples are as recorded, at each recording's own rate and level. Split by ``groups``, so that
    no recording lies on both sides.
    """

    def __init__(self, data: Data, samples: int = 16_384, **options: Unpack[DataOptions]) -> None:
        self.catalog, self.samples = open_dataset(data, **options), samples
        self.classes = tuple(self.catalog.classes)
        spans = [(row, x) for row, entry in enumerate(self.catalog) for x in entry.recording.spans]
        starts = [np.arange(x.start, x.stop - samples + 1, max(samples, 1)) for _, x in spans]
        self._starts = np.concatenate(starts)
        if samples < 1 or not len(self._starts):
            longest = max(span.stop - span.start for _, span in spans)
            raise InputError(f"samples is {samples:,}. Give a number from 1 to {longest:,}.")
        self._rows = np.repeat([row for row, _ in spans], list(map(len, starts)))
        self.targets = np.array(self.catalog.targets)[self._rows]
        self.groups = np.unique([x.group for x in self.catalog], return_inverse=True)[1][self._rows]

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, index: int) -> tuple[Floats, int]:
        start = int(self._starts[index])
        segment = self.catalog.entries[self._rows[index]].recording[start : start + self.samples]
        return np.stack([segment.real, segment.imag]), int(self.targets[index])
