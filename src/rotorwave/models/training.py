"""From a catalog to a model."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from rotorwave.core.errors import InputError, MissingExtraError, warn
from rotorwave.core.version import __version__
from rotorwave.datasets.catalog import UNLABELLED, Catalog
from rotorwave.datasets.class_names import is_background, is_harmless
from rotorwave.features.missing_bins import BandFiller
from rotorwave.models.catalog_features import CatalogFeatures
from rotorwave.models.emitters.fit import fit_templates, recorded_tables
from rotorwave.models.examples import Examples, KeptExamples
from rotorwave.models.extraction import extract_features
from rotorwave.models.method import Method, Run
from rotorwave.models.model import Model
from rotorwave.models.predictors import NotPortable, Predictor
from rotorwave.models.provenance import Provenance, content_mark
from rotorwave.models.rejector import Rejector
from rotorwave.models.rejector_fit import fit_rejector
from rotorwave.models.safeguards import Safeguards
from rotorwave.models.safeguards_fit import fit_safeguards


def train_model(
    catalog: Catalog,
    method: Method,
    run: Run,
    *,
    not_drones: Iterable[str] = (),
    parent: Model | None = None,
) -> Model:
    """Fit on every recording. ``parent`` is a network to start from."""
    marked = _marked_classes(catalog.name, list(catalog.classes), not_drones, parent)
    method.check(run)
    data = extract_features(catalog, method)
    if parent:
        known = [name for name in data.classes if name in parent.classes]
        outputs = {data.classes.index(name): parent.classes.index(name) for name in known}
        run = replace(run, start=parent.predictor, known_classes=outputs)
    segments = np.arange(len(data.features))
    method = data.choose_masks(segments, run, data.method, marked)
    examples = data.examples(segments, run.seed, method, marked)
    harmless = _not_drones(data.classes, marked)
    predictor, safeguards = method.fit(examples, run), fit_safeguards(data, harmless)
    rejector = _rejector(method, predictor, examples, run, data.classes, safeguards)
    # A user's model that does not convert still works in this process, and fails only on saving.
    with suppress(NotPortable, MissingExtraError):
        predictor = predictor.portable()
    return Model(
        method,
        data.classes,
        harmless,
        data.tuning,
        _provenance(data, examples, run, parent),
        predictor,
        BandFiller.fit(data.features, method.extractor),
        rejector,
        safeguards,
        data.fit_templates(segments),
        KeptExamples.of(examples, run.seed) if method.extendable else None,
    )


def extend_model(
    parent: Model, catalog: Catalog, method: Method, run: Run, *, not_drones: Iterable[str] = ()
) -> Model:
    """Fit again on the catalog and on what ``parent`` has kept of its own recordings."""
    assert parent.examples
    spelling = {name.casefold(): name for name in parent.classes}
    if UNLABELLED in catalog.classes and len(catalog.classes) == 1:
        name = Path(catalog.name).absolute().stem
        warn(
            f"{catalog.name}: has no subfolder for each class, so it is taken as the class {name}."
        )
        spelling[UNLABELLED] = spelling.get(name.casefold(), name)
    entries = [replace(x, label=spelling.get(x.label.casefold(), x.label)) for x in catalog]
    catalog, tuning = replace(catalog, entries=entries), parent.tuning
    classes = tuple(dict.fromkeys([*parent.classes, *catalog.classes]))
    marked = _marked_classes(catalog.name, classes, not_drones, parent)
    if set(catalog.center_frequencies_hz) - {tuning.center_frequency_hz}:
        tuning = replace(tuning, center_frequency_hz=None)
    data = extract_features(catalog, method, tuning=tuning, min_classes=1)
    classes = tuple(dict.fromkeys([*parent.classes, *data.classes]))
    positions = np.array([classes.index(name) for name in data.classes])
    added = data.examples(np.arange(len(data.features)), run.seed, method, marked)
    examples = parent.examples.joined(added, positions)
    harmless = _not_drones(classes, marked)
    predictor = method.refit(parent.predictor, examples, run)
    safeguards = parent.safeguards.joined(fit_safeguards(data, harmless), parent.classes)
    templates = None
    if old := parent.templates:
        tables, targets = recorded_tables(old), old.recording_targets
        if data.emitters:
            tables, targets = tables + data.emitters, np.append(targets, positions[data.targets])
        templates = fit_templates(tables, targets, classes)
    return Model(
        method,
        classes,
        harmless,
        tuning,
        _added_up(parent.provenance, _provenance(data, added, run, parent)),
        predictor,
        None,
        _rejector(method, predictor, examples, run, classes, safeguards),
        safeguards,
        templates,
        KeptExamples.of(examples, run.seed),
    )


def _rejector(
    method: Method,
    predictor: Predictor,
    examples: Examples,
    run: Run,
    classes: Sequence[str],
    safeguards: Safeguards,
) -> Rejector | None:
    blank = [i for i, x in enumerate(classes) if is_background(x) or x in safeguards.noise_like]
    return fit_rejector(method, predictor, examples, run, blank) if method.unknowns else None


def _provenance(
    data: CatalogFeatures, examples: Examples, run: Run, parent: Model | None
) -> Provenance:
    catalog, earlier = data.catalog, parent.provenance if parent else None
    marks = [content_mark(recording.content) for recording in data.recordings]
    return Provenance(
        # The name alone: a model file gets passed around, and a full path is private.
        dataset=Path(catalog.name).absolute().name,
        origin="mixed" if earlier and earlier.origin != catalog.origin else catalog.origin,
        recordings=catalog.classes,
        segments=len(data.features),
        pauses=len(data.features) - int(np.count_nonzero(~examples.augmented)),
        clipped_segments=data.saturated_count,
        center_frequencies_hz=catalog.center_frequencies_hz,
        seed=run.seed,
        rotorwave_version=__version__,
        fine_tuned_from=earlier.dataset if earlier else None,
        content_marks=" ".join(marks + (earlier.content_marks.split() if earlier else [])),
    )


def _added_up(old: Provenance, new: Provenance) -> Provenance:
    return replace(
        new,
        recordings=dict(Counter(old.recordings) + Counter(new.recordings)),
        segments=old.segments + new.segments,
        pauses=old.pauses + new.pauses,
        clipped_segments=old.clipped_segments + new.clipped_segments,
        center_frequencies_hz=sorted({*old.center_frequencies_hz, *new.center_frequencies_hz}),
    )


def _marked_classes(
    dataset: str, classes: Sequence[str], names: Iterable[str], parent: Model | None
) -> set[str]:
    """Those that the user calls no drones, in lower case."""
    known = {name.casefold() for name in classes}
    for name in (names := list(names)):
        if name.casefold() not in known:
            raise InputError(
                f"--not-drone {name}: {dataset} has no such class. "
                f"Choose from: {', '.join(classes)}."
            )
    return {name.casefold() for name in (*names, *(parent.not_drones if parent else ()))}


def _not_drones(classes: Sequence[str], marked: set[str]) -> tuple[str, ...]:
    return tuple(name for name in classes if name.casefold() in marked or is_harmless(name))
