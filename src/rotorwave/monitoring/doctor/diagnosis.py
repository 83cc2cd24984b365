"""What `doctor` found."""

from dataclasses import asdict, dataclass
from typing import Any

from rotorwave.monitoring.doctor.inventory import Inventory
from rotorwave.monitoring.doctor.trial import Trial
from rotorwave.pipeline.problems import Problem


@dataclass(frozen=True)
class Diagnosis:
    """``trial`` is that of the source. Without one that opens, there is an ``inventory``.

    ``problems`` are those of both, each with what to do about it.
    """

    inventory: Inventory | None
    trial: Trial | None
    problems: tuple[Problem, ...]

    @property
    def ok(self) -> bool:
        return not self.problems

    def to_json(self) -> dict[str, Any]:
        fields: dict[str, Any] = {"ok": self.ok}
        if part := self.trial or self.inventory:
            fields |= asdict(part)
        return fields | {"problems": [problem.to_json() for problem in self.problems]}
