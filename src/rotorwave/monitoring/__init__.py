"""The scan pipeline."""
