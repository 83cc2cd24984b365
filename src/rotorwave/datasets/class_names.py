"""Which class names mean that no drone is there, however they are spelled."""

import re
from functools import cache

from rotorwave.links import link_table

_NEGATION = r"(?:no|not|non|without)(?:an?)?(?:drone|uav|uas|aircraft|signal|transmi[a-z]+|tx)s?"
_ABSENCE = (
    rf"{_NEGATION}|dronefree|background|bg|bkg|noise|awgn|ambient|baseline|empty|silence|silent"
    "|quiet|nothing|none|negative|interference|clutter|environment"
)
# Other words for the table's harmless links.
_TRAFFIC = (
    r"wlan|(?:ieee)?80211[a-z]{0,2}|(?:ieee)?802154|ble|bt|microwave|oven|lte|[45]g(?:nr)?|gsm"
    "|dect|lorawan|cellular|lora"
)
_FILLER = r"rf|only|and|floor|traffic|signals?|band|activit(?:y|ies)|classic|[mg]hz|\d"


def is_background(name: str) -> bool:
    """Such as `background`, `No Drone` or `noise_floor`."""
    return _consists_of(name, _ABSENCE)


def is_harmless(name: str) -> bool:
    """Background, or a harmless link such as `WiFi_5` or `bt+wifi`; but not `wifi-drone`."""
    links = [_squeezed(link.name) for link in link_table().values() if not link.drone]
    return _consists_of(name, "|".join([_ABSENCE, _TRAFFIC, *links]))


@cache
def _consists_of(name: str, words: str) -> bool:
    pattern = f"(?:{_FILLER})*(?:{words})(?:{words}|{_FILLER})*"
    return bool(re.fullmatch(pattern, _squeezed(name)[:64]))


def _squeezed(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
