"""Programs that were written against a release keep working. `surface.json` is from 8ce11af."""

import json
from pathlib import Path

import pytest

from tests.released import surface

RELEASED = json.loads(Path(__file__).with_name("surface.json").read_text())
CIRCUITS = "pplbench_pfc"  # It imports PyTorch.
# A default that gave wrong results, and an argument that became optional
AMENDED = {
    "ppl numpyro pathfinder.ftol": RELEASED["ppl numpyro pathfinder.ftol"] | {"default": 2e-12},
    "ppl numpyro pathfinder.maxiter": {"default": 1000, "minimum": 1},
    "pplbench compare argument 1": ["Store", "?", None],
}


def released_facts(circuits):
    facts = RELEASED | AMENDED
    return {k: fact for k, fact in facts.items() if k.startswith(f"{CIRCUITS}.") == circuits}


def test_all_that_was_released_still_holds():
    current = surface.as_json(
        *(surface.module_facts(module) for module in surface.MODULES if module != CIRCUITS),
        surface.command_facts(),
        surface.spec_facts(),
        surface.run_facts(),
    )
    assert surface.breaks(released_facts(circuits=False), current) == {}


@pytest.mark.ppl
def test_the_released_circuit_library_still_holds():
    current = surface.as_json(surface.module_facts(CIRCUITS))
    assert released_facts(circuits=True)
    assert surface.breaks(released_facts(circuits=True), current) == {}


@pytest.mark.parametrize(
    ("changed", "is_break"),
    [
        (lambda spec, out=None, *, jobs=1: None, False),
        (lambda spec, out=None, more=0, *, new=0, jobs=1: None, False),
        (lambda spec=None, out=None, *, jobs=1: None, False),
        (lambda source, out=None, *, jobs=1: None, True),
        (lambda spec, more=0, out=None, *, jobs=1: None, True),
        (lambda spec, *, out=None, jobs=1: None, True),
        (lambda spec, out=None, *, jobs=2: None, True),
        (lambda spec, out=None, *, jobs=1, needed: None, True),
        (lambda spec, out=None: None, True),
    ],
)
def test_only_a_compatible_signature_passes(changed, is_break):
    released = surface.as_json(surface.object_facts("f", lambda spec, out=None, *, jobs=1: None))
    current = surface.as_json(surface.object_facts("f", changed))
    assert bool(surface.breaks(released, current)) == is_break


@pytest.mark.parametrize(
    "planted",
    [
        {"pplbench report --export allows": ["md"]},
        {"spec.trials": {"default": 2}},
        {"spec requires": ["model", "ppls", "seed"]},
        {"pplbench.Model of subclasses requires": ["evaluate"]},
        {"row keys in order": RELEASED["row keys in order"][::-1]},
        {"row keys in order": RELEASED["row keys in order"][1:]},
        {"seeds of repeats": ["data 1"]},
    ],
)
def test_other_breaks_are_noticed(planted):
    assert surface.breaks(RELEASED, RELEASED | planted).keys() == planted.keys()
