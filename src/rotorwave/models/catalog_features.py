"""A catalog's segments as one table, and fitting any model on any part of it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from rotorwave.core.errors import InputError
from rotorwave.datasets.catalog import Catalog, Entry
from rotorwave.datasets.catalog_map import map_catalog
from rotorwave.datasets.class_names import is_background
from rotorwave.datasets.splits import join_groups
from rotorwave.dsp.types import Doubles, Indices, Mask
from rotorwave.features import activity
from rotorwave.features.alterations import Alteration, Altered, Window
from rotorwave.features.emitters import EmitterTable, cached_emitters, shows_emitters
from rotorwave.features.feature_cache import CachedSegments, map_segments
from rotorwave.features.rows import Rows
from rotorwave.features.segments import Extractor, NoFeatures, Segmenter
from rotorwave.features.tuning import Tuning
from rotorwave.models.answer import soft_vote
from rotorwave.models.emitters.fit import fit_templates
from rotorwave.models.emitters.templates import Templates
from rotorwave.models.examples import Examples
from rotorwave.models.method import Method, Run, has_signal
from rotorwave.models.predictors import Predictor

# Multiples of the mask's frames and bins that `mask_search` tries.
_MASK_SCALES = (0.5, 1, 2, 4)


@dataclass(frozen=True, slots=True)
class RecordingFeatures:
    """``transmitting`` is None unless the model's own labelling needed it."""

    features: Rows
    start_s: Doubles
    stop_s: Doubles
    transmitting: Mask | None
    saturated_count: int
    content: str


