"""From a catalog to a model."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from rotorwave.core.errors import InputError, MissingExtraError
from rotorwave.core.version import __version__
from rotorwave.datasets.catalog import NOT_DRONE_NAMES, Catalog
from rotorwave.features.missing_bins import BandFiller
from rotorwave.models.extraction import extract_features
from rotorwave.models.method import Method, Run
from rotorwave.models.model import Model, Provenance, content_mark
from rotorwave.models.predictors import NotPortable
from rotorwave.models.rejector_fit import blank_classes, fit_rejector


def train_model(
    catalog: Catalog,
    method: Method,
    run: Run,
    *,
    not_drones: Iterable[str] = (),
    parent: Model | None = None,
) -> Model:
    """Fit on every recording. ``parent`` is a network to start from."""
    harmless = _not_drone_classes(catalog, not_drones)
    method.check(run)
    if parent:
        harmless |= {name.casefold() for name in parent.not_drones}
    data = extract_features(catalog, method)
    if parent:
        known = [name for name in data.classes if name in parent.classes]
        outputs = {data.classes.index(name): parent.classes.index(name) for name in known}
        run = replace(run, start=parent.predictor, known_classes=outputs)
    segments = np.arange(len(data.features))
    method = data.choose_masks(segments, run, data.method, harmless)
    examples = data.examples(segments, run.seed, method, harmless)
    marks = [content_mark(recording.content) for recording in data.recordings]
    provenance = Provenance(
        # The name alone: a model file gets passed around, and a full path is private.
        dataset=Path(catalog.name).absolute().name,
        origin=_origin(data.catalog, parent),
        recordings=data.catalog.classes,
        segments=len(segments),
        pauses=len(segments) - int(np.count_nonzero(~examples.augmented)),
        clipped_segments=data.saturated_count,
        center_frequencies_hz=data.catalog.center_frequencies_hz,
        seed=run.seed,
        rotorwave_version=__version__,
        fine_tuned_from=parent.provenance.dataset if parent else None,
        content_marks=" ".join(marks + (parent.provenance.content_marks.split() if parent else [])),
    )
    predictor, rejector = method.fit(examples, run), None
    if method.unknowns:
        rejector = fit_rejector(method, predictor, examples, run, blank_classes(data, harmless))
    # A user's model that does not convert still works in this process, and fails only on saving.
    with suppress(NotPortable, MissingExtraError):
        predictor = predictor.portable()
    return Model(
        method,
        data.classes,
        tuple(name for name in data.classes if name.casefold() in harmless),
        data.tuning,
        provenance,
        predictor,
        BandFiller.fit(data.features, method.extractor),
        rejector,
    )


def _origin(catalog: Catalog, parent: Model | None) -> str:
    return "mixed" if parent and parent.provenance.origin != catalog.origin else catalog.origin


def _not_drone_classes(catalog: Catalog, names: Iterable[str]) -> set[str]:
    known = {name.casefold() for name in catalog.classes}
    for name in (names := list(names)):
        if name.casefold() not in known:
            raise InputError(
                f"--not-drone {name}: {catalog.name} has no such class. "
                f"Choose from: {', '.join(catalog.classes)}."
            )
    return {name.casefold() for name in (*NOT_DRONE_NAMES, *names)}
