"""What the emitters say about a recording, and what they leave to the whole band."""

from dataclasses import dataclass

import numpy as np

from rotorwave.dsp.types import Doubles, Indices, Mask


@dataclass(frozen=True)
class Group:
    """Rows of an `EmitterTable` that are one aircraft, and each class's probability for it."""

    rows: Indices
    probabilities: Doubles
    strangeness: float

    @property
    def target(self) -> int:
        return int(self.probabilities.argmax())


@dataclass(frozen=True)
class EmitterVerdict:
    """``named`` are the groups of one clear class, the best supported first.

    The whole band may name only the ``open`` classes. If it names another, or none is open, the
    answer is ``probabilities`` and ``strangeness``. Those of a ``tied`` group weigh its vote.
    """

    named: tuple[Group, ...]
    probabilities: Doubles
    strangeness: float
    open: Mask
    tied: bool = False

    @property
    def needs_band(self) -> bool:
        return bool(self.open.any())

    def weigh(self, probabilities: Doubles) -> Doubles:
        """The band's, along the last axis, with what the emitters have ruled out."""
        if not self.tied:
            return probabilities
        product = (probabilities + 1e-3) * np.where(self.open, self.probabilities, 0)
        return product / product.sum(axis=-1, keepdims=True)

    def overrules(self, shares: Doubles) -> bool:
        """Whether the band's vote counts for nothing."""
        return not self.open[self.weigh(shares).argmax()]
