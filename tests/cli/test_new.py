"""`acceptance/test_installed.py` installs these projects and runs their tests."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import tomllib


@pytest.mark.parametrize(("kind", "most_lines"), [("sampler", 20), ("model", 60), ("ppl", 80)])
def test_a_project_is_short_and_tidy(cli, kind, most_lines):
    assert cli("new", kind, "My-idea").status == 0
    folder = Path("My-idea")
    code = "".join(file.read_text() for file in folder.glob("pplbench_my_idea/*.py"))
    assert 10 < len(code.splitlines()) <= most_lines
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    assert project["name"] == "pplbench-my-idea"
    assert "My-idea" in json.dumps(json.loads((folder / "spec.json").read_text()))
    ruff = [sys.executable, "-m", "ruff", "check", "--isolated", "--select=E9,F", folder]
    subprocess.run(ruff, check=True)


@pytest.mark.parametrize("name", ["", "../up", "a b", "2fast", "a__b", "a_", "é", "a\n", "x" * 41])
def test_a_name_that_no_package_can_have_is_refused(cli, name):
    result = cli("new", "model", name)
    assert result.status == 2 and "cannot name a package" in result.err
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("kind", "name"), [("model", "noisy_or_topic"), ("ppl", "pymc3"), ("sampler", "crowd")]
)
def test_a_name_in_use_is_refused(cli, kind, name):
    result = cli("new", kind, name)
    assert result.status == 2 and "already uses" in result.err


def test_an_existing_folder_is_left_alone(cli):
    Path("mine").mkdir()
    assert cli("new", "sampler", "mine").status == 2
    assert not list(Path("mine").iterdir())
