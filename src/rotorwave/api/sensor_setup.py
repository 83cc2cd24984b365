"""The settings, model and links that the commands on a live source share."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from rotorwave.core.files import PathLike
from rotorwave.links import Link, link_table, load_links
from rotorwave.monitoring.settings import Settings

if TYPE_CHECKING:
    from rotorwave.models.model import Model


def prepare(
    config: PathLike | None, model: "Model | PathLike | None", **options: Any
) -> tuple[Settings, "Model | None"]:
    if not (model is None or isinstance(model, str | os.PathLike)):
        return Settings.gather(config, **options), model
    settings = Settings.gather(config, model=model, **options)
    if not settings.model:
        return settings, None
    from rotorwave.models.model_file import load_model

    return settings, load_model(settings.model)


def links_of(settings: Settings) -> Mapping[str, Link]:
    return load_links(settings.links) if settings.links else link_table()
