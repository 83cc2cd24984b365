"""Where live samples come from: pipes, files, GNU Radio, SoapySDR radios and the simulator."""

import re
import sys
from pathlib import Path

from rotorwave.core.errors import InputError, import_extra, warn
from rotorwave.datasets.recipes import open_recording
from rotorwave.monitoring.settings import Settings
from rotorwave.monitoring.source_names import NAMED, is_stream
from rotorwave.monitoring.sources.pipes import PipeSource
from rotorwave.monitoring.sources.replay import Replay
from rotorwave.monitoring.sources.source import Source
from rotorwave.recordings.file_names import read_name
from rotorwave.recordings.sample_format import SampleFormat
from rotorwave.recordings.settings import ReadSettings

__all__ = ["Replay", "Source", "is_stream", "open_source", "read_settings"]

_KINDS = "a file, - for standard input, tcp://HOST:PORT for GNU Radio, soapy:driver=NAME or sim"
_ZEROMQ = re.compile(r"(?:zmq[:+])?((?:tcp|ipc)://.*)|zmq://(.*)")


def open_source(settings: Settings, *, paced: bool | None = None) -> Source:
    """``paced`` says whether a file or the simulator runs in real time, if the settings do not."""
    name = settings.source
    if not name:
        raise InputError(f"There is no source. Give {_KINDS}.")
    named = NAMED.fullmatch(name)
    if named and named[1] == "soapy":
        from rotorwave.monitoring.sources.soapy import open_soapy

        return open_soapy(name, named[2] or "", settings)
    if settings.gain is not None:
        warn(f"{name}: --gain is ignored. Only a soapy: source can set a radio's gain.")
    paced = paced if settings.pace is None else settings.pace
    if named:
        from rotorwave.monitoring.sources.simulated import open_simulation

        return open_simulation(
            [part.strip() for part in (named[2] or "").split(",") if part.strip()],
            sample_rate_hz=settings.rate,
            center_hz=_only_center_hz(settings),
            sample_format=settings.format,
            seed=settings.seed,
            live=settings.live,
            paced=paced is not False,
        )
    if address := _ZEROMQ.fullmatch(name):
        return _open_zeromq(name, address[1] or f"tcp://{address[2]}", settings)
    if "://" in name:
        raise InputError(f"{name.partition('://')[0]}:// is no kind of source. Give {_KINDS}.")
    if is_stream(name):
        return _open_pipe(name, settings)
    recording = open_recording(name, read_settings(settings))
    return Replay.of(recording, live=settings.live, paced=bool(paced), loop=settings.loop)


def read_settings(settings: Settings) -> ReadSettings:
    return ReadSettings(settings.rate, _only_center_hz(settings), settings.format, settings.channel)


def _only_center_hz(settings: Settings) -> float | None:
    if len(settings.freq) > 1:
        raise InputError(
            f"{settings.source}: cannot be retuned, so it takes one --freq. "
            "Only a soapy: source steps through several."
        )
    return next(iter(settings.freq), None)


def _open_pipe(name: str, settings: Settings) -> Source:
    path = None if name == "-" else Path(name)
    if not path and (sys.stdin is None or sys.stdin.isatty()):
        raise InputError(
            "Nothing is piped to standard input. Put a receiver before it, as in: "
            "hackrf_transfer -r - -f 2440000000 -s 20000000 | rotorwave watch - ..."
        )
    name, facts = name if path else "standard input", read_name(path or Path("-"))
    rate_hz = settings.rate or facts.sample_rate_hz
    sample_format = settings.format or (facts.format_name and SampleFormat.parse(facts.format_name))
    if not (rate_hz and sample_format):
        raise InputError(
            f"{name}: a pipe does not say what it carries. Give --rate and --format, such as "
            "--rate 20M --format ci8 for hackrf_transfer, and --freq."
        )
    return PipeSource(
        name,
        rate_hz,
        sample_format,
        (_only_center_hz(settings) or facts.center_frequency_hz,),
        path,
        live=settings.live,
        # A shell's <(command) cannot be opened again, as a named pipe can.
        endless=bool(settings.live and path and not name.startswith(("/dev/fd", "/dev/std"))),
        advice="Check the program that writes to it.",
    )


def _open_zeromq(name: str, endpoint: str, settings: Settings) -> Source:
    import_extra("zmq", extra="live", needed_for="A GNU Radio source")
    from rotorwave.monitoring.sources.zeromq import ZeromqSource

    address = re.fullmatch(r"ipc://.+|tcp://[\w.-]+:(\d{1,5})", endpoint, re.ASCII)
    if not (address and 0 < int(address[1] or 1) < 1 << 16):
        raise InputError(f"{name}: is no address to connect to. Write it as tcp://HOST:PORT.")
    if not settings.rate:
        raise InputError(f"{name}: ZeroMQ does not carry the sample rate. Give --rate, and --freq.")
    if not settings.format:
        warn(f"{name}: reading cf32, GNU Radio's complex type. --format chooses another.")
    return ZeromqSource(
        name,
        settings.rate,
        settings.format or SampleFormat.parse("cf32"),
        (_only_center_hz(settings),),
        endpoint,
        live=True,
        endless=True,
        advice="Check that the flowgraph runs, with a ZMQ PUB or PUSH Sink at this address.",
    )
