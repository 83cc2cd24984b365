"""A second signal generator, to test the detector on what it was not built from.

It shares no code and no table with rotorwave's simulator. Preambles, pilots, pulse shapes, burst
lengths, hop orders and the places of replies are drawn afresh for each transmitter, and what the
literature leaves open (Lightbridge's waveform, for one) is filled in differently.
"""

from airwaves import household
from airwaves.air import Air
from airwaves.captures import Packet, published_boxes, real_drone_signals, real_packets
from airwaves.links import Radio, radios
from airwaves.scoring import detect, overlap
from airwaves.waveforms import droneid, fsk, gaussian, lora, ofdm, video

__all__ = [
    "Air",
    "Packet",
    "Radio",
    "detect",
    "droneid",
    "fsk",
    "gaussian",
    "household",
    "lora",
    "ofdm",
    "overlap",
    "published_boxes",
    "radios",
    "real_drone_signals",
    "real_packets",
    "video",
]
