"""The state of a fit after an epoch, kept in the cache so that the same command resumes it."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from rotorwave.core.cache import warn_unwritable
from rotorwave.core.errors import InputError
from rotorwave.core.files import atomic_path
from rotorwave.models.predictors import Epoch

# Epochs shorter than this are cheaper to repeat than to save.
MIN_INTERVAL_S = 1.0


@dataclass
class FitState:
    """The learning rate and the random numbers follow from the history and the seed."""

    path: Path
    network: nn.Module
    optimizer: Optimizer
    history: list[Epoch] = field(default_factory=list)
    best: dict[str, Tensor] = field(default_factory=dict)
    _saved_at_s: float = field(default_factory=time.monotonic)

    def keep_as_best(self) -> None:
        self.best = {name: value.clone() for name, value in self._changing().items()}

    def save(self) -> None:
        if time.monotonic() - self._saved_at_s < MIN_INTERVAL_S:
            return
        parts = {"network": self._changing(), "best": self.best}
        parts |= {str(key): state for key, state in self.optimizer.state_dict()["state"].items()}
        # Copies, since the format refuses weights that layers share.
        tensors = {
            f"{part}/{name}": tensor.clone(memory_format=torch.contiguous_format)
            for part, named in parts.items()
            for name, tensor in named.items()
        }
        try:
            with atomic_path(self.path) as temporary:
                temporary.write_bytes(
                    safetensors.torch.save(tensors, {"history": json.dumps(self.history)})
                )
        except InputError:
            warn_unwritable()
        self._saved_at_s = time.monotonic()

    def restore(self) -> bool:
        """Whether there was a checkpoint. A damaged one counts as none."""
        parts: dict[str, dict[str, Any]] = {}
        try:
            with safetensors.safe_open(self.path, "pt") as file:
                history = json.loads(file.metadata()["history"])
                for key in file.keys():  # noqa: SIM118 (the file is not iterable)
                    part, name = key.split("/")
                    parts.setdefault(part, {})[name] = file.get_tensor(key).clone()
            weights, best = parts.pop("network"), parts.pop("best")
        except (OSError, ValueError, KeyError, safetensors.SafetensorError):
            return False
        self.history, self.best = history, best
        self.network.load_state_dict(weights, strict=False)
        state = {int(key): named for key, named in parts.items()}
        # A fused optimiser needs its moments laid out in memory as their parameters are.
        for index, parameter in enumerate(self.network.parameters()):
            for name, moment in state.get(index, {}).items():
                if moment.shape == parameter.shape and name != "step":
                    state[index][name] = parameter.detach().clone().copy_(moment)
        self.optimizer.load_state_dict({**self.optimizer.state_dict(), "state": state})
        return True

    def discard(self) -> None:
        with suppress(OSError):
            self.path.unlink()

    def _changing(self) -> dict[str, Tensor]:
        state = self.network.state_dict()
        return {name: value for name, value in state.items() if not name.startswith("front.")}
