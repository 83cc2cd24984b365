"""From what users give as a model, and its settings, to what is trained."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol

from rotorwave.api.deployment import is_model_file
from rotorwave.core.errors import InputError, warn
from rotorwave.models.custom.definition import Custom, as_custom, is_source_reference, load_custom
from rotorwave.models.method import Method
from rotorwave.models.model import Model
from rotorwave.models.registry import find_method

Settings = Mapping[str, Any]


class Estimator(Protocol):
    def fit(self, X: Any, y: Any) -> Any: ...


# A name, FILE.py:NAME, a `Custom`, or what a `Custom` takes as its model.
ModelChoice = str | Custom | Estimator | Callable[[tuple[int, ...], int], Any]

_BEFORE_SETTING = re.compile(r",(?=\s*[\w-]+\s*=)")


def choose_models(
    choices: Iterable[ModelChoice],
    segment_ms: float | None = None,
    settings: Settings | None = None,
    epochs: int | None = None,
) -> dict[str, Method]:
    """Each model by its name in tables, with those of the settings that it has.

    A setting that none of them has is an error. A model's own settings overrule the shared ones.
    """
    resolved = [resolve(choice) for choice in choices]
    shared = given_settings([kind for _, kind, _ in resolved], segment_ms, settings, epochs)
    methods: dict[str, Method] = {}
    for label, kind, own in resolved:
        applicable = {name: shared[name] for name in kind.setting_names() if name in shared}
        method = kind.configure({**applicable, **own})
        if repr(methods.setdefault(label, method)) != repr(method):
            methods[f"{label} ({len(methods) + 1})"] = method
    return methods


def resolve(choice: ModelChoice) -> tuple[str, type[Method], Settings]:
    """A model's name in tables, its type, and its own settings, as in ``psd-lda,n_fft=256``."""
    assignments: list[str] = []
    if isinstance(choice, str):
        choice, *assignments = _BEFORE_SETTING.split(choice)
    if isinstance(choice, str) and not is_source_reference(choice):
        kind, defaults = find_method(choice), {}
    else:
        custom = load_custom(choice) if isinstance(choice, str) else as_custom(choice)
        kind = custom.method_type()
        defaults = dict(given_settings([kind], None, custom.settings, None))
    typed = {key: value.strip() for key, value in (text.split("=", 1) for text in assignments)}
    own = given_settings([kind], None, typed, None)
    label = ",".join([kind.name, *(f"{name}={value}" for name, value in own.items())])
    return label, kind, {**defaults, **own}


def is_saved(model: object) -> bool:
    """Whether this is a trained model or its file, and not one that is yet to be trained."""
    if not isinstance(model, str):
        return isinstance(model, Model | os.PathLike)
    name = _BEFORE_SETTING.split(model)[0]
    return not is_source_reference(name) and (is_model_file(model) or os.sep in model)


def as_list(models: Any) -> list[Any]:
    """One model or several. A pipeline of scikit-learn's has items too, but is one."""
    if models is None:
        return []
    several = isinstance(models, Iterable) and not (
        isinstance(models, str) or hasattr(models, "fit")
    )
    return list(models) if several and not callable(models) else [models]


def given_settings(
    kinds: Sequence[type[Method]],
    segment_ms: float | None,
    settings: Settings | None,
    epochs: int | None,
) -> Settings:
    given = {
        name.strip().lower().replace("-", "_"): value for name, value in (settings or {}).items()
    }
    known = dict.fromkeys(name for kind in kinds for name in kind.setting_names())
    for name in given.keys() - known.keys():
        raise InputError(f"There is no setting {name!r}. Use one of: {', '.join(known)}.")
    if segment_ms is not None:
        given["segment_ms"] = segment_ms
    if epochs is not None and "epochs" in known:
        given["epochs"] = epochs
    elif epochs is not None:
        warn(f"--epochs has no effect: {kinds[0].name} is not trained in epochs.")
    return given
