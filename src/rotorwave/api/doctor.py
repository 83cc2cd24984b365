"""doctor."""

import threading
from typing import Any

from rotorwave.api.sensor_setup import links_of
from rotorwave.core.errors import MissingExtraError
from rotorwave.core.files import PathLike
from rotorwave.monitoring.doctor.diagnosis import Diagnosis
from rotorwave.monitoring.doctor.inventory import take_inventory
from rotorwave.monitoring.doctor.trial import try_source
from rotorwave.monitoring.settings import Settings
from rotorwave.monitoring.source_names import soapy_arguments
from rotorwave.monitoring.sources.soapy import UnusableRadioError
from rotorwave.pipeline.problems import Problem


def doctor(
    source: PathLike | None = None,
    *,
    config: PathLike | None = None,
    stop: threading.Event | None = None,
    **options: Any,
) -> Diagnosis:
    """List the radios and drivers, or try a source for a few seconds, and say what is wrong.

    ``options`` are the settings of `watch`. No output is opened, and no incident is kept.

    Examples
    --------
    >>> doctor("sim", rate="2M", freq="100M", duration=0.1).problems[-1].code
    'out-of-band'
    """
    settings = Settings.gather(config, source=source, **options)
    if not settings.source:
        inventory = take_inventory()
        return Diagnosis(inventory, None, inventory.problems)
    try:
        trial = try_source(settings, links_of(settings), stop or threading.Event())
    except (UnusableRadioError, MissingExtraError) as error:
        if soapy_arguments(settings.source) is None:
            raise
        inventory = take_inventory()
        if isinstance(error, MissingExtraError):
            return Diagnosis(inventory, None, inventory.problems)
        message = f"{settings.source} cannot be used, because {error.reason}."
        problems = Problem("radio-unusable", message, deaf=True), *inventory.problems
        return Diagnosis(inventory, None, problems)
    return Diagnosis(None, trial, trial.problems)
