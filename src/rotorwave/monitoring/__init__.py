"""The live sensor around the pipeline: sources, alerts and outputs."""
