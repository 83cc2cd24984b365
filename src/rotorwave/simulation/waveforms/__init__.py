"""Baseband waveforms of unit power, each of which can be sampled at any instants."""
