PYTHON ?= python3
TOOLS := .venv/bin

.PHONY: benchmarks demo test test-gnuradio

demo: .venv-demo/ready
	.venv-demo/bin/rotorwave demo

# Each test process has one core, so more threads would only wait for each other.
test: .venv/ready
	$(TOOLS)/ruff check .
	$(TOOLS)/ruff format --check .
	$(TOOLS)/mypy
	$(TOOLS)/lint-imports
	OMP_NUM_THREADS=1 $(TOOLS)/pytest -n 2 --dist loadfile

# Run it on an idle machine. It goes on past a missed target, and fails at the end.
benchmarks: .venv/ready
	status=0; for script in benchmarks/*_speed.py; do $(TOOLS)/python $$script || status=1; done; exit $$status

# Needs the system's gnuradio package, which is too large for every run of CI.
GNURADIO_PYTHON ?= /usr/bin/python3
test-gnuradio: .venv/ready
	GNURADIO_PYTHON=$(GNURADIO_PYTHON) $(TOOLS)/pytest tests/monitoring/test_gnuradio.py

# The demo needs only the core, which spares a newcomer the download of torch.
.venv-demo/ready: TARGET := .
.venv/ready: TARGET := .[dev]

.venv/ready .venv-demo/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --no-compile --constraint constraints.txt --editable "$(TARGET)"
	touch $@
