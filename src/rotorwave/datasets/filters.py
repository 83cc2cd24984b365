"""Row filters as typed after --where: ``snr_db>=0``, ``interference=clean,wifi``."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass

from rotorwave.core.errors import InputError
from rotorwave.recordings.metadata import Tag

_FILTER = re.compile(r"\s*([^=!<>]+?)\s*(<=|>=|!=|==|=|<|>)\s*([^=<>\s].*?)\s*")
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_VALUES_SHOWN = 30


@dataclass(frozen=True)
class Filter:
    column: str
    comparison: str
    operand: str

    def __str__(self) -> str:
        return f"{self.column}{self.comparison}{self.operand}"

    def test(self, values: Sequence[Tag | None]) -> list[bool]:
        """Which values pass. Passing none is an error, as is naming a value that is not there."""
        if self.comparison in _ORDERINGS:
            compare, limit = _ORDERINGS[self.comparison], self._number(self.operand)
            passed = [value is not None and compare(self._number(value), limit) for value in values]
        else:
            present = [_comparable(value) for value in values]
            wanted = {_comparable(part.strip().strip("'\"")) for part in self.operand.split(",")}
            if not wanted <= set(present):
                raise self._no_match("names a value that no recording has", values)
            passed = [(value in wanted) != (self.comparison == "!=") for value in present]
        if not any(passed):
            raise self._no_match("matches no recording", values)
        return passed

    def _number(self, value: Tag) -> float:
        number = _comparable(value)
        if not isinstance(number, float):
            raise InputError(
                f"--where {self}: {value!r} is not a number. Compare text with = or !=."
            )
        return number

    def _no_match(self, problem: str, values: Sequence[Tag | None]) -> InputError:
        known = list(dict.fromkeys(str(value) for value in values if value is not None))
        shown = ", ".join(known[:_VALUES_SHOWN]) + (", …" if len(known) > _VALUES_SHOWN else "")
        return InputError(f"--where {self} {problem}. Choose from: {shown}.")


def parse_filter(text: str) -> Filter:
    match = _FILTER.fullmatch(text)
    if not match:
        raise InputError(
            f"--where {text!r} is not a filter. Write a column, a comparison and a value, such as "
            "'snr_db>=0' or 'interference=clean,wifi'. Repeat --where to combine filters."
        )
    return Filter(*match.groups())


def find_column(table: object, columns: Sequence[str], name: str) -> str:
    for column in columns:
        if column.casefold() == name.strip().casefold():
            return column
    raise InputError(f"{table}: has no column {name!r}. Use one of: {', '.join(columns)}.")


def _comparable(value: Tag | None) -> float | str | None:
    if value is None:
        return None
    try:
        return float(str(value))
    except ValueError:
        return str(value).casefold()
