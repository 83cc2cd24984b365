"""Running sensors, a broker and a browser, for the tests and the benchmarks."""
