"""From a catalog to features, and from features to a model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from rotorwave.core.errors import InputError, warn
from rotorwave.core.units import format_rate
from rotorwave.core.version import __version__
from rotorwave.datasets.catalog import Catalog, Entry
from rotorwave.datasets.mapping import map_catalog
from rotorwave.dsp.types import Indices
from rotorwave.features.band_filling import BandFiller
from rotorwave.features.caching import cached_segments
from rotorwave.features.screening import Screen
from rotorwave.features.segments import Segmenter, Segments
from rotorwave.features.tuning import Tuning
from rotorwave.models.method import Examples, Method
from rotorwave.models.model import Model, Provenance

NOT_DRONE_NAMES = ("background", "noise")
# So few recordings at a lower rate are strays, which must not narrow the band for all.
_STRAY_SHARE = 0.1


@dataclass(frozen=True)
class RecordingFeatures:
    segments: Segments
    saturated_count: int
    content: str


@dataclass(frozen=True)
class CatalogFeatures:
    """The usable recordings of a catalog, and each one's segments."""

    catalog: Catalog
    tuning: Tuning
    recordings: Sequence[RecordingFeatures]

    @cached_property
    def classes(self) -> tuple[str, ...]:
        return tuple(self.catalog.classes)

    @cached_property
    def targets(self) -> Indices:
        """Each recording's class, as a position in `classes`."""
        return np.array([self.classes.index(entry.label) for entry in self.catalog])

    @cached_property
    def segment_counts(self) -> Indices:
        return np.array([len(recording.segments) for recording in self.recordings])

    @property
    def saturated_count(self) -> int:
        return sum(recording.saturated_count for recording in self.recordings)

    def examples(self, rows: Indices) -> Examples:
        """The segments of the recordings at these positions."""
        return Examples(
            np.concatenate([self.recordings[row].segments.features for row in rows]),
            np.repeat(self.targets[rows], self.segment_counts[rows]),
            len(self.classes),
        )


def extract_features(catalog: Catalog, method: Method) -> CatalogFeatures:
    _require_classes(catalog)
    tuning = _choose_tuning(catalog, method.sample_rate_hz)
    segmenter = Segmenter(tuning, method.segment_ms, method.extractor)
    usable, recordings = map_catalog(
        partial(_recording_features, segmenter, method.max_clip_ratio),
        catalog,
        description="Computing features",
    )
    _require_classes(usable)
    if short := sum(entry.recording.duration_s < 0.99e-3 * method.segment_ms for entry in usable):
        warn(
            f"{catalog.name}: {short} of {len(usable)} recordings are shorter than a "
            f"{method.segment_ms:g} ms segment, and give one short segment each. "
            "A shorter --segment-ms gives more to learn from."
        )
    return CatalogFeatures(usable, tuning, recordings)


def train_model(
    catalog: Catalog, method: Method, *, seed: int, not_drones: Iterable[str] = ()
) -> Model:
    harmless = _not_drone_classes(catalog, not_drones)
    data = extract_features(catalog, method)
    examples = data.examples(np.arange(len(data.catalog)))
    provenance = Provenance(
        # The name alone: a model file gets passed around, and a full path is private.
        dataset=Path(catalog.name).absolute().name,
        origin=data.catalog.origin,
        recordings=data.catalog.classes,
        segments=len(examples.targets),
        clipped_segments=data.saturated_count,
        center_frequencies_hz=data.catalog.center_frequencies_hz,
        seed=seed,
        rotorwave_version=__version__,
    )
    return Model(
        method,
        data.classes,
        tuple(name for name in data.classes if name.casefold() in harmless),
        data.tuning,
        provenance,
        method.fit(examples, seed=seed),
        BandFiller.fit(examples.features),
    )


def _recording_features(
    segmenter: Segmenter, max_clip_ratio: float, entry: Entry
) -> RecordingFeatures:
    screen = Screen(entry.recording.name, max_clip_ratio)
    segments = screen.keep(cached_segments(entry.recording, segmenter))
    screen.conclude()
    return RecordingFeatures(segments, screen.saturated, entry.recording.store.fingerprint())


def _require_classes(catalog: Catalog) -> None:
    if len(catalog.classes) < 2:
        raise InputError(
            f"{catalog.name}: has only one class, {next(iter(catalog.classes))}, and a model needs "
            "at least two. Put each class's recordings in a subfolder of its own (background "
            "makes a good second class), or give a CSV table with the columns path and label."
        )


def _not_drone_classes(catalog: Catalog, names: Iterable[str]) -> set[str]:
    known = {name.casefold() for name in catalog.classes}
    for name in (names := list(names)):
        if name.casefold() not in known:
            raise InputError(
                f"--not-drone {name}: {catalog.name} has no such class. "
                f"Choose from: {', '.join(catalog.classes)}."
            )
    return {name.casefold() for name in (*NOT_DRONE_NAMES, *names)}


def _choose_tuning(catalog: Catalog, rate_hz: float | None) -> Tuning:
    """The band that the recordings share, and their centre if they have only one."""
    centers_hz = catalog.center_frequencies_hz
    rates_hz = sorted(entry.recording.sample_rate_hz for entry in catalog)
    if rate_hz is None:
        highest_hz = dict.fromkeys(catalog.classes, 0.0)
        for entry in catalog:
            highest_hz[entry.label] = max(highest_hz[entry.label], entry.recording.sample_rate_hz)
        rate_hz = min(rates_hz[int(_STRAY_SHARE * len(rates_hz))], *highest_hz.values())
        if rates_hz[0] != rates_hz[-1]:
            warn(
                f"{catalog.name}: mixes rates from {format_rate(rates_hz[0])} to "
                f"{format_rate(rates_hz[-1])}. Resampling to {format_rate(rate_hz)}; "
                "--set sample_rate_hz=RATE picks another."
            )
    return Tuning(rate_hz, centers_hz[0] if len(centers_hz) == 1 else None)
