"""Naming a measured emitter: every table entry is scored by one rule, and the best must win."""
