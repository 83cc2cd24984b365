"""From a catalog to its features, at a rate and segment length that suit its recordings."""

from dataclasses import replace
from functools import partial

import numpy as np

from rotorwave.core.errors import InputError, warn
from rotorwave.core.units import format_rate
from rotorwave.datasets.catalog import Catalog, Entry
from rotorwave.features import activity
from rotorwave.features.feature_cache import CachedSegments, map_segments
from rotorwave.features.segment_filter import SegmentFilter
from rotorwave.features.segments import Extractor, Segmenter
from rotorwave.features.tuning import Tuning
from rotorwave.models.catalog_features import CatalogFeatures, RecordingFeatures
from rotorwave.models.method import DEFAULT_SEGMENT_MS, Method

# So few recordings at a lower rate are strays, which must not narrow the band for all.
_STRAY_SHARE = 0.1


def extract_features(
    catalog: Catalog,
    method: Method,
    *,
    extractor: Extractor | None = None,
    tuning: Tuning | None = None,
    min_classes: int = 2,
) -> CatalogFeatures:
    """Compute each recording's features, or find them in the cache, where they stay.

    ``extractor`` replaces the method's own. ``tuning`` fixes the band, as that of other data.
    """
    _require_classes(catalog, min_classes)
    tuning = tuning or _choose_tuning(catalog, method.sample_rate_hz)
    method = replace(method, sample_rate_hz=tuning.sample_rate_hz)
    if not method.segment_ms:
        method = replace(method, segment_ms=_choose_segment_ms(catalog, method, extractor))
    segmenter = Segmenter(
        tuning, method.segment_ms, extractor or method.extractor, method.measures_activity
    )
    usable, recordings = map_segments(
        partial(_recording_features, segmenter, method.max_clip_ratio),
        catalog,
        segmenter,
        description="Computing features",
    )
    _require_classes(usable, min_classes)
    if short := sum(entry.recording.duration_s < 0.99e-3 * method.segment_ms for entry in usable):
        warn(
            f"{catalog.name}: {short} of {len(usable)} recordings are shorter than a "
            f"{method.segment_ms:g} ms segment, and give one short segment each. "
            "A shorter --segment-ms gives more to learn from."
        )
    return CatalogFeatures(usable, method, segmenter, recordings)


def _recording_features(
    segmenter: Segmenter, max_clip_ratio: float, entry: Entry, cached: CachedSegments
) -> RecordingFeatures:
    usable = SegmentFilter(entry.recording.name, max_clip_ratio)
    kept = usable.passes(cached.readable, cached.clip_ratio)
    usable.conclude()
    return RecordingFeatures(
        cached.features[kept[cached.readable]],
        cached.start_s[kept],
        cached.stop_s[kept],
        activity.transmitting(cached.activity[kept]) if segmenter.measures_activity else None,
        usable.saturated,
        cached.content,
    )


def _choose_segment_ms(catalog: Catalog, method: Method, extractor: Extractor | None) -> float:
    """50 ms, or the length of a typical recording where that is less."""
    usual = replace(method, segment_ms=DEFAULT_SEGMENT_MS)
    least_ms = 1e3 * (extractor or usual.extractor).min_samples / method.sample_rate_hz
    typical_ms = 1e3 * np.quantile([x.recording.duration_s for x in catalog], 0.5, method="lower")
    return float(max(least_ms, min(DEFAULT_SEGMENT_MS, round(typical_ms, 9))))


def _choose_tuning(catalog: Catalog, rate_hz: float) -> Tuning:
    """The band that the recordings share, and their centre if they have only one."""
    centers_hz = catalog.center_frequencies_hz
    rates_hz = sorted(entry.recording.sample_rate_hz for entry in catalog)
    if not rate_hz:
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


def _require_classes(catalog: Catalog, least: int) -> None:
    if len(catalog.classes) < least:
        raise InputError(
            f"{catalog.name}: has only one class, {next(iter(catalog.classes))}, and a model needs "
            "at least two. Put each class's recordings in a subfolder of its own (background "
            "makes a good second class), or give a CSV table with the columns path and label."
        )
