"""Choosing where a network trains."""

import re

import torch

from rotorwave.core.errors import InputError


def choose_device(name: str) -> torch.device:
    """``auto`` is the first CUDA device if there is one, and otherwise the CPU."""
    cuda_count = torch.cuda.device_count()
    wanted = name.strip().lower()
    if wanted == "auto":
        wanted = "cuda" if cuda_count else "cpu"
    present = ["cpu", *(f"cuda:{index}" for index in range(cuda_count))]
    present += ["mps"] * torch.backends.mps.is_available()
    if (wanted := re.sub("^cuda$", "cuda:0", wanted)) not in present:
        raise InputError(
            f"--device is {name!r}, and torch {torch.__version__} finds no such device here. "
            f"Use one of: auto, {', '.join(present)}."
        )
    return torch.device(wanted)


def memory_budget_bytes(device: torch.device) -> int:
    """How much training data may stay on the device. More is read from disk batch by batch."""
    return torch.cuda.mem_get_info(device)[0] // 2 if device.type == "cuda" else 1 << 30
