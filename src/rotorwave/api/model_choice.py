"""From what users give as a model, and its settings, to what is trained."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rotorwave.core.errors import InputError, warn
from rotorwave.models.method import Method
from rotorwave.models.registry import find_method

Settings = Mapping[str, Any]
ModelChoice = str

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
    shared = given_settings([kind for kind, _ in resolved], segment_ms, settings, epochs)
    methods: dict[str, Method] = {}
    for kind, own in resolved:
        applicable = {name: shared[name] for name in kind.setting_names() if name in shared}
        method = kind.configure({**applicable, **own})
        label = ",".join([kind.name, *(f"{name}={value}" for name, value in own.items())])
        if repr(methods.setdefault(label, method)) != repr(method):
            methods[f"{label} ({len(methods) + 1})"] = method
    return methods


def resolve(choice: ModelChoice) -> tuple[type[Method], Settings]:
    """The model, and the settings that follow its name, as in ``psd-lda,n_fft=256``."""
    name, *assignments = _BEFORE_SETTING.split(choice)
    kind = find_method(name)
    own = {key: value.strip() for key, value in (text.split("=", 1) for text in assignments)}
    return kind, given_settings([kind], None, own, None)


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
