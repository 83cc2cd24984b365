"""train, and turning names and settings into models."""

from collections.abc import Iterable, Sequence
from typing import Unpack

from rotorwave.api.inputs import Data, DataOptions, open_dataset
from rotorwave.api.model_choice import ModelChoice, Settings, choose_models, given_settings, resolve
from rotorwave.core.errors import InputError
from rotorwave.core.files import PathLike, check_output
from rotorwave.models.archive import MODEL_SUFFIX
from rotorwave.models.custom.methods import CustomMethod
from rotorwave.models.method import Method, Run
from rotorwave.models.model import Model
from rotorwave.models.model_file import as_model
from rotorwave.models.network_method import NetworkMethod
from rotorwave.models.registry import DEFAULT_MODEL
from rotorwave.models.training import extend_model, train_model


def train(
    data: Data,
    model: ModelChoice | None = None,
    *,
    out: PathLike | None = None,
    start_from: Model | PathLike | None = None,
    segment_ms: float | None = None,
    epochs: int | None = None,
    settings: Settings | None = None,
    not_drones: str | Iterable[str] = (),
    report: PathLike | None = None,
    seed: int = 0,
    device: str = "auto",
    **options: Unpack[DataOptions],
) -> Model:
    """Fit a model on every recording, and save it to ``out`` if that is given.

    ``settings`` are the model's own, as after --set. ``not_drones`` names the classes that raise
    no alarm, besides those named like ``background`` or ``wifi``. ``start_from`` is a default model
    to add these classes to, or a network to fine-tune. Its settings become the defaults.
    ``report`` is an HTML page for the training curves.
    """
    parent = None if start_from is None else _fine_tunable(as_model(start_from), model)
    if parent:
        kind = type(parent.method)
        method = parent.method.updated(given_settings([kind], segment_ms, settings, epochs))
        if method.extendable and method.extractor != parent.method.extractor:
            raise InputError(
                "--from keeps the model's rate and segment length. Drop --segment-ms and "
                "sample_rate_hz, or train anew on all the recordings."
            )
    else:
        (method,) = configure(
            [DEFAULT_MODEL if model is None else model], segment_ms, settings, epochs
        )
    if out is not None:
        check_output(out, suffix=MODEL_SUFFIX)
        method.archive_facts()
    page = None if report is None else check_output(report, suffix=".html")
    names = [not_drones] if isinstance(not_drones, str) else not_drones
    catalog, run = open_dataset(data, **options), Run(seed, device)
    if parent and method.extendable:
        trained = extend_model(parent, catalog, method, run, not_drones=names)
    else:
        trained = train_model(catalog, method, run, not_drones=names, parent=parent)
    if out is not None:
        trained.save(out)
    if page:
        from rotorwave.reports.training_report import write_training_report

        write_training_report(page, trained)
    return trained


def configure(
    names: Sequence[ModelChoice],
    segment_ms: float | None,
    settings: Settings | None,
    epochs: int | None = None,
) -> list[Method]:
    return list(choose_models(names, segment_ms, settings, epochs).values())


def _fine_tunable(parent: Model, wanted: ModelChoice | None) -> Model:
    name = parent.method.name
    if not (parent.examples or isinstance(parent.method, NetworkMethod)):
        older = " from a release that kept no examples" * parent.method.extendable
        raise InputError(
            f"--from adds classes to a {DEFAULT_MODEL} or fine-tunes a network, and this is a "
            f"{name}{older}. Train it anew on all the recordings, without --from."
        )
    if isinstance(parent.method, CustomMethod):
        raise InputError(
            f"--from fine-tunes only the built-in networks. Train {name} anew, from a function "
            "that loads the weights to start with."
        )
    if wanted is not None and (asked := resolve(wanted)[0]) != name:
        raise InputError(f"--from gives a {name}, but --model asks for {asked}. Drop one of them.")
    return parent
