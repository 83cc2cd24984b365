"""What is known of each SoapySDR driver that it does not say itself. All is from their sources."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

# A Python reader may be held up this long, so a driver should keep as much.
_BUFFERED_S = 0.2


def _bladerf_buffers(sample_rate_hz: float) -> dict[str, str]:
    # Sixteen transfers of this length stay within the 16 MB that Linux allows USB.
    buffers = 100
    samples = 1024 * math.ceil(_BUFFERED_S * sample_rate_hz / buffers / 1024)
    return {"buffers": str(buffers), "buflen": str(max(samples, 4096)), "transfers": "16"}


def _hackrf_buffers(sample_rate_hz: float) -> dict[str, str]:
    return {"buffers": str(max(15, math.ceil(_BUFFERED_S * sample_rate_hz / 131_072)))}


@dataclass(frozen=True)
class Driver:
    """``usb_ids`` are its radios' ``vendor:product``, and ``install`` says how to get it."""

    radio: str = ""
    usb_ids: tuple[str, ...] = ()
    install: str = ""
    # The highest rate that is chosen unasked: what its cable carries without loss.
    usual_rate_hz: float = 20e6
    # It also runs between the rates that it lists.
    any_rate: bool = False
    # It reads back no filter, and takes the widest of its list within this share of the rate.
    filter_share: float | None = None
    # It reads back the gain that was asked for, and rounds it down to these steps.
    gain_steps_db: Mapping[str, float] = field(default_factory=dict)
    device_arguments: Mapping[str, str] = field(default_factory=dict)
    stream_arguments: Callable[[float], dict[str, str]] = lambda _: {}


def _apt(module: str) -> str:
    return f"On Debian, run: sudo apt install soapysdr-module-{module}"


DRIVERS = {
    "airspy": Driver("Airspy", ("1d50:60a1",), _apt("airspy")),
    "bladerf": Driver(
        "bladeRF",
        ("2cf0:5246", "2cf0:5250", "1d50:6066"),
        _apt("bladerf"),
        stream_arguments=_bladerf_buffers,
    ),
    "hackrf": Driver(
        "HackRF",
        ("1d50:6089",),
        _apt("hackrf"),
        any_rate=True,
        filter_share=0.75,
        gain_steps_db={"LNA": 8, "VGA": 2, "AMP": 14},
        stream_arguments=_hackrf_buffers,
    ),
    "lime": Driver("LimeSDR", ("1d50:6108",), _apt("lms7")),
    "plutosdr": Driver(
        "ADALM-Pluto",
        ("0456:b673",),
        "Build SoapyPlutoSDR, which soapysdr-module-all lacks",
        usual_rate_hz=6e6,
        any_rate=True,
    ),
    "rtlsdr": Driver(
        "RTL-SDR", ("0bda:2832", "0bda:2838"), _apt("rtlsdr"), usual_rate_hz=2.4e6, any_rate=True
    ),
    "sdrplay": Driver(
        "SDRplay",
        ("1df7:2500", "1df7:3000", "1df7:3010", "1df7:3020", "1df7:3030"),
        "Install SDRplay's API and build SoapySDRPlay3, which soapysdr-module-all lacks",
        usual_rate_hz=8e6,
    ),
    "uhd": Driver(
        "USRP",
        ("2500:0020", "2500:0021", "2500:0022"),
        _apt("uhd"),
        # A B200's own 16 frames last under 2 ms at 20 MS/s.
        device_arguments={"num_recv_frames": "512"},
    ),
}


def driver_named(name: str) -> Driver:
    return DRIVERS.get(name, Driver())
