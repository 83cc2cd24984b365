"""extract."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from rotorwave.api.inputs import Data, DataOptions, open_dataset
from rotorwave.api.model_choice import Settings, given_settings
from rotorwave.dsp.types import Doubles, Floats, Indices
from rotorwave.models.custom.features import SegmentFunction
from rotorwave.models.custom.methods import custom_method
from rotorwave.models.extraction import extract_features
from rotorwave.models.fusion_cnn import IqMethod


@dataclass(frozen=True, eq=False, repr=False)
class Features:
    """A row for each segment, or for each window of ``iq``. It unpacks as features, labels, groups.

    ``targets`` are the labels' positions in ``classes``. Rows of one of the ``groups`` must stay on
    one side of any split. ``paths`` and ``start_s`` say where each row's segment is from.
    """

    features: Floats
    labels: NDArray[np.str_]
    groups: Indices
    targets: Indices
    classes: tuple[str, ...]
    paths: NDArray[np.object_]
    start_s: Doubles
    sample_rate_hz: float
    segment_ms: float

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return iter((self.features, self.labels, self.groups))

    def __repr__(self) -> str:
        return (
            f"<Features of shape {self.features.shape}: {len(self.classes)} classes, "
            f"{len(np.unique(self.groups)):,} groups, segments of {self.segment_ms:.4g} ms>"
        )


def extract(
    data: Data,
    features: str | SegmentFunction = "psd",
    *,
    segment_ms: float | None = None,
    settings: Settings | None = None,
    **options: Unpack[DataOptions],
) -> Features:
    """The arrays that a `Custom` model with these features would get, all in memory.

    No segment is left out as a pause, unless ``settings`` has ``labelling="active"``.

    Examples
    --------
    >>> samples = np.random.default_rng(0).standard_normal((2, 20_000)).view(np.complex128)
    >>> data = {"a": samples[0], "b": samples[1]}
    >>> features, labels, groups = extract(data, "psd", sample_rate_hz=100e3)
    >>> features.shape, labels.tolist(), groups.tolist()
    ((4, 1024), ['a', 'a', 'b', 'b'], [0, 0, 1, 1])
    """
    kind = custom_method("features", None, features, network=False)
    given = given_settings([kind], segment_ms, settings, None)
    method = kind.configure({"labelling": "plain", **given})
    table = extract_features(open_dataset(data, **options), method, min_classes=1)
    segments = table.voters(np.arange(len(table.features)))
    values = table.features[segments].read()
    if isinstance(table.method, IqMethod):
        segments, values = segments.repeat(values.shape[1]), values.reshape(-1, *values.shape[2:])
    recordings = table.segment_recordings[segments]
    return Features(
        values,
        np.array(table.classes)[table.targets[recordings]],
        table.groups[recordings],
        table.targets[recordings],
        table.classes,
        np.array([entry.path for entry in table.catalog], object)[recordings],
        np.concatenate([recording.start_s for recording in table.recordings])[segments],
        table.tuning.sample_rate_hz,
        table.method.segment_ms,
    )
