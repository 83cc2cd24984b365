"""Choosing where a network trains, and how it uses the memory and cores there."""

import ctypes
import platform
import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from rotorwave.core.errors import InputError

# glibc's M_TRIM_THRESHOLD, M_MMAP_THRESHOLD and M_MMAP_MAX, with where its own tuning ends up.
_USUAL_MALLOC = {-1: 64 << 20, -3: 32 << 20, -4: 65_536}
_REUSING_MALLOC = {-1: 2**31 - 1, -4: 0}
# Of a batch's forward pass: a few milliseconds of one core.
_MIN_THREADED_FLOPS = 200_000_000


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


def inference_batch_bytes(device: torch.device) -> int:
    """Of inputs. A convolution's maps are hundreds of times their size."""
    return 1 << 24 if device.type == "cuda" else 1 << 20


@contextmanager
def threads_for(step_flops: int) -> Iterator[None]:
    """One thread for small steps, on which more would only wait for one another."""
    usual = torch.get_num_threads()
    torch.set_num_threads(1 if step_flops < _MIN_THREADED_FLOPS else usual)
    try:
        yield
    finally:
        torch.set_num_threads(usual)


@contextmanager
def reusing_memory(device: torch.device) -> Iterator[None]:
    """Keep freed memory for the next step, as torch's allocator does on a GPU.

    glibc returns each large tensor to the kernel, and faulting the pages in again can take a
    third of a convolutional network's time.
    """
    if device.type != "cpu" or platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    for option in _REUSING_MALLOC.items():
        libc.mallopt(*option)
    try:
        yield
    finally:
        for option in _USUAL_MALLOC.items():
            libc.mallopt(*option)
        libc.malloc_trim(0)