@dataclass(frozen=True, eq=False)
class CatalogFeatures:
    """The usable recordings of a catalog and their segments, numbered in the catalog's order.

    ``method`` is the one that was asked for, with its rate and segment length filled in.
    """

    catalog: Catalog
    method: Method
    segmenter: Segmenter
    recordings: Sequence[RecordingFeatures] = field(repr=False)
    _copies: dict[Extractor, tuple[Rows, Indices]] = field(
        default_factory=dict, init=False, repr=False
    )

    @property
    def tuning(self) -> Tuning:
        return self.segmenter.tuning

    @cached_property
    def classes(self) -> tuple[str, ...]:
        return tuple(self.catalog.classes)

    @cached_property
    def targets(self) -> Indices:
        """Each recording's class, as a position in `classes`."""
        return np.array(self.catalog.targets)

    @cached_property
    def groups(self) -> Indices:
        """Each recording's group. Groups that share a copy of a recording count as one."""
        contents = [recording.content for recording in self.recordings]
        return join_groups([entry.group for entry in self.catalog], contents)

    @cached_property
    def segment_counts(self) -> Indices:
        return np.array([len(recording.features) for recording in self.recordings])

    @cached_property
    def segment_recordings(self) -> Indices:
        return np.repeat(np.arange(len(self.recordings)), self.segment_counts)

    @cached_property
    def segment_targets(self) -> Indices:
        return self.targets[self.segment_recordings]

    @cached_property
    def features(self) -> Rows:
        """Every segment's. Index it for a subset; it is read only when used."""
        return Rows.join([recording.features for recording in self.recordings])

    @property
    def saturated_count(self) -> int:
        return sum(recording.saturated_count for recording in self.recordings)

    @cached_property
    def transmitting(self) -> Mask:
        """The segments that show a burst, or a steady signal above the rest of the band."""
        known = [x.transmitting for x in self.recordings if x.transmitting is not None]
        if known:
            return np.concatenate(known)
        segmenter = replace(self.segmenter, extractor=NoFeatures(), measures_activity=True)
        found = np.zeros(len(self.features), bool)
        for cached, rows, segments in self._second_pass(segmenter, "Finding transmissions"):
            if len(rows):
                found[segments] = activity.transmitting(cached.activity[cached.readable][rows])
        return found

    @cached_property
    def silent(self) -> Mask:
        """The pauses between transmissions. A recording that never changes has none."""
        return activity.pauses(self.transmitting, self.segment_recordings)

    @cached_property
    def emitters(self) -> list[EmitterTable] | None:
        """Each recording's, altered as its features are. None if the method is not to read any."""
        extractor = self.segmenter.extractor
        alteration = extractor.alteration if isinstance(extractor, Altered) else None
        if (
            not self.method.reads_emitters
            or isinstance(alteration, Window)
            or 2 * sum(shows_emitters(x.recording) for x in self.catalog) <= len(self.catalog)
        ):
            return None
        usable, tables = map_catalog(
            partial(_emitters_of, alteration), self.catalog, description="Measuring emitters"
        )
        self._check_still_readable(usable)
        return tables

    def fit_templates(self, segments: Indices) -> Templates | None:
        """On the recordings that these segments are from."""
        if not self.emitters:
            return None
        chosen = np.unique(self.segment_recordings[segments])
        return fit_templates([self.emitters[x] for x in chosen], self.targets[chosen], self.classes)

    def with_emitters(
        self, templates: Templates | None, segments: Indices, probabilities: Doubles
    ) -> Doubles:
        """The segments' probabilities, once each recording's emitters have had their say."""
        if not (templates and self.emitters):
            return probabilities
        revised, owners = probabilities.copy(), self.segment_recordings[segments]
        for recording, shares in zip(*self.vote(segments, probabilities), strict=True):
            verdict, rows = templates.assess(self.emitters[recording]), owners == recording
            overruled = verdict.overrules(shares)
            revised[rows] = verdict.probabilities if overruled else verdict.weigh(revised[rows])
        return revised

    def segments_of(self, recordings: Indices | Mask) -> Indices:
        chosen = np.zeros(len(self.recordings), bool)
        chosen[recordings] = True
        return np.flatnonzero(chosen[self.segment_recordings])

    def fit(
        self,
        segments: Indices,
        run: Run | None = None,
        *,
        method: Method | None = None,
        not_drones: Collection[str] = (),
        validation: Indices | None = None,
    ) -> Predictor:
        """Train on these segments and no others. ``method`` may be any with the same features.

        ``validation`` is those of them that a network validates on, in place of its own choice.
        """
        run = run or Run()
        method = self.choose_masks(segments, run, method or self.method, not_drones)
        examples = self.examples(segments, run.seed, method, not_drones)
        if validation is not None:
            groups = self.groups[self.segment_recordings[validation]]
            examples = replace(examples, validation_groups=groups)
        return method.fit(examples, run)

    def vote(self, segments: Indices, probabilities: Doubles) -> tuple[Indices, Doubles]:
        """The recordings that these segments are from, and the soft vote that `scan` would take."""
        voting = np.flatnonzero(~self._pauses(segments, self.method))
        owners = self.segment_recordings[segments[voting]]
        order = owners.argsort(kind="stable")
        recordings, firsts = np.unique(owners[order], return_index=True)
        parts = np.split(probabilities[voting[order]], firsts[1:])
        return recordings, np.array([soft_vote(part) for part in parts])

    def voters(self, segments: Indices) -> Indices:
        return segments[~self._pauses(segments, self.method)]

    def examples(
        self, segments: Indices, seed: int, method: Method, not_drones: Collection[str]
    ) -> Examples:
        """These segments as ``method`` labels them, with their altered copies if it wants any."""
        if missing := set(range(len(self.classes))) - set(self.segment_targets[segments].tolist()):
            raise InputError(
                f"{self.catalog.name}: the training part has no recording of "
                f"{', '.join(self.classes[target] for target in sorted(missing))}. "
                "Add some, or leave the class out with --where."
            )
        # Silence is a fair example of the background.
        harmless = np.array([is_background(x) or x.casefold() in not_drones for x in self.classes])
        sources = segments[
            harmless[self.segment_targets[segments]] | ~self._pauses(segments, method)
        ]
        parts, origins = [self.features[sources]], [sources]
        for copier in method.copiers(
            self.segmenter.extractor, seed, self.classes, len(self.features)
        ):
            copies, copied = self._copied(copier)
            wanted = np.isin(copied, sources)
            parts.append(copies[wanted])
            origins.append(copied[wanted])
        recordings = self.segment_recordings[np.concatenate(origins)]
        return Examples(
            Rows.join(parts),
            self.targets[recordings],
            len(self.classes),
            self.groups[recordings],
            np.arange(len(recordings)) >= len(sources),
            recordings,
        )

    def choose_masks(
        self, segments: Indices, run: Run, method: Method, not_drones: Collection[str]
    ) -> Method:
        """With ``mask_search``, the mask size of least log loss on held-out training groups."""
        if not method.mask_search:
            return method
        losses = {}
        for scale in _MASK_SCALES:
            sizes = {
                "mask_frames": min(200, max(1, round(scale * method.mask_frames))),
                "mask_bins": min(64, max(1, round(scale * method.mask_bins))),
            }
            candidate = method.updated({**sizes, "masking": True, "mask_search": False})
            examples = self.examples(segments, run.seed, candidate, not_drones)
            training, validation = examples.split(method.validation_share, run.seed)
            if not len(validation):
                raise InputError(
                    "mask_search needs validation data: three groups of recordings in most "
                    "classes, and a validation_share above 0. Add recordings, or turn it off."
                )
            probabilities = candidate.fit(training, run).probabilities(validation.features)
            right = probabilities[np.arange(len(validation)), validation.targets]
            losses[candidate] = -np.log(np.maximum(right, 1e-12)).mean()
        return min(losses, key=losses.__getitem__)

    def _pauses(self, segments: Indices, method: Method) -> Mask:
        if not method.skips_pauses:
            return np.zeros(len(segments), bool)
        active = self._has_signal if method.blanks_silence else self.transmitting
        return activity.pauses(active[segments], self.segment_recordings[segments])

    @cached_property
    def _has_signal(self) -> Mask:
        return has_signal(self.features)

    def _copied(self, extractor: Extractor) -> tuple[Rows, Indices]:
        """The altered copies, and the segment that each was made from."""
        if extractor not in self._copies:
            segmenter = replace(self.segmenter, extractor=extractor, measures_activity=False)
            parts = self._second_pass(segmenter, "Making altered copies")
            self._copies[extractor] = (
                Rows.join([cached.features[rows] for cached, rows, _ in parts]),
                np.concatenate([segments for *_, segments in parts]),
            )
        return self._copies[extractor]

    def _second_pass(
        self, segmenter: Segmenter, description: str
    ) -> list[tuple[CachedSegments, Indices, Indices]]:
        """Other features of each recording, the rows of them that we have too, and our numbers."""
        usable, results = map_segments(_unchanged, self.catalog, segmenter, description=description)
        self._check_still_readable(usable)
        firsts = np.cumsum(self.segment_counts) - self.segment_counts
        matched = []
        for cached, ours, first in zip(results, self.recordings, firsts, strict=True):
            _, rows, own_rows = np.intersect1d(
                cached.start_s[cached.readable], ours.start_s, True, return_indices=True
            )
            matched.append((cached, rows, first + own_rows))
        return matched

    def _check_still_readable(self, usable: Catalog) -> None:
        if len(usable) < len(self.catalog):
            raise InputError(f"{usable.skipped[-1]} It could be read earlier in this run.")


def _emitters_of(alteration: Alteration | None, entry: Entry) -> EmitterTable:
    recording = entry.recording
    return cached_emitters(
        recording, alteration and alteration.for_recording(recording.store.fingerprint())
    )


def _unchanged(entry: Entry, cached: CachedSegments) -> CachedSegments:
    return cached
