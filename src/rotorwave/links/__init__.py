"""The table of radio links and their physical parameters, and the aircraft that use them."""

from rotorwave.links.schema import Aircraft, Link, Mode
from rotorwave.links.table import aircraft_table, find_mode, link_table, load_links
from rotorwave.links.writer import format_link, save_link

__all__ = [
    "Aircraft",
    "Link",
    "Mode",
    "aircraft_table",
    "find_mode",
    "format_link",
    "link_table",
    "load_links",
    "save_link",
]
