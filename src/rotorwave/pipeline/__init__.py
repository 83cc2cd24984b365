"""The one loop of `scan`, `watch` and `calibrate`: blocks in; emitters, aircraft, problems out."""
