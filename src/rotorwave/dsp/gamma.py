"""The mean of independent noise powers, which is gamma distributed, far out in its tails.

The saddle-point formula is right to 1% of the chance from four powers on. It spares every scan the
import of `scipy.special`, which takes longer than a small file does.
"""

import math
from statistics import NormalDist

from rotorwave.core.jit import subroutine

_NORMAL = NormalDist()


def log_chance_above(count: float, mean: float) -> float:
    """The log of the chance that ``count`` powers of mean 1 average more than ``mean``."""
    deviate = normal_deviate(count, mean)
    if deviate < 30:
        return math.log(math.erfc(deviate / math.sqrt(2)) / 2)
    return -(deviate**2) / 2 - math.log(deviate * math.sqrt(2 * math.pi))


def mean_quantile(count: float, chance: float) -> float:
    """What the mean of ``count`` powers of mean 1 exceeds with this chance."""
    wanted = -_NORMAL.inv_cdf(chance)
    # Wilson and Hilferty's cube, then Newton's steps.
    mean = max(1 - 1 / (9 * count) + wanted / (3 * math.sqrt(count)), 0.1) ** 3
    for _ in range(3):
        mean *= math.exp(
            (wanted - normal_deviate(count, mean)) / (math.sqrt(count) * mean ** (1 / 3))
        )
    return mean


@subroutine
def normal_deviate(count: float, mean: float) -> float:
    """The normal deviate that has the same tail (Barndorff-Nielsen's r*)."""
    if mean <= 0:
        return -math.inf
    if abs(mean - 1) < 1e-4:
        return (mean - 1 + 1 / (3 * count)) * math.sqrt(count)
    root = math.copysign(math.sqrt(2 * count * (mean - 1 - math.log(mean))), mean - 1)
    return root + math.log((mean - 1) * math.sqrt(count) / root) / root
