"""The learning rate and the end of training, as functions of the epochs so far."""

import math
from collections.abc import Sequence

from rotorwave.models.network_design import NetworkDesign
from rotorwave.models.predictors import Epoch, best_epoch

_FINAL_RATE = 1e-6
_PLATEAU_EPOCHS = 3
_PLATEAU_FACTOR = 0.5


def learning_rate(method: NetworkDesign, history: Sequence[Epoch]) -> float:
    """For the next epoch."""
    first = method.learning_rate
    if not history or method.schedule == "constant":
        return first
    last = min(first, _FINAL_RATE)
    if method.schedule == "cosine":
        return last + (first - last) * (1 + math.cos(math.pi * len(history) / method.epochs)) / 2
    stale = len(history) - best_epoch(history)
    decays = stale > 0 and stale % _PLATEAU_EPOCHS == 0
    return max(last, history[-1]["learning_rate"] * (_PLATEAU_FACTOR if decays else 1))


def finished(method: NetworkDesign, history: Sequence[Epoch]) -> bool:
    if not history:
        return False
    return len(history) >= method.epochs or 0 < method.patience <= len(history) - best_epoch(
        history
    )
