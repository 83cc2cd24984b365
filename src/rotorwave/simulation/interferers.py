"""The household signals that scenes and training copies are disturbed with."""

from rotorwave.links import Mode, find_mode
from rotorwave.simulation.receiver import Receiver
from rotorwave.simulation.transmitter import channels_in_view

# Listed here, so that a new mode in the table changes no seeded dataset and no trained model.
_MODES = {
    "wifi": ("11n", "11g", "11b"),
    "bluetooth": ("classic", "classic-3-slot", "classic-voice", "ble", "ble-advertising", "ble-2m"),
    "zigbee": ("o-qpsk",),
    "microwave-oven": ("50hz", "60hz"),
}


def interferer_modes(link: str, receiver: Receiver) -> list[Mode]:
    """The modes of a household link that serve as interference and have a channel in view."""
    modes = (find_mode(f"{link}:{name}") for name in _MODES[link])
    return [mode for mode in modes if channels_in_view(mode, receiver)]
