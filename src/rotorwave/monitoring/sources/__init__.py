"""Where live samples come from: pipes, files, GNU Radio, SoapySDR radios and the simulator."""

import re
import sys
from functools import partial
from pathlib import Path

from rotorwave.core.errors import InputError, import_extra, warn
from rotorwave.datasets.recipes import open_recording
from rotorwave.monitoring.settings import Settings
from rotorwave.monitoring.source_names import NAMED, is_stream, soapy_arguments
from rotorwave.monitoring.sources.growing_file import FollowedFile, file_of
from rotorwave.monitoring.sources.pipes import PipeSource
from rotorwave.monitoring.sources.replay import Replay
from rotorwave.monitoring.sources.source import Source
from rotorwave.recordings.file_names import read_name
from rotorwave.recordings.sample_format import SampleFormat
from rotorwave.recordings.settings import ReadSettings

__all__ = ["Replay", "Source", "is_stream", "open_source", "read_settings"]

_KINDS = "a file, - for standard input, tcp://HOST:PORT for GNU Radio, soapy:driver=NAME or sim"
_CHECK_WRITER = "Check the program that writes to it."
_ZEROMQ = re.compile(r"(?:zmq[:+])?((?:tcp|ipc)://.*)|zmq://(.*)")


def open_source(settings: Settings, *, paced: bool | None = None) -> Source:
    """``paced`` says whether a file or the simulator runs in real time, if the settings do not."""
    name = settings.source
    if not name:
        raise InputError(f"There is no source. Give {_KINDS}.")
    if (arguments := soapy_arguments(name)) is not None:
        from rotorwave.monitoring.sources.soapy import open_soapy, warn_of_own_gain

        radio = open_soapy(name, arguments, settings)
        if settings.gain is None:
            warn_of_own_gain(radio)
        return radio
    for key in ("gain", "stream_args"):
        if getattr(settings, key) is not None:
            warn(f"{name}: --{key.replace('_', '-')} is ignored. Only a soapy: source can set it.")
    paced = paced if settings.pace is None else settings.pace
    if named := NAMED.fullmatch(name):
        from rotorwave.monitoring.sources.simulated import open_simulation

        names = [part.strip() for part in (named[2] or "").split(",") if part.strip()]
        return open_simulation(names, settings, paced=paced is not False)
    if address := _ZEROMQ.fullmatch(name):
        return _open_zeromq(name, address[1] or f"tcp://{address[2]}", settings)
    if "://" in name:
        raise InputError(f"{name.partition('://')[0]}:// is no kind of source. Give {_KINDS}.")
    if is_stream(name):
        return _open_pipe(name, settings)
    return _open_file(name, settings, paced=bool(paced))


def read_settings(settings: Settings) -> ReadSettings:
    return ReadSettings(settings.rate, _only_center_hz(settings), settings.format, settings.channel)


def _only_center_hz(settings: Settings) -> float | None:
    if settings.band or len(settings.freq) > 1:
        raise InputError(
            f"{settings.source}: cannot be retuned, so it takes one --freq and no --band. "
            "Only a soapy: source and sim step through several centres."
        )
    return next(iter(settings.freq), None)


def _open_file(name: str, settings: Settings, *, paced: bool) -> Source:
    reopen = partial(open_recording, name, read_settings(settings))
    replay = Replay.of(reopen(), live=settings.live, paced=paced, loop=settings.loop)
    if settings.live and not settings.loop and (path := file_of(replay.recording)):
        replay.advice = _CHECK_WRITER
        return FollowedFile(**vars(replay), path=path, reopen=reopen)
    return replay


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
        bandwidth_hz=settings.bandwidth,
        live=settings.live,
        # A shell's <(command) cannot be opened again, as a named pipe can.
        endless=bool(settings.live and path and not name.startswith(("/dev/fd", "/dev/std"))),
        advice=_CHECK_WRITER,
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
        bandwidth_hz=settings.bandwidth,
        live=True,
        endless=True,
        advice="Check that the flowgraph runs, with a ZMQ PUB or PUSH Sink at this address.",
    )
