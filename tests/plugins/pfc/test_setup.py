import json
from pathlib import Path

import jsonschema
import pytest

from pplbench.registry.discovery import discover
from pplbench.spec.schema import full_schema

CONFIGS = sorted((Path(__file__).parents[3] / "configs" / "pfc").glob("*.json"))
SCHEMA = full_schema(discover())


@pytest.mark.parametrize("path", CONFIGS, ids=lambda path: path.stem)
def test_each_config_is_a_valid_spec(path):
    spec = json.loads(path.read_text())
    jsonschema.validate(spec, SCHEMA)
    assert len(spec["ppls"]) == 1 or not path.stem.startswith("best_")
