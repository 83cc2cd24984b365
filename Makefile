PYTHON ?= python3
TOOLS := .venv/bin

.PHONY: demo test

demo: .venv-demo/ready
	.venv-demo/bin/rotorwave demo

test: .venv/ready
	$(TOOLS)/ruff check .
	$(TOOLS)/ruff format --check .
	$(TOOLS)/mypy
	$(TOOLS)/lint-imports
	$(TOOLS)/pytest -n 2 --dist loadfile

# The demo needs only the core, which spares a newcomer the download of torch.
.venv-demo/ready: TARGET := .
.venv/ready: TARGET := .[dev]

.venv/ready .venv-demo/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --no-compile --constraint constraints.txt --editable "$(TARGET)"
	touch $@
