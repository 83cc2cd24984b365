"""How much of a dataset a run takes, whether that is the published whole, and how long it needs."""

import time
from collections import defaultdict

import numpy as np

from rotorwave.core.cache import cached_json
from rotorwave.datasets.catalog import Catalog
from rotorwave.evaluation.protocols.protocol import PublishedDataset
from rotorwave.models.extraction import extract_features
from rotorwave.models.method import Method, Run

QUICK_FOLDS = 2
_QUICK_SETTINGS = {"epochs": 2, "trees": 20, "min_steps": 2}
_PILOT_SEGMENTS = 128
# Downloads differ a little in their files' lengths.
_LENGTH_TOLERANCE = 0.1


def shortfall(source: PublishedDataset, catalog: Catalog) -> str | None:
    """Why this cannot be the dataset that the paper used, or None if it may be."""
    if catalog.origin != "real":
        return f"the data in {catalog.name} is {catalog.origin}"
    if len(catalog) < source.recordings:
        return (
            f"{catalog.name} holds {len(catalog):,} recordings, and {source.title} has "
            f"{source.recordings:,}"
        )
    values = np.median([len(x.recording) * x.recording.sample_format.components for x in catalog])
    if values < (1 - _LENGTH_TOLERANCE) * source.values_per_recording:
        return f"the recordings in {catalog.name} are shorter than those of {source.title}"
    return None


def few_groups(catalog: Catalog, count: int, columns: tuple[str, ...], seed: int) -> Catalog:
    """That many groups, at random, of each class and each value of the columns."""
    cells: dict[tuple[object, ...], dict[str, None]] = defaultdict(dict)
    for entry in catalog:
        cells[entry.label, *map(entry.conditions.get, columns)][entry.group] = None
    rng = np.random.default_rng(seed)
    chosen = {x for groups in cells.values() for x in rng.permutation(list(groups))[:count]}
    return catalog.take(row for row, entry in enumerate(catalog) if entry.group in chosen)


def quickened(method: Method) -> Method:
    return method.updated({x: y for x, y in _QUICK_SETTINGS.items() if x in method.setting_names()})


def pilot_s(catalog: Catalog, method: Method, run: Run) -> tuple[float, float]:
    """The time that the features and one fit will take, scaled up from a few recordings."""
    epochs = getattr(method, "epochs", 0)
    brief = method.updated({"epochs": 1, "min_steps": 1, "patience": 0}) if epochs else method
    key = (brief, run.device, [entry.recording.store.stamp() for entry in catalog.entries[:3]])
    features_s, fit_s = cached_json("pilots", key, lambda: _per_recording_s(catalog, brief, run))
    return features_s * len(catalog), fit_s * len(catalog) * max(epochs, 1)


def _per_recording_s(catalog: Catalog, method: Method, run: Run) -> list[float]:
    duration_ms = 1e3 * catalog.entries[0].recording.duration_s
    segments = max(1, duration_ms // (method.segment_ms or duration_ms))
    count = max(2, int(_PILOT_SEGMENTS / segments / len(catalog.classes)))
    few = few_groups(catalog, count, (), run.seed)
    started_s = time.perf_counter()
    data = extract_features(few, method)
    extracted_s = time.perf_counter()
    data.fit(np.arange(len(data.features)), run)
    return [x / len(few) for x in (extracted_s - started_s, time.perf_counter() - extracted_s)]
