"""Finding radios, trying a source, and saying what is wrong with it."""
