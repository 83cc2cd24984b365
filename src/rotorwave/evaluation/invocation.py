"""What a reader needs to know of how a score was asked for, in order to get it again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any


@dataclass(frozen=True)
class Invocation:
    """``settings`` are the model's that differ from its defaults. The rest are as their flags."""

    seed: int = 0
    settings: Mapping[str, Any] = field(default_factory=dict)
    where: Sequence[str] = ()
    label: str | None = None
    group: str | None = None
    warnings: Sequence[str] = ()

    def with_choices(self, options: Mapping[str, Any], warnings: Sequence[str]) -> "Invocation":
        """With the options that chose the data, and the warnings of the run."""
        where = options.get("where") or []
        return replace(
            self,
            where=[where] if isinstance(where, str) else list(where),
            label=options.get("label"),
            group=options.get("group"),
            warnings=list(dict.fromkeys(warnings)),
        )

    @property
    def flags(self) -> list[tuple[str, str]]:
        """Each flag that was given, with its value as it would be typed."""
        columns = {"--label": self.label, "--group": self.group}
        return [
            *(("--where", text) for text in self.where),
            *((flag, column) for flag, column in columns.items() if column),
            *(("--set", f"{name}={_typed(value)}") for name, value in self.settings.items()),
            ("--seed", str(self.seed)),
        ]


def _typed(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return f"{value:.10g}" if isinstance(value, float) else str(value)
