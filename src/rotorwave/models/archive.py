"""The container of a .rwm file: safetensors with a JSON description. Reading it runs no code."""

import json
import struct
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np
import safetensors.numpy
import xxhash
from numpy.typing import NDArray

from rotorwave.core.files import PathLike, atomic_path, check_output

MODEL_SUFFIX = ".rwm"
FORMAT_VERSION = 2

Arrays = Mapping[str, NDArray[Any]]
Facts = dict[str, Any]


def flatten(parts: Mapping[str, Any]) -> tuple[Facts, Arrays]:
    """Dataclasses by name, as their fields that fit JSON and, under `name.field`, their arrays."""
    facts: Facts = {name: {} for name in parts}
    arrays = {}
    for name, part in parts.items():
        for item in fields(part) if part else ():
            if isinstance(value := getattr(part, item.name), np.ndarray):
                arrays[f"{name}.{item.name}"] = np.ascontiguousarray(value)
            else:
                facts[name][item.name] = value
    return facts, arrays


def fields_of(name: str, facts: Facts, arrays: Arrays) -> Facts:
    """What `flatten` made of one part. It is empty if there was none."""
    prefix = f"{name}."
    own = {key.removeprefix(prefix): x for key, x in arrays.items() if key.startswith(prefix)}
    return {**facts.get(name, {}), **own}


def checksum(description: str, arrays: Arrays) -> str:
    hasher = xxhash.xxh3_128(description.encode())
    for name, array in sorted(arrays.items()):
        hasher.update(f"{name} {array.dtype.str} {array.shape}".encode() + array.tobytes())
    return hasher.hexdigest()


def write_archive(path: PathLike, facts: Facts, arrays: Arrays) -> None:
    description = json.dumps({"format_version": FORMAT_VERSION, **facts})
    metadata = {"rotorwave": description, "checksum": checksum(description, arrays)}
    with atomic_path(check_output(path, suffix=MODEL_SUFFIX)) as temporary:
        temporary.write_bytes(safetensors.numpy.save(dict(arrays), metadata))


def read_archive(content: bytes) -> tuple[Facts, Arrays]:
    arrays = safetensors.numpy.load(content)
    # The library gives metadata only for a path, not for bytes already read.
    (header_bytes,) = struct.unpack_from("<Q", content)
    metadata = json.loads(content[8 : 8 + header_bytes])["__metadata__"]
    if metadata["checksum"] != checksum(metadata["rotorwave"], arrays):
        raise ValueError("checksum")
    return json.loads(metadata["rotorwave"]), arrays
