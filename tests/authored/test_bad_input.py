"""A fault in a user's program or data is found before any sampling, and told in their terms."""

import json
from pathlib import Path

import pytest

import pplbench
from tests.authored.writing import custom, edited, stan

DATA = json.loads(edited("schools.json"))


def _refusal(spec):
    with pytest.raises(pplbench.InputError) as error:
        pplbench.run(spec, "out")
    assert not Path("out").exists()
    return str(error.value)


@pytest.mark.parametrize(
    "entry, words",
    [
        ({"name": "stan"}, ["ppls[0]", '"program": "model.stan"']),
        (stan("centered.stan"), ["ppls[0].program", "not found", "centred.stan"]),
        (stan("schools.bug"), ["takes .stan", "set `name` to jags"]),
        ({"name": "pymc", "program": "schools.py"}, ["schools.py:model"]),
        ({"name": "pymc", "program": "schools.py:biuld"}, ["biuld", "build"]),
        (stan("centred.stan", data="none.json"), ["ppls[0].data", "none.json"]),
    ],
)
def test_a_wrong_entry_is_refused(here, entry, words):
    message = _refusal(custom(entry))
    assert all(word in message for word in words), message


@pytest.mark.ppl
@pytest.mark.parametrize(
    "edit, data, words",
    [
        (("real mu;", "real mu"), {}, ["ppls[0].program", "bad.stan", "line 8"]),
        ((), {"sigma": None}, ["'sigma'"]),
        ((), {"y": DATA["y"][:7]}, ["'y'", "7", "8"]),
        ((), {"sigma": [-1] * 8}, ["sigma"]),
        (("mu ~ normal(0, 5);", "mu ~ uniform(100, 101);"), {}, ["zero or NaN at all", "mu"]),
    ],
)
def test_a_fault_in_a_stan_program_or_its_data_is_named(here, edit, data, words):
    given = {name: value for name, value in (DATA | data).items() if value is not None}
    here(bad_stan=edited("centred.stan", *edit), bad_json=json.dumps(given))
    message = _refusal(custom("bad.stan", data="bad.json"))
    assert all(word in message for word in words), message


@pytest.mark.ppl
def test_a_wrong_name_among_the_variables_is_refused(here):
    message = _refusal(custom("centred.stan", args={"variables": ["thetas"]}))
    assert "model.args.variables" in message and "'theta'" in message
    message = _refusal(custom("centred.stan", stan("noncentred.stan", rename={"eta": "z"})))
    assert "ppls[1].rename" in message and "Its name comes first" in message


@pytest.mark.ppl
def test_a_python_program_that_raises_shows_its_own_traceback_alone(here):
    here(
        helpers_py="def scale(sigma):\n    return 1 / len(sigma[:0])\n",
        raising_py="from helpers import scale\n\ndef model(sigma):\n    scale(sigma)\n",
    )
    message = _refusal(custom({"name": "numpyro", "program": "raising.py:model"}))
    assert "ZeroDivisionError" in message and "1 / len(sigma[:0])" in message
    files = [Path(line.split('"')[1]).name for line in message.splitlines() if "File " in line]
    assert files == ["raising.py", "helpers.py"]
