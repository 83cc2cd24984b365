"""SoapySDR's C interface, through ctypes.

Its Python bindings are built for the system's Python and are not on PyPI, so a virtual environment
cannot import them. The C library is there for every interpreter.
"""

import ctypes
import ctypes.util
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from ctypes import POINTER, byref, c_bool, c_char_p, c_double, c_int, c_size_t, c_void_p
from functools import cache
from typing import Any, NamedTuple

from rotorwave.core.errors import InputError, MissingExtraError
from rotorwave.monitoring.sources.source import SourceLostError

TIMEOUT, CORRUPTION, OVERFLOW = -1, -3, -4
LIBRARY_VARIABLE = "ROTORWAVE_SOAPY_LIBRARY"

_RX = 1
_HAS_TIME = 1 << 2
_OLDEST_API = (0, 8)


class Range(NamedTuple):
    low: float
    high: float

    def nearest(self, value: float) -> float:
        return min(max(value, self.low), self.high)


class _Range(ctypes.Structure):
    _fields_ = (("minimum", c_double), ("maximum", c_double), ("step", c_double))


class _Kwargs(ctypes.Structure):
    _fields_ = (("size", c_size_t), ("keys", POINTER(c_char_p)), ("values", POINTER(c_char_p)))

    def to_dict(self) -> dict[str, str]:
        return {_text(self.keys[index]): _text(self.values[index]) for index in range(self.size)}


_CHANNEL = (c_void_p, c_int, c_size_t)
_STREAM = (c_void_p, c_void_p)
_LENGTH = POINTER(c_size_t)
_TIME = ctypes.c_longlong
# The result, then the arguments, of each SoapySDRDevice_ function.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "lastStatus": (c_int,),
    "lastError": (c_char_p,),
    "enumerateStrArgs": (POINTER(_Kwargs), c_char_p, _LENGTH),
    "make": (c_void_p, POINTER(_Kwargs)),
    "unmake": (c_int, c_void_p),
    "getNumChannels": (c_size_t, c_void_p, c_int),
    "getNativeStreamFormat": (c_void_p, *_CHANNEL, POINTER(c_double)),
    "setSampleRate": (c_int, *_CHANNEL, c_double),
    "getSampleRate": (c_double, *_CHANNEL),
    "getSampleRateRange": (POINTER(_Range), *_CHANNEL, _LENGTH),
    "setBandwidth": (c_int, *_CHANNEL, c_double),
    "getBandwidth": (c_double, *_CHANNEL),
    "getBandwidthRange": (POINTER(_Range), *_CHANNEL, _LENGTH),
    "setFrequency": (c_int, *_CHANNEL, c_double, c_void_p),
    "getFrequency": (c_double, *_CHANNEL),
    "getFrequencyRange": (POINTER(_Range), *_CHANNEL, _LENGTH),
    "listAntennas": (POINTER(c_char_p), *_CHANNEL, _LENGTH),
    "setAntenna": (c_int, *_CHANNEL, c_char_p),
    "listGains": (POINTER(c_char_p), *_CHANNEL, _LENGTH),
    "hasGainMode": (c_bool, *_CHANNEL),
    "setGainMode": (c_int, *_CHANNEL, c_bool),
    "getGainMode": (c_bool, *_CHANNEL),
    "setGain": (c_int, *_CHANNEL, c_double),
    "getGain": (c_double, *_CHANNEL),
    "getGainRange": (_Range, *_CHANNEL),
    "setGainElement": (c_int, *_CHANNEL, c_char_p, c_double),
    "getGainElement": (c_double, *_CHANNEL, c_char_p),
    "getGainElementRange": (_Range, *_CHANNEL, c_char_p),
    "setupStream": (c_void_p, c_void_p, c_int, c_char_p, _LENGTH, c_size_t, POINTER(_Kwargs)),
    "activateStream": (c_int, *_STREAM, c_int, _TIME, c_size_t),
    "deactivateStream": (c_int, *_STREAM, c_int, _TIME),
    "closeStream": (c_int, *_STREAM),
    "readStream": (
        *(c_int, *_STREAM, POINTER(c_void_p), c_size_t),
        *(POINTER(c_int), POINTER(_TIME), ctypes.c_long),
    ),
}
# The same for the other functions, after SoapySDR.
_OTHER_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "_errToStr": (c_char_p, c_int),
    "_free": (None, c_void_p),
    "_listModules": (POINTER(c_char_p), _LENGTH),
    "_getLoaderResult": (_Kwargs, c_char_p),
    "Strings_clear": (None, c_void_p, c_size_t),
    "Kwargs_fromString": (_Kwargs, c_char_p),
    "Kwargs_set": (c_int, POINTER(_Kwargs), c_char_p, c_char_p),
    "Kwargs_clear": (None, POINTER(_Kwargs)),
    "KwargsList_clear": (None, POINTER(_Kwargs), c_size_t),
}


@cache
def _library() -> ctypes.CDLL:
    path = os.environ.get(LIBRARY_VARIABLE) or ctypes.util.find_library("SoapySDR")
    try:
        library = ctypes.CDLL(path or "libSoapySDR.so.0.8")
    except OSError as error:
        raise MissingExtraError(
            "A soapy: source needs the SoapySDR library and the radio's driver. On Debian, run: "
            "sudo apt install soapysdr-tools soapysdr-module-all. That has no driver for a Pluto "
            f"or an SDRplay. If the library is elsewhere, set {LIBRARY_VARIABLE} to its path."
        ) from error
    library.SoapySDR_getAPIVersion.restype = c_char_p
    version = library.SoapySDR_getAPIVersion().decode()
    if tuple(map(int, version.split(".")[:2])) < _OLDEST_API:
        raise MissingExtraError(f"SoapySDR {version} is too old. Install 0.8 or newer.")
    of_devices = {f"Device_{name}": signature for name, signature in _SIGNATURES.items()}
    for name, (result, *arguments) in (of_devices | _OTHER_SIGNATURES).items():
        function = getattr(library, f"SoapySDR{name}")
        function.restype, function.argtypes = result, arguments
    return library


