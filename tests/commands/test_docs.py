"""The commands and code that the docs show."""

import re
import shlex
from pathlib import Path

import pytest
import typer.main

from rotorwave.cli.main import app
from rotorwave.simulation import write_dataset, write_scene

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    found = re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M)
    return [text for kind, text in found if kind == language]


def commands(page):
    text = "".join(blocks(page, "") + blocks(page, "sh")).replace("\\\n", "")
    lines = re.findall(r"(?:^|\|)\s*rotorwave (.*)", text, re.M)
    return [shlex.split(line, comments=True) for line in lines]


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_all(run, lines):
    assert lines
    for arguments in lines:
        finished = run(*arguments)
        assert finished.status == 0, (arguments, finished.err)


def test_the_readme(run):
    classes = ["background", "dji-mini-3"]
    write_dataset("recordings", classes=classes, runs=2, duration_s=0.02)
    scene = write_scene("scene", duration_s=0.05, sample_format="ci8")
    scene.with_suffix(".sigmf-data").rename("capture.cs8")
    lines = commands("README.md")
    # The page is served until it is stopped.
    run_all(run, [x + ["--duration", 0.2] * (x[0] == "watch") for x in lines])


def test_the_research_guide(run):
    run_all(run, commands("docs/research.md"))


@pytest.mark.parametrize("page", [x for x in PAGES if blocks(x, "python")], ids=lambda x: x.stem)
def test_python_examples(page):
    write_scene("capture", duration_s=0.02)
    exec("\n".join(blocks(page, "python")), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda x: x.stem)
def test_every_flag_and_link_exists(page):
    for arguments in commands(page):
        command = typer.main.get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[arguments.pop(0)]
        known = {name for option in command.params for name in option.opts}
        assert {word for word in arguments if word.startswith("--")} <= known
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", x).lower().replace(" ", "-") for x in headings]
