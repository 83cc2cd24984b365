"""Estimating a burst's modulation from its samples, with no table at hand."""