def parse_arguments(text: str) -> dict[str, str]:
    """``KEY=VALUE,KEY=VALUE``, as SoapySDR itself reads it."""
    return _take_kwargs(_library().SoapySDRKwargs_fromString(os.fsencode(text)))


def find_devices(arguments: str = "") -> list[dict[str, str]]:
    """The arguments of each radio that a driver finds. Some drivers ask the local network."""
    count = c_size_t()
    found = _call("enumerateStrArgs", os.fsencode(arguments), byref(count))
    devices = [kwargs.to_dict() for kwargs in found[: count.value]]
    _library().SoapySDRKwargsList_clear(found, count)
    return devices


def installed_drivers() -> dict[str, str]:
    """Each driver's name, with the reason if it did not load. Call `find_devices` first."""
    library, count, drivers = _library(), c_size_t(), dict[str, str]()
    for path in _take_strings(library.SoapySDR_listModules(byref(count)), count):
        for name, error in _take_kwargs(library.SoapySDR_getLoaderResult(path.encode())).items():
            # A second copy of a driver fails to load, and does no harm.
            drivers[name] = drivers.get(name, error) and error
    return drivers


def _text(raw: bytes) -> str:
    return raw.decode(errors="replace")


def _take_strings(strings: Any, count: c_size_t) -> list[str]:
    texts = list(map(_text, strings[: count.value]))
    _library().SoapySDRStrings_clear(byref(strings), count)
    return texts


def _take_kwargs(kwargs: _Kwargs) -> dict[str, str]:
    arguments = kwargs.to_dict()
    _library().SoapySDRKwargs_clear(kwargs)
    return arguments


@contextmanager
def _as_kwargs(arguments: Mapping[str, str]) -> Iterator[_Kwargs]:
    kwargs = _Kwargs()
    try:
        for key, value in arguments.items():
            _library().SoapySDRKwargs_set(kwargs, key.encode(), value.encode())
        yield kwargs
    finally:
        _library().SoapySDRKwargs_clear(kwargs)


def _call(function: str, *arguments: Any) -> Any:
    library = _library()
    result = getattr(library, f"SoapySDRDevice_{function}")(*arguments)
    if library.SoapySDRDevice_lastStatus():
        reason = _text(library.SoapySDRDevice_lastError())
        raise SourceLostError(f"its driver says: {reason.strip()}")
    return result


class Device:
    """One receive channel. A call that the driver refuses raises `SourceLostError`."""

    def __init__(self, arguments: Mapping[str, str], channel: int) -> None:
        self._library, self._channel = _library(), channel
        self._stream: int | None = None
        with _as_kwargs(arguments) as kwargs:
            self._handle = _call("make", kwargs)
        if channel >= (count := _call("getNumChannels", self._handle, _RX)):
            self.close()
            raise InputError(f"it has {count} receive channel(s), and so no channel {channel}")

    def ask(self, function: str, *arguments: Any) -> Any:
        """Call a function that takes the device, the direction and the channel."""
        return _call(function, self._handle, _RX, self._channel, *arguments)

    def names(self, function: str) -> list[str]:
        count = c_size_t()
        return _take_strings(self.ask(function, byref(count)), count)

    def ranges(self, function: str) -> list[Range]:
        """A driver that has only a list of values gives each as a range of no width."""
        count = c_size_t()
        found = self.ask(function, byref(count))
        ranges = [Range(span.minimum, span.maximum) for span in found[: count.value]]
        self._library.SoapySDR_free(found)
        return ranges

    def gain_range_db(self, stage: str) -> Range | None:
        """Of all stages together, where ``stage`` is empty. None if the driver does not say."""
        span = (
            self.ask("getGainElementRange", stage.encode()) if stage else self.ask("getGainRange")
        )
        return Range(span.minimum, span.maximum) if span.minimum < span.maximum else None

    def native_format(self) -> tuple[str, float]:
        """Its name, such as CS16, and its full scale."""
        full_scale = c_double()
        text = self.ask("getNativeStreamFormat", byref(full_scale))
        name = ctypes.string_at(text).decode()
        self._library.SoapySDR_free(text)
        return name, full_scale.value

    def start(self, stream_format: str, arguments: Mapping[str, str]) -> None:
        channels = byref(c_size_t(self._channel))
        with _as_kwargs(arguments) as kwargs:
            self._stream = _call(
                "setupStream", self._handle, _RX, stream_format.encode(), channels, 1, kwargs
            )
        if code := _call("activateStream", self._handle, self._stream, 0, 0, 0):
            raise SourceLostError(f"its stream does not start ({self._describe(code)})")

    def read(self, address: int, samples: int, timeout_s: float) -> tuple[int, int | None]:
        """The count or a passing error's code, and the first sample's time in ns if it has one."""
        flags, time_ns = c_int(), _TIME()
        result = _call(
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

    def _describe(self, code: int) -> str:
        return self._library.SoapySDR_errToStr(code).decode()
