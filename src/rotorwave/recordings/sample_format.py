"""How stored numbers become complex samples at full scale 1, and back."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rotorwave.core.errors import InputError
from rotorwave.dsp.types import Samples

# Numbers exactly as a file holds them: shape (n, 2) for I and Q, (n, 1) for real samples.
Values = NDArray[Any]

_DATATYPE = re.compile(r"([cr])(f32|f64|[iu](?:8|16|32))(?:_(le|be))?")
_ALIASES = {
    "fc32": "cf32",
    "fc64": "cf64",
    "complex64": "cf32",
    "complex128": "cf64",
    "cs32": "ci32",
    "cs16": "ci16",
    "sc16": "ci16",
    "cs8": "ci8",
    "sc8": "ci8",
}
_BLADERF_NAMES = ("sc16q11", "sc16_q11", "bladerf")


@dataclass(frozen=True)
class SampleFormat:
    """A sample is ``(value - zero) / full_scale`` in each of its components."""

    dtype: np.dtype[Any]
    components: int
    full_scale: float
    zero: float

    @classmethod
    @lru_cache(maxsize=64)
    def parse(cls, name: str) -> "SampleFormat":
        """Read a SigMF datatype (the byte order is optional) or an SDR program's name for one."""
        key = name.strip().lower()
        if key in _BLADERF_NAMES:
            return replace(cls.parse("ci16"), full_scale=2048.0)
        match = _DATATYPE.fullmatch(_ALIASES.get(key, key))
        if not match:
            raise InputError(
                f"{name!r} is not a sample format. Use cf32, ci16, sc16q11 (bladeRF), ci8, cu8 "
                "or another SigMF datatype."
            )
        domain, number, byte_order = match.groups()
        dtype = f"{'>' if byte_order == 'be' else '<'}{number[0]}{int(number[1:]) // 8}"
        return cls.of(np.dtype(dtype), components=2 if domain == "c" else 1)

    @classmethod
    def of(cls, dtype: np.dtype[Any], *, components: int = 2) -> "SampleFormat":
        """The usual scale for a number type."""
        if dtype.kind == "f":
            return cls(dtype, components, 1.0, 0.0)
        if dtype == np.uint8:
            # An RTL-SDR's range is symmetric about 127.5; 128 would add a DC spike.
            return cls(dtype, components, 127.5, 127.5)
        half_range = 2.0 ** (8 * dtype.itemsize - 1)
        return cls(dtype, components, half_range, half_range if dtype.kind == "u" else 0.0)

    @property
    def datatype(self) -> str:
        """The SigMF name, which does not carry the scale."""
        byte_order = {"<": "_le", ">": "_be", "|": ""}[self.dtype.str[0]]
        domain = "c" if self.components == 2 else "r"
        return f"{domain}{self.dtype.kind}{8 * self.dtype.itemsize}{byte_order}"

    @property
    def has_own_scale(self) -> bool:
        """Whether the datatype alone would be read at the wrong level."""
        return self != self.of(self.dtype, components=self.components)

    @property
    def sample_bytes(self) -> int:
        return self.components * self.dtype.itemsize

    def decode(self, values: Values) -> Samples:
        """Shape (n,) samples. Little-endian float32 pairs come back as a view, not a copy."""
        if self.zero:
            # 32-bit integers do not fit a float32, and their offset must go first.
            exact = np.float64 if self.dtype.itemsize > 2 else np.float32
            values = np.subtract(values, self.zero, dtype=exact)
        if self.full_scale != 1:
            values = np.multiply(values, 1 / self.full_scale, dtype=np.float32, casting="unsafe")
        if self.components == 1:
            return values.reshape(-1).astype(np.complex64)
        return np.ascontiguousarray(values, np.float32).reshape(-1).view(np.complex64)

    def encode(self, samples: Samples) -> Values:
        """What an ADC of this format would store: integers are rounded and clip at full scale."""
        pairs = np.ascontiguousarray(samples, np.complex64).view(np.float32).reshape(-1, 2)
        values = pairs[:, : self.components]
        if self.dtype.kind == "f":
            return np.ascontiguousarray(values, self.dtype)
        exact = np.float64 if self.dtype.itemsize > 2 else np.float32
        scaled = np.multiply(values, self.full_scale, dtype=exact)
        scaled += self.zero
        top = min(self.zero + self.full_scale, np.iinfo(self.dtype).max)
        np.clip(scaled, self.zero - self.full_scale, top, out=scaled)
        return np.rint(scaled, out=scaled).astype(self.dtype)
