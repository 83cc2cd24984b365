"""A second signal generator, to test the detector on what it was not built from.

It shares no code and no table with rotorwave's simulator. Preambles, pilots, pulse shapes, burst
lengths, hop orders and the places of replies are drawn afresh for each transmitter, and what the
literature leaves open (Lightbridge's waveform, for one) is filled in differently.
"""

from airwaves import cellular, household, narrowband, trials, wifi
from airwaves.air import Air
from airwaves.aircraft import DJI_MODELS, Aircraft, dji_aircraft
from airwaves.captures import (
    Packet,
    published_boxes,
    real_drone_signals,
    real_packets,
    real_recordings,
)
from airwaves.links import radios
from airwaves.newer_links import newer_radios
from airwaves.radio import Radio, Reply, on_grid
from airwaves.random_links import random_control_link, random_video_link
from airwaves.scenes import LOOK_ALIKES, crowd
from airwaves.scoring import detect, overlap
from airwaves.waveforms import droneid, fsk, gaussian, lora, ofdm, video

__all__ = [
    "DJI_MODELS",
    "LOOK_ALIKES",
    "Air",
    "Aircraft",
    "Packet",
    "Radio",
    "Reply",
    "cellular",
    "crowd",
    "detect",
    "dji_aircraft",
    "droneid",
    "fsk",
    "gaussian",
    "household",
    "lora",
    "narrowband",
    "newer_radios",
    "ofdm",
    "on_grid",
    "overlap",
    "published_boxes",
    "radios",
    "random_control_link",
    "random_video_link",
    "real_drone_signals",
    "real_packets",
    "real_recordings",
    "trials",
    "video",
    "wifi",
]
