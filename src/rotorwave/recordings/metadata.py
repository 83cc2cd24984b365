"""What a recording knows besides its samples."""

from collections.abc import Mapping
from dataclasses import dataclass

# Facts about how a recording was made (run, interference, SNR); a catalog's condition columns.
Tag = str | int | float | bool
Tags = Mapping[str, Tag]


@dataclass(frozen=True)
class Span:
    """Samples ``start:stop``, taken without a break and at one centre frequency."""

    start: int
    stop: int
    center_frequency_hz: float | None


@dataclass(frozen=True)
class Annotation:
    """A labelled box. Its edges are absolute frequencies where the centre is known."""

    start_sample: int
    sample_count: int
    low_hz: float
    high_hz: float
    label: str
    comment: str = ""
