"""Each public name is documented in its module's part of the page, and each member by its class."""

import dataclasses
import re
from collections import defaultdict
from importlib import import_module
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[1] / "docs" / "api.md").read_text()


def names_in(text):
    return re.findall(r"`(\w+)[`(]", text)


def part_about(module, page):
    """All before the first heading that names a module is about `pplbench` itself."""
    parts = ["pplbench", *re.split(r"^## `([\w.]+)`$", page, flags=re.M)]
    return dict(zip(parts[::2], parts[1::2], strict=True))[module]


def entries(part):
    """The names that have a place of their own, each with the names that are mentioned there."""
    found, paragraph = defaultdict(set), []
    for block in part.strip().split("\n\n"):
        if not block.startswith("|"):
            paragraph = names_in(block)
            found.update({name: set() for name in paragraph if name.islower()} | found)
            continue
        header, _, *rows = (line.split("|")[1:-1] for line in block.splitlines())
        if header[0].strip() in ("method", "member"):  # The paragraph above names their class.
            found[paragraph[0]].update(paragraph, *(names_in(row[0]) for row in rows))
            continue
        owners = []
        for first, *others in rows:
            owners = names_in(first) or owners  # An empty cell continues the row above.
            for owner in owners:
                found[owner].update(*map(names_in, others))
    return found


def members(thing):
    if isinstance(thing, type) and not issubclass(thing, Exception):
        yield from (member for member in vars(thing) if not member.startswith("_"))
    if dataclasses.is_dataclass(thing):
        yield from (field.name for field in dataclasses.fields(thing))


def undocumented(module, page):
    found, module = entries(part_about(module, page)), import_module(module)
    missing = set(module.__all__) - found.keys()
    for name in set(module.__all__) - missing:
        missing |= {f"{name}.{m}" for m in members(getattr(module, name)) if m not in found[name]}
    return missing


@pytest.mark.parametrize("module", ["pplbench", "pplbench.worker", "pplbench.testing"])
def test_every_public_name_is_documented(module):
    assert undocumented(module, PAGE) == set()


@pytest.mark.parametrize(
    ("module", "row", "name"),
    [
        ("pplbench", "| `load(folder)`", "load"),
        ("pplbench", "| `Score`", "Score"),
        ("pplbench", "| `extras(label", "Run.extras"),
        ("pplbench", "| | `backend`", "Method.backend"),
        ("pplbench.worker", "| | `tools`", "Settings.tools"),
    ],
)
def test_a_namesake_elsewhere_does_not_hide_a_missing_row(module, row, name):
    page = "\n".join(line for line in PAGE.splitlines() if not line.startswith(row))
    assert name.rpartition(".")[2] in names_in(page)
    assert undocumented(module, page) == {name}
