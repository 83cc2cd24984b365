"""Tests that look for one kind of waveform in a burst's samples."""
