"""Scores from a confusion matrix, whose rows are true classes and columns predicted ones."""

import numpy as np

from rotorwave.dsp.types import Indices


def confusion_matrix(truth: Indices, predicted: Indices, class_count: int) -> Indices:
    cells = np.bincount(truth * class_count + predicted, minlength=class_count**2)
    return cells.reshape(class_count, class_count)


def accuracy(confusion: Indices) -> float:
    return float(np.trace(confusion) / confusion.sum())


def balanced_accuracy(confusion: Indices) -> float:
    """The mean recall of the classes that occur."""
    support = confusion.sum(axis=1)
    return float(np.mean(np.diag(confusion)[support > 0] / support[support > 0]))
