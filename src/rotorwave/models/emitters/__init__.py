"""Naming each aircraft by its own emitters, whatever else is on the air."""
