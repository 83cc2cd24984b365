"""What a recording knows besides its samples."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

# Facts about how a recording was made (run, interference, SNR); a catalog's condition columns.
Tag = str | int | float | bool
Tags = Mapping[str, Tag]


@dataclass(frozen=True)
class Span:
    """Samples ``start:stop``, taken without a break and at one centre frequency.

    ``gap_samples`` were lost between the span before and this one; None where that is unknown.
    """

    start: int
    stop: int
    center_frequency_hz: float | None
    gap_samples: int | None = None


@dataclass(frozen=True)
class Annotation:
    """A labelled box. Its edges are absolute frequencies where the centre is known.

    Without edges it marks a stretch of time. ``extra`` holds its other SigMF fields.
    """

    start_sample: int
    sample_count: int
    low_hz: float | None
    high_hz: float | None
    label: str
    comment: str = ""
    extra: Mapping[str, Any] = field(default_factory=dict, hash=False)
