"""Models by name."""

from rotorwave.core.errors import InputError
from rotorwave.models.method import Method
from rotorwave.models.psd_lda import PsdLda
from rotorwave.models.psd_xgboost import PsdXgboost

METHODS: dict[str, type[Method]] = {method.name: method for method in (PsdLda, PsdXgboost)}
DEFAULT_MODEL = PsdLda.name


def find_method(name: str) -> type[Method]:
    try:
        return METHODS[name.strip().lower().replace("_", "-")]
    except KeyError:
        raise InputError(f"There is no model {name!r}. Use one of: {', '.join(METHODS)}.") from None
