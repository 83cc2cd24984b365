"""Scoring models on recordings that they have not seen."""
