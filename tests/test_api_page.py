import dataclasses
import re
from importlib import import_module
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[1] / "docs" / "api.md"


def public_names(module):
    for name in module.__all__:
        yield name
        thing = getattr(module, name)
        if isinstance(thing, type) and not issubclass(thing, Exception):
            yield from (member for member in vars(thing) if not member.startswith("_"))
        if dataclasses.is_dataclass(thing):
            yield from (field.name for field in dataclasses.fields(thing))


@pytest.mark.parametrize("module", ["pplbench", "pplbench.worker", "pplbench.testing"])
def test_every_public_name_is_documented(module):
    documented = set(re.findall(r"`(\w+)[`(]", PAGE.read_text()))
    assert set(public_names(import_module(module))) - documented == set()
