"""SoapySDR's C interface, through ctypes.

Its Python bindings are built for the system's Python and are not on PyPI, so a virtual environment
cannot import them. The C library is there for every interpreter.
"""

import ctypes
import ctypes.util
import os
from ctypes import POINTER, byref, c_bool, c_char_p, c_double, c_int, c_size_t, c_void_p
from functools import cache
from typing import Any

from rotorwave.core.errors import InputError, MissingExtraError
from rotorwave.monitoring.sources.source import SourceLostError

TIMEOUT, CORRUPTION, OVERFLOW = -1, -3, -4
LIBRARY_VARIABLE = "ROTORWAVE_SOAPY_LIBRARY"

_RX = 1
_HAS_TIME = 1 << 2
_OLDEST_API = (0, 8)


class _Range(ctypes.Structure):
    _fields_ = (("minimum", c_double), ("maximum", c_double), ("step", c_double))


_CHANNEL = (c_void_p, c_int, c_size_t)
_STREAM = (c_void_p, c_void_p)
_LENGTH = POINTER(c_size_t)
_TIME = ctypes.c_longlong
# The result, then the arguments, of each SoapySDRDevice_ function.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "lastStatus": (c_int,),
    "lastError": (c_char_p,),
    "makeStrArgs": (c_void_p, c_char_p),
    "unmake": (c_int, c_void_p),
    "getNumChannels": (c_size_t, c_void_p, c_int),
    "getNativeStreamFormat": (c_void_p, *_CHANNEL, POINTER(c_double)),
    "setSampleRate": (c_int, *_CHANNEL, c_double),
    "getSampleRate": (c_double, *_CHANNEL),
    "setBandwidth": (c_int, *_CHANNEL, c_double),
    "setFrequency": (c_int, *_CHANNEL, c_double, c_void_p),
    "getFrequencyRange": (POINTER(_Range), *_CHANNEL, _LENGTH),
    "listAntennas": (POINTER(c_char_p), *_CHANNEL, _LENGTH),
    "setAntenna": (c_int, *_CHANNEL, c_char_p),
    "listGains": (POINTER(c_char_p), *_CHANNEL, _LENGTH),
    "hasGainMode": (c_bool, *_CHANNEL),
    "setGainMode": (c_int, *_CHANNEL, c_bool),
    "setGain": (c_int, *_CHANNEL, c_double),
    "setGainElement": (c_int, *_CHANNEL, c_char_p, c_double),
    "setupStream": (c_void_p, c_void_p, c_int, c_char_p, _LENGTH, c_size_t, c_void_p),
    "activateStream": (c_int, *_STREAM, c_int, _TIME, c_size_t),
    "deactivateStream": (c_int, *_STREAM, c_int, _TIME),
    "closeStream": (c_int, *_STREAM),
    "readStream": (
        *(c_int, *_STREAM, POINTER(c_void_p), c_size_t),
        *(POINTER(c_int), POINTER(_TIME), ctypes.c_long),
    ),
}


@cache
def _library() -> ctypes.CDLL:
    path = os.environ.get(LIBRARY_VARIABLE) or ctypes.util.find_library("SoapySDR")
    try:
        library = ctypes.CDLL(path or "libSoapySDR.so.0.8")
    except OSError as error:
        raise MissingExtraError(
            "A soapy: source needs the SoapySDR library and the radio's driver. On Debian, run: "
            "sudo apt install soapysdr-tools soapysdr-module-all. If it is installed elsewhere, "
            f"set {LIBRARY_VARIABLE} to the library's path."
        ) from error
    library.SoapySDR_getAPIVersion.restype = library.SoapySDR_errToStr.restype = c_char_p
    version = library.SoapySDR_getAPIVersion().decode()
    if tuple(map(int, version.split(".")[:2])) < _OLDEST_API:
        raise MissingExtraError(f"SoapySDR {version} is too old. Install 0.8 or newer.")
    library.SoapySDR_free.argtypes = (c_void_p,)
    library.SoapySDRStrings_clear.argtypes = (c_void_p, c_size_t)
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(library, f"SoapySDRDevice_{name}")
        function.restype, function.argtypes = result, arguments
    return library


class Device:
    """One receive channel. A call that the driver refuses raises `SourceLostError`."""

    def __init__(self, arguments: str, channel: int) -> None:
        self._library, self._channel = _library(), channel
        self._stream: int | None = None
        self._handle = self._call("makeStrArgs", arguments.encode())
        if channel >= (count := self._call("getNumChannels", self._handle, _RX)):
            self.close()
            raise InputError(f"it has {count} receive channel(s), and so no channel {channel}")

    def ask(self, function: str, *arguments: Any) -> Any:
        """Call a function that takes the device, the direction and the channel."""
        return self._call(function, self._handle, _RX, self._channel, *arguments)

    def names(self, function: str) -> list[str]:
        count = c_size_t()
        strings = self.ask(function, byref(count))
        names = [name.decode(errors="replace") for name in strings[: count.value]]
        self._library.SoapySDRStrings_clear(byref(strings), count)
        return names

    def frequency_ranges_hz(self) -> list[tuple[float, float]]:
        count = c_size_t()
        ranges = self.ask("getFrequencyRange", byref(count))
        edges_hz = [(span.minimum, span.maximum) for span in ranges[: count.value]]
        self._library.SoapySDR_free(ranges)
        return edges_hz

    def native_format(self) -> tuple[str, float]:
        """Its name, such as CS16, and its full scale."""
        full_scale = c_double()
        text = self.ask("getNativeStreamFormat", byref(full_scale))
        name = ctypes.string_at(text).decode()
        self._library.SoapySDR_free(text)
        return name, full_scale.value

    def start(self, stream_format: str) -> None:
        channels = byref(c_size_t(self._channel))
        self._stream = self._call(
            "setupStream", self._handle, _RX, stream_format.encode(), channels, 1, None
        )
        if code := self._call("activateStream", self._handle, self._stream, 0, 0, 0):
            raise SourceLostError(f"its stream does not start ({self._describe(code)})")

    def read(self, address: int, samples: int, timeout_s: float) -> tuple[int, int | None]:
        """The count or a passing error's code, and the first sample's time in ns if it has one."""
        flags, time_ns = c_int(), _TIME()
        result = self._call(
            "readStream",
            *(self._handle, self._stream, byref(c_void_p(address)), samples),
            *(byref(flags), byref(time_ns), round(timeout_s * 1e6)),
        )
        if result < 0 and result not in (TIMEOUT, CORRUPTION, OVERFLOW):
            raise SourceLostError(f"its driver reports {self._describe(result)}")
        return result, time_ns.value if flags.value & _HAS_TIME else None

    def close(self) -> None:
        """Errors are passed over: an unplugged radio refuses these too."""
        if self._stream:
            self._library.SoapySDRDevice_deactivateStream(self._handle, self._stream, 0, 0)
            self._library.SoapySDRDevice_closeStream(self._handle, self._stream)
        self._library.SoapySDRDevice_unmake(self._handle)

    def _call(self, function: str, *arguments: Any) -> Any:
        result = getattr(self._library, f"SoapySDRDevice_{function}")(*arguments)
        if self._library.SoapySDRDevice_lastStatus():
            reason = self._library.SoapySDRDevice_lastError().decode(errors="replace")
            raise SourceLostError(f"its driver says: {reason.strip()}")
        return result

    def _describe(self, code: int) -> str:
        return self._library.SoapySDR_errToStr(code).decode()
