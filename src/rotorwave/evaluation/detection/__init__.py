"""Scoring a detector's boxes against annotations, and writing both for image detectors."""
