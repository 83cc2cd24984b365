"""The examples in the docstrings."""

import doctest
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import rotorwave

PACKAGE = Path(rotorwave.__file__).parent
MODULES = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(PACKAGE.rglob("*.py"))
    if b">>>" in path.read_bytes()
]


@pytest.mark.parametrize("name", MODULES)
def test_the_examples_give_what_they_show(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = doctest.testmod(import_module(name), extraglobs={"np": np, "rotorwave": rotorwave})
    assert results.attempted
    assert not results.failed
