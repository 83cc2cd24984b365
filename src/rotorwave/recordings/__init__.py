"""Lazy recordings, and one module per file format."""
