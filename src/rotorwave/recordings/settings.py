"""What the user says about a recording, and how that ranks against what its file says."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np

from rotorwave.core.errors import InputError, warn
from rotorwave.core.units import format_hz, format_rate, parse_hz, parse_rate_hz
from rotorwave.recordings.metadata import Tags
from rotorwave.recordings.recording import AnnotationReader, Captures, Gaps, Recording
from rotorwave.recordings.sample_format import SampleFormat
from rotorwave.recordings.stores import Store

FIRST_CHANNEL_NOTICE = "Reading channel 0; --channel picks another."


@dataclass(frozen=True)
class ReadSettings:
    """The flags --rate, --freq, --format and --channel. None leaves a value to the file."""

    sample_rate_hz: float | None = None
    center_frequency_hz: float | None = None
    sample_format: SampleFormat | None = None
    channel: int | None = None

    @classmethod
    def parse(
        cls,
        sample_rate_hz: str | float | None = None,
        center_frequency_hz: str | float | None = None,
        sample_format: str | None = None,
        channel: int | None = None,
    ) -> "ReadSettings":
        return cls(
            None if sample_rate_hz is None else parse_rate_hz(sample_rate_hz, name="The rate"),
            None
            if center_frequency_hz is None
            else parse_hz(center_frequency_hz, name="The centre"),
            None if sample_format is None else SampleFormat.parse(sample_format),
            channel,
        )

    def choose_channel(self, name: object, channels: int) -> int:
        if self.channel is None:
            if channels > 1:
                warn(f"{name}: has {channels} channels. {FIRST_CHANNEL_NOTICE}")
            return 0
        if not 0 <= self.channel < channels:
            raise InputError(
                f"{name}: has no channel {self.channel}. Give --channel from 0 to {channels - 1}."
            )
        return self.channel

    def choose_format(self, stated: SampleFormat) -> SampleFormat:
        """A header knows its own number type best, but may not know the scale."""
        if self.sample_format is None:
            return stated
        if self.sample_format.datatype != stated.datatype:
            warn(f"--format is ignored for files whose header says {stated.datatype}.")
            return stated
        return self.sample_format if self.sample_format.has_own_scale else stated

    def format_of_row(self, subject: str, dtype: np.dtype[Any]) -> SampleFormat:
        """One row of real numbers does not say whether they are pairs."""
        if self.sample_format and self.sample_format.dtype == dtype:
            return self.sample_format
        number = SampleFormat.of(dtype).datatype[1:].removesuffix("_le")
        raise InputError(
            f"{subject} is one row of {dtype} numbers. Give --format c{number} if they are "
            f"interleaved I and Q, or --format r{number} if they are real samples."
        )

    def apply(self, name: object, found: "FileContents") -> Recording:
        """Make the recording, with flags over whatever was found."""
        rate_hz, captures = self.sample_rate_hz or found.sample_rate_hz, found.captures
        if rate_hz is None:
            raise InputError(
                f"{name}: the sample rate is in neither its metadata nor its name. "
                "Give it with --rate, such as --rate 20M (in Python, sample_rate_hz=20e6)."
            )
        if found.sample_rate_hz not in (None, rate_hz):
            warn(f"--rate overrides the {format_rate(found.sample_rate_hz)} that a file states.")
        if self.center_frequency_hz is not None:
            for stated_hz in {center_hz for _, center_hz in captures} - {self.center_frequency_hz}:
                if stated_hz is not None:
                    warn(f"--freq overrides the {format_hz(stated_hz)} that a file states.")
            captures = tuple((start, self.center_frequency_hz) for start, _ in captures)
        return Recording(
            str(name),
            found.store,
            rate_hz,
            captures,
            found.tags,
            found.channels,
            found.gaps,
            found.start_time,
            found.read_annotations,
            self.channel or 0,
            bool(found.conversion),
        )


@dataclass(frozen=True)
class FileContents:
    """What a format's reader learned from the file alone."""

    store: Store
    sample_rate_hz: float | None = None
    captures: Captures = ((0, None),)
    tags: Tags = field(default_factory=dict)
    channels: int = 1
    # Of a converted file: the checksum of its samples, and the stamp of their source.
    conversion: Mapping[str, str] = field(default_factory=dict)
    gaps: Gaps = field(default_factory=dict)
    start_time: datetime | None = None
    read_annotations: AnnotationReader = tuple
