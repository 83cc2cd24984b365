"""A user's model is stored as ONNX, and only if that gives the same answers."""

from collections.abc import Callable, Iterable

import numpy as np

from rotorwave.dsp.types import Floats
from rotorwave.features.rows import Rows
from rotorwave.models.custom.failures import cause_of
from rotorwave.models.network_predictor import OnnxNetwork
from rotorwave.models.predictors import NotPortable, Predictor

_CHECKED_BYTES = 1 << 20
_CHECKED_ROWS = 64
_TOLERANCE = 1e-3
# Single precision may put the odd row on the other side of a tree's threshold.
_MIN_SHARE_ALIKE = 0.95


def rows_to_check(features: Rows) -> Floats:
    """Training rows, and mixtures of them, of which a model is less sure."""
    count = int(np.clip(_CHECKED_BYTES // features.row_bytes, 2, _CHECKED_ROWS))
    rows = features[np.random.default_rng(0).permutation(len(features))[:count]].read()
    return np.concatenate([rows, 0.53 * rows + 0.47 * np.roll(rows, 1, axis=0)])


def first_faithful(
    name: str, original: Predictor, rows: Floats, converters: Iterable[Callable[[], OnnxNetwork]]
) -> OnnxNetwork:
    expected, causes = original.probabilities(rows), []
    for convert in converters:
        try:
            converted = convert()
            # One row alone shows a batch size that was fixed in the graph.
            answers = [converted.probabilities(part) for part in (rows[:1], rows[1:])]
            errors = abs(np.concatenate(answers) - expected).max(axis=1)
        except Exception as error:
            causes.append(cause_of(error))
            continue
        if np.mean(errors <= _TOLERANCE) >= _MIN_SHARE_ALIKE:
            return converted
        causes.append(f"the converted probabilities differ by up to {errors.max():.2g}")
    raise NotPortable(
        f"{name} cannot be saved, since it does not convert to ONNX, and a model file holds no "
        f"code. It can still be evaluated and audited, and used from Python. The cause: {causes[0]}"
    )
