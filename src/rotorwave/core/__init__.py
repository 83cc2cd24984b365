"""Plumbing that every other package uses: errors, units, files, cache, threads."""
