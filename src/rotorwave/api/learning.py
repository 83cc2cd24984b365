"""train and evaluate."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Unpack

from rotorwave.api.opening import Data, DataOptions, open_dataset
from rotorwave.core.errors import InputError
from rotorwave.core.files import PathLike, check_output
from rotorwave.evaluation.cross_validation import Evaluation, cross_validate
from rotorwave.models.method import Method
from rotorwave.models.model import Model
from rotorwave.models.model_file import MODEL_SUFFIX
from rotorwave.models.registry import DEFAULT_MODEL, find_method
from rotorwave.models.training import train_model

Settings = Mapping[str, Any]


def train(
    data: Data,
    model: str = DEFAULT_MODEL,
    *,
    out: PathLike | None = None,
    segment_ms: float | None = None,
    settings: Settings | None = None,
    not_drones: str | Iterable[str] = (),
    seed: int = 0,
    **options: Unpack[DataOptions],
) -> Model:
    """Fit a model on every recording, and save it to ``out`` if that is given.

    ``settings`` are the model's own, as after --set. ``not_drones`` names the classes that raise
    no alarm, besides ``background`` and ``noise``.
    """
    (method,) = configure([model], segment_ms, settings)
    if out is not None:
        check_output(out, suffix=MODEL_SUFFIX)
    names = [not_drones] if isinstance(not_drones, str) else not_drones
    trained = train_model(open_dataset(data, **options), method, seed=seed, not_drones=names)
    if out is not None:
        trained.save(out)
    return trained


def evaluate(
    data: Data,
    model: str = DEFAULT_MODEL,
    *,
    segment_ms: float | None = None,
    settings: Settings | None = None,
    folds: int = 5,
    seed: int = 0,
    **options: Unpack[DataOptions],
) -> Evaluation:
    """Cross-validate a model, with each group of recordings held out whole."""
    (method,) = configure([model], segment_ms, settings)
    return cross_validate(open_dataset(data, **options), method, folds=folds, seed=seed)


def configure(
    names: Sequence[str], segment_ms: float | None, settings: Settings | None
) -> list[Method]:
    """Give each model the settings that it has. One that none of them has is an error."""
    kinds = [find_method(name) for name in names]
    given = {
        name.strip().lower().replace("-", "_"): value for name, value in (settings or {}).items()
    }
    if segment_ms is not None:
        given["segment_ms"] = segment_ms
    known = dict.fromkeys(name for kind in kinds for name in kind.setting_names())
    for name in given.keys() - known.keys():
        raise InputError(f"There is no setting {name!r}. Use one of: {', '.join(known)}.")
    return [
        kind.configure({name: given[name] for name in kind.setting_names() if name in given})
        for kind in kinds
    ]
