"""From a recording to a model's input: tuning, segments, features and their cache."""
