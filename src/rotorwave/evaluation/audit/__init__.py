"""Studies of what a score rests on. Each is written once, for any model and any catalog."""
