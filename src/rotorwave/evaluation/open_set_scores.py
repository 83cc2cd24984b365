"""How well a model tells the classes that it knows from strangers, by recording."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rotorwave.dsp.types import Doubles, Mask
from rotorwave.evaluation.metrics import Scores
from rotorwave.evaluation.result_tables import ResultTable

# Shares of strangers rejected, at which the share of known recordings named rightly is given.
REJECTIONS = (0.5, 0.75, 0.9, 0.95)

# Whether it is a stranger, whether the likeliest class is its own, how likely, and how strange.
Outcome = tuple[bool, bool, float, float]


@dataclass(frozen=True, eq=False)
class OpenSet:
    """A recording is rejected where its ``strangeness`` is above 1."""

    strangers: tuple[str, ...]
    stranger: Mask
    right: Mask
    confidence: Doubles
    strangeness: Doubles

    @classmethod
    def of(cls, strangers: tuple[str, ...], outcomes: list[Outcome]) -> "OpenSet":
        return cls(strangers, *map(np.array, zip(*outcomes, strict=True)))

    @property
    def strangers_rejected(self) -> float:
        return float(np.mean(self.strangeness[self.stranger] > 1))

    @property
    def known_accepted(self) -> float:
        return float(np.mean(self.strangeness[~self.stranger] <= 1))

    def known_named(self, limit: float = 1.0) -> float:
        """The share of known recordings that are both accepted and named rightly."""
        return float(np.mean((self.right & (self.strangeness <= limit))[~self.stranger]))

    @cached_property
    def auroc(self) -> float:
        from sklearn.metrics import roc_auc_score

        return float(roc_auc_score(self.stranger, np.minimum(self.strangeness, 1e9)))

    @property
    def trade_off(self) -> dict[float, float]:
        """`known_named` at other limits. They are set on these strangers, as no model's can be."""
        limits = np.quantile(
            self.strangeness[self.stranger], 1 - np.array(REJECTIONS), method="lower"
        )
        return {
            share: self.known_named(np.nextafter(limit, 0))
            for share, limit in zip(REJECTIONS, limits, strict=True)
        }

    @property
    def calibration_error(self) -> float:
        """Of the calibrated probability of the likeliest class, on known recordings."""
        confidence, wrong = self.confidence[~self.stranger], 1 - self.right[~self.stranger]
        said = np.column_stack([confidence, 0 * confidence])
        return Scores(wrong, said, 0 * wrong, 0 * wrong).calibration_error

    @property
    def grid(self) -> ResultTable:
        rows = {"The model's own": (self.strangers_rejected, self.known_named())}
        rows |= {f"Set to reject {k:.0%}": (k, v) for k, v in self.trade_off.items()}
        columns = ("strangers_rejected", "known_named_rightly")
        cells = {name: dict(zip(columns, row, strict=True)) for name, row in rows.items()}
        return ResultTable(
            "open_set", f"Known against strangers: AUROC {self.auroc:.3f}", "Limit", cells
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "stranger_classes": self.strangers,
            "known_recordings": int((~self.stranger).sum()),
            "stranger_recordings": int(self.stranger.sum()),
            "known_named": self.known_named(),
            "known_accepted": self.known_accepted,
            "strangers_rejected": self.strangers_rejected,
            "auroc": self.auroc,
            "known_named_by_rejection": {f"{k:g}": v for k, v in self.trade_off.items()},
            "calibration_error": self.calibration_error,
        }
