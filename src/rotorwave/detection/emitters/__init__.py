"""Sorting bursts into emitters and measuring each, with no table at hand."""
