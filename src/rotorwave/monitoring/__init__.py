"""The scan pipeline, and the live sensor around it: sources, alerts and outputs."""
