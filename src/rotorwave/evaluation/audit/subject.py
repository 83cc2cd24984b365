"""The model under audit, with the features that its studies share."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from rotorwave.core.errors import InputError
from rotorwave.datasets.catalog import Entry
from rotorwave.datasets.catalog_map import map_catalog
from rotorwave.datasets.findings import Columns, grid_columns
from rotorwave.dsp.types import Floats, Mask
from rotorwave.evaluation.audit.probes import probe, spread_out, trees
from rotorwave.evaluation.cross_validation import Trial
from rotorwave.evaluation.metrics import Scores
from rotorwave.features.alterations import Alteration, Altered, AlteredMany
from rotorwave.features.feature_cache import CachedSegments, cached_segments
from rotorwave.features.forensics import Forensics
from rotorwave.features.rows import Rows
from rotorwave.features.segments import Extractor, Segmenter
from rotorwave.models.catalog_features import CatalogFeatures
from rotorwave.models.method import Method

Variant = tuple[Method, Alteration]


@dataclass(frozen=True, eq=False)
class Subject:
    trial: Trial
    _altered: dict[Variant, list[Rows]] = field(default_factory=dict, repr=False)

    @property
    def data(self) -> CatalogFeatures:
        return self.trial.data

    @property
    def name(self) -> str:
        return self.trial.name

    @cached_property
    def conditions(self) -> Columns:
        """The columns that are crossed with the classes."""
        catalog = self.data.catalog
        columns = {name: catalog.column(name) for name in catalog.condition_names}
        return grid_columns([entry.label for entry in catalog], columns)

    @cached_property
    def forensics(self) -> list[Rows]:
        """Each recording's rows of `Forensics`."""
        return self._pass(Forensics(), "Measuring the receiver")

    def prepare(self, variants: Iterable[Variant]) -> None:
        """Compute those that are new, in one pass for each kind of features."""
        wanted: dict[Extractor, list[Variant]] = defaultdict(list)
        for variant in dict.fromkeys(variants):
            if variant not in self._altered:
                wanted[variant[0].extractor].append(variant)
        for extractor, members in wanted.items():
            stacked = AlteredMany(extractor, tuple(alteration for _, alteration in members))
            recordings = self._pass(stacked, "Altering the samples")
            for index, variant in enumerate(members):
                self._altered[variant] = [rows.layer(index) for rows in recordings]

    def altered(self, variant: Variant) -> CatalogFeatures:
        """The same segments, with that method's features of their altered samples."""
        self.prepare([variant])
        data, (method, alteration) = self.data, variant
        segmenter = replace(data.segmenter, extractor=Altered(method.extractor, alteration))
        changed = with_features(data, self._altered[variant])
        return replace(changed, method=method, segmenter=segmenter)

    def probe_recordings(self, features: Floats, chosen: Mask | bool = True) -> Scores:
        """How well a few numbers for each recording name its class, on the same folds."""
        data = self.data
        rows = np.flatnonzero(np.broadcast_to(chosen, len(features)))
        sides = (
            [spread_out(np.intersect1d(data.segment_recordings[x], rows)) for x in segments]
            for segments in ((fold.train, fold.test) for fold in self.trial.split.folds)
        )
        folds = ((train, features[train], test, features[test]) for train, test in sides)
        return probe(trees, folds, data.targets, data.groups)[1]

    def _pass(self, extractor: Extractor, description: str) -> list[Rows]:
        data = self.data
        segmenter = replace(data.segmenter, extractor=extractor, measures_activity=False)
        usable, results = map_catalog(
            partial(_features_of, segmenter), data.catalog, description=description
        )
        if len(usable) < len(data.catalog):
            raise InputError(f"{usable.skipped[-1]} It could be read earlier in this run.")
        return [
            cached.features[cached.start_s[cached.readable].searchsorted(ours.start_s)]
            for cached, ours in zip(results, data.recordings, strict=True)
        ]


def _features_of(segmenter: Segmenter, entry: Entry) -> CachedSegments:
    if isinstance(extractor := segmenter.extractor, AlteredMany):
        content = entry.recording.store.fingerprint()
        own = tuple(alteration.for_recording(content) for alteration in extractor.alterations)
        segmenter = replace(segmenter, extractor=replace(extractor, alterations=own))
    return cached_segments(entry.recording, segmenter)


def with_features(data: CatalogFeatures, features: Sequence[Rows]) -> CatalogFeatures:
    pairs = zip(data.recordings, features, strict=True)
    return replace(data, recordings=[replace(ours, features=rows) for ours, rows in pairs])


def only_recordings(data: CatalogFeatures, chosen: Sequence[bool]) -> CatalogFeatures:
    rows = np.flatnonzero(chosen).tolist()
    recordings = [data.recordings[row] for row in rows]
    return replace(data, catalog=data.catalog.take(rows), recordings=recordings)
