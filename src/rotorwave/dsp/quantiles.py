"""Quantiles of a stream, in one pass and bounded memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from rotorwave.dsp.types import Doubles, Floats

# Room for every level of a 16-bit converter.
_EXACT_LEVELS = 1 << 16
_THINNED_LEVELS = 1 << 14
_PENDING_LEVELS = 1 << 18


@dataclass
class Distribution:
    """The distinct values and their counts.

    Quantiles are exact up to 65,536 distinct values. Past that, runs of neighbours are replaced
    by their middle one, which moves a quantile by less than 0.01% of the ranks.
    """

    parts: list[tuple[Floats, Doubles]] = field(default_factory=list)
    size: int = 0

    @classmethod
    def of(cls, values: Floats) -> "Distribution":
        """``values`` are finite, and are sorted in place."""
        if not len(values):
            return cls()
        values.sort()
        changes = values[1:] != values[:-1]
        if np.count_nonzero(changes) < _EXACT_LEVELS:
            edges = np.concatenate([[0], np.flatnonzero(changes) + 1, [len(values)]])
        else:
            edges = np.arange(_THINNED_LEVELS + 1) * len(values) // _THINNED_LEVELS
        levels = values[(edges[:-1] + edges[1:]) // 2]
        return cls([(levels, np.diff(edges).astype(np.float64))], len(levels))

    def merge(self, other: "Distribution") -> None:
        self.parts += other.parts
        self.size += other.size
        if self.size > _PENDING_LEVELS:
            levels, counts = self._joined()
            if len(levels) > _EXACT_LEVELS:
                ranks = (np.arange(_EXACT_LEVELS) + 0.5) * (counts.sum() / _EXACT_LEVELS)
                levels = levels[np.cumsum(counts).searchsorted(ranks)]
                counts = np.full(_EXACT_LEVELS, counts.sum() / _EXACT_LEVELS)
            self.parts, self.size = [(levels, counts)], len(levels)

    def quantiles(self, shares: Sequence[float]) -> Doubles:
        """As `numpy.quantile` gives them, interpolating between neighbouring samples."""
        levels, counts = self._joined()
        ends = np.cumsum(counts)
        ranks = np.asarray(shares) * (ends[-1] - 1)
        below, above = (
            levels[ends[:-1].searchsorted(rank, "right")].astype(np.float64)
            for rank in (np.floor(ranks), np.ceil(ranks))
        )
        return below + (above - below) * (ranks % 1)

    def _joined(self) -> tuple[Floats, Doubles]:
        if len(self.parts) == 1:
            return self.parts[0]
        levels, counts = (np.concatenate(column) for column in zip(*self.parts, strict=True))
        distinct, positions = np.unique(levels, return_inverse=True)
        return distinct, np.bincount(positions, counts).astype(np.float64)
