"""How a user gives a model of their own, in Python or as FILE.py:NAME."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import ModuleType
from typing import Any

from rotorwave.core.errors import InputError
from rotorwave.models.custom.failures import users_code
from rotorwave.models.custom.features import SegmentFunction, features_method
from rotorwave.models.custom.methods import custom_method
from rotorwave.models.method import Method
from rotorwave.models.openmp import spin_briefly
from rotorwave.models.registry import METHODS


@dataclass(frozen=True, eq=False)
class Custom:
    """A model of your own, which goes wherever a model's name does.

    Parameters
    ----------
    model : a scikit-learn classifier, or a function from one input's shape and the number of
        classes to a torch module that gives a score for each class
    features : psd, spectrogram, iq, signature, or a function from a segment's complex samples to
        an array; it is also given ``sample_rate_hz`` if it has that parameter
    name : what tables call it
    settings : its own, as after --set

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> Custom(SVC(), "psd", name="svm", settings={"n_fft": 256}).name
    'svm'
    """

    model: Any
    features: str | SegmentFunction = "psd"
    name: str = "mine"
    settings: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and self.name.strip()) or self.name in METHODS:
            raise InputError(f"name is {self.name!r}. Give one that no built-in model has.")
        if not callable(self.features):
            features_method(self.features)
        if problem := _problem_with(self.model):
            raise InputError(
                f"{problem} Give a scikit-learn classifier, such as SVC(), or a function from one "
                "input's shape and the number of classes to a new torch module."
            )

    def method_type(self) -> type[Method]:
        """Made afresh each time, since code that the model calls may have been edited."""
        network = not hasattr(self.model, "fit")
        return custom_method(self.name, self.model, self.features, network=network)


def _problem_with(model: object) -> str | None:
    kind = type(model).__name__
    if "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module):
        return f"This {kind} is already built, and every fold needs an untrained one."
    if isinstance(model, type) and hasattr(model, "fit"):
        return f"{model.__name__} is a class, and lacks its brackets."
    if not hasattr(model, "fit"):
        return None if callable(model) else f"A {kind} is not a model."
    from sklearn.base import BaseEstimator, is_regressor

    answers = any(hasattr(model, x) for x in ("predict", "predict_proba", "decision_function"))
    if not answers or (isinstance(model, BaseEstimator) and is_regressor(model)):
        return f"A {kind} names no classes."
    return None


def as_custom(model: Any) -> Custom:
    """A bare estimator or function reads the PSD, and is called by its own name."""
    if isinstance(model, Custom):
        return model
    return _named(Custom(model), getattr(model, "__name__", type(model).__name__))


def is_source_reference(text: str) -> bool:
    return text.lower().endswith(".py") or text.rpartition(":")[0].lower().endswith(".py")


def load_custom(reference: str) -> Custom:
    """Run FILE.py as a module, with its folder on the import path, and take NAME from it."""
    file, _, name = (reference + ":" * reference.lower().endswith(".py")).rpartition(":")
    path = Path(file).expanduser()
    try:
        source = path.read_bytes()
    except OSError as error:
        raise InputError(f"{file}: cannot be read ({error.strerror}). Check the path.") from error
    # The file may be the first to import torch.
    spin_briefly()
    module = ModuleType(f"rotorwave_model_{path.stem}".replace(".", "_"))
    module.__file__ = str(path.resolve())
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)
    # Dataclasses look their module up. Later it must be absent, for pickle to send code by value.
    sys.modules[module.__name__] = module
    try:
        with users_code(f"{file} failed to load"):
            exec(compile(source, file, "exec", dont_inherit=True), vars(module))
    finally:
        del sys.modules[module.__name__]
    if name not in vars(module):
        offered = [
            key
            for key, value in vars(module).items()
            if isinstance(value, Custom)
            or getattr(value, "__module__", None) == module.__name__
            or (hasattr(value, "fit") and not isinstance(value, type))
        ]
        raise InputError(
            f"{file}: {f'defines no {name}' if name else 'needs the name of a model in it'}. Write "
            f"--model {file}:NAME, with one of: {', '.join(offered) or 'it has none'}."
        )
    found = vars(module)[name]
    return found if isinstance(found, Custom) else _named(Custom(found), name)


def _named(custom: Custom, name: str) -> Custom:
    usable = name.isidentifier() and name not in METHODS
    return replace(custom, name=name) if usable else custom
