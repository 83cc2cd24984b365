"""The public verbs, which wire the packages together."""
