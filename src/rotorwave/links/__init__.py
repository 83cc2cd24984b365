"""The table of radio links and their physical parameters, and the aircraft that use them."""

from rotorwave.links.schema import Aircraft, Link, Mode
from rotorwave.links.table import aircraft_table, find_mode, link_table, load_links

__all__ = ["Aircraft", "Link", "Mode", "aircraft_table", "find_mode", "link_table", "load_links"]
