"""The radios that are attached and the drivers that are installed, and where they do not match."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rotorwave.core.errors import MissingExtraError
from rotorwave.monitoring.sources.soapy_drivers import DRIVERS
from rotorwave.monitoring.sources.soapy_library import find_devices, installed_drivers
from rotorwave.pipeline.problems import Problem

# Where Linux lists them. Elsewhere a radio without its driver goes unseen.
USB_DEVICES = Path("/sys/bus/usb/devices")
# Its devices are sound cards.
_NO_RADIOS = ("audio",)


@dataclass(frozen=True)
class FoundRadio:
    """``source`` is what the commands take."""

    source: str
    driver: str
    label: str


@dataclass(frozen=True)
class Inventory:
    """``missing_drivers`` says how to install each that is known and absent."""

    radios: tuple[FoundRadio, ...]
    drivers: tuple[str, ...]
    missing_drivers: dict[str, str]
    problems: tuple[Problem, ...]


def take_inventory() -> Inventory:
    devices, errors, problems = list[dict[str, str]](), dict[str, str](), list[Problem]()
    try:
        devices = [found for found in find_devices() if found["driver"] not in _NO_RADIOS]
        errors = installed_drivers()
    except MissingExtraError as error:
        problems.append(Problem("no-library", str(error), deaf=True))
    counts = Counter(found["driver"] for found in devices)
    radios = tuple(_radio(found, alone=counts[found["driver"]] == 1) for found in devices)
    missing = {name: driver.install for name, driver in DRIVERS.items() if name not in errors}
    for name, reason in errors.items():
        if reason:
            message = f"The {name} driver does not load: {reason}. Install or build it again."
            problems.append(Problem("broken-driver", message))
    plugged_in = set(_usb_ids())
    for name, driver in DRIVERS.items():
        if plugged_in.isdisjoint(driver.usb_ids) or counts[name] or errors.get(name):
            continue
        found = f"One {driver.radio} is plugged in, but"
        if name in missing:
            message = f"{found} its driver is missing. {driver.install}"
            problems.append(Problem("missing-driver", message))
        else:
            message = (
                f"{found} its driver cannot open it. Close other programs that use it, and check "
                "that you may use it: on Debian, that you are in the group plugdev."
            )
            problems.append(Problem("radio-unusable", message))
    if not (radios or problems):
        message = "No radio was found. Check its cable and power, and that its driver is installed."
        problems.append(Problem("no-radio", message, deaf=True))
    drivers = tuple(sorted(name for name, reason in errors.items() if not reason))
    return Inventory(radios, drivers, missing, tuple(problems))


def _radio(found: dict[str, str], *, alone: bool) -> FoundRadio:
    driver = found["driver"]
    which = [f",{key}={found[key]}" for key in ("serial", "uri") if found.get(key) and not alone]
    return FoundRadio(f"soapy:driver={driver}{''.join(which[:1])}", driver, found.get("label", ""))


def _usb_ids() -> Iterator[str]:
    for vendor in USB_DEVICES.glob("*/idVendor"):
        # It may be unplugged meanwhile.
        with suppress(OSError):
            product = vendor.with_name("idProduct")
            yield f"{vendor.read_text().strip()}:{product.read_text().strip()}"
