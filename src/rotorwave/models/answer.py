"""The one rule by which segments' probabilities become a recording's answer."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from rotorwave.dsp.types import Doubles, Floats, Mask
from rotorwave.features.rows import Rows
from rotorwave.models.emitters.verdict import EmitterVerdict
from rotorwave.models.predictors import Predictor
from rotorwave.models.rejector import Exemplars, Rejector, disagreement


def soft_vote(probabilities: Doubles) -> Doubles:
    """Each class's share of the vote of these segments."""
    return probabilities.mean(axis=0)


@dataclass(frozen=True)
class Ballots:
    """Each segment's probabilities and, with exemplars, its distance to each class."""

    probabilities: Doubles
    distances: Doubles

    @classmethod
    def cast(
        cls, predictor: Predictor, exemplars: Exemplars | None, features: Floats | Rows
    ) -> "Ballots":
        parts = []
        for batch in Rows.of(features).batches():
            probabilities, vectors = predictor.assess(batch)
            distances = exemplars.distances(vectors) if exemplars else 0 * probabilities
            parts.append(cls(probabilities, distances))
        return cls.join(parts)

    @classmethod
    def join(cls, parts: Collection["Ballots"]) -> "Ballots":
        return cls(
            np.concatenate([part.probabilities for part in parts]),
            np.concatenate([part.distances for part in parts]),
        )

    def __getitem__(self, rows: Mask) -> "Ballots":
        return Ballots(self.probabilities[rows], self.distances[rows])

    def count(self, exemplars: Exemplars | None) -> "Vote":
        distances = np.quantile(self.distances, exemplars.quantile if exemplars else 0.5, axis=0)
        return Vote(soft_vote(self.probabilities), distances)


@dataclass(frozen=True)
class Vote:
    """A recording's soft vote, and its distance to each class."""

    shares: Doubles
    distances: Doubles

    @property
    def winner(self) -> int:
        return int(self.shares.argmax())

    @property
    def nonconformity(self) -> float:
        """How unlike the winning class the recording is."""
        return float(self.distances[self.winner]) * disagreement(self.shares)


@dataclass(frozen=True)
class Answer:
    """The answer is `unknown` where ``strangeness`` is above 1. Without a signal it is infinite."""

    likeliest: int
    probabilities: Doubles
    strangeness: float
    by_emitters: bool = False


def decide(
    vote: Vote | None,
    rejector: Rejector | None,
    *,
    emitters: EmitterVerdict | None = None,
    has_signal: bool = True,
    harmless: Collection[int] = (),
) -> Answer:
    """``vote`` is the whole band's, which the emitters may weigh, overrule or make needless."""
    if emitters and (not vote or emitters.overrules(vote.shares)):
        shares, strangeness = emitters.probabilities, emitters.strangeness if rejector else 0.0
        return Answer(int(shares.argmax()), shares, strangeness, by_emitters=True)
    assert vote
    if emitters:
        vote = Vote(emitters.weigh(vote.shares), vote.distances)
    if not rejector:
        return Answer(vote.winner, vote.shares, 0.0)
    strangeness = vote.nonconformity / rejector.limit
    if not has_signal and vote.winner not in rejector.blank_classes:
        strangeness = math.inf
    elif not has_signal and vote.winner in harmless:
        # Silence is background, however unlike the background that was recorded.
        strangeness = min(strangeness, 1.0)
    return Answer(vote.winner, rejector.calibrated(vote.shares[None])[0], strangeness)
