"""Our own plugins pass the checks that we ask of everybody's."""

import pytest

from pplbench.registry.discovery import discover
from pplbench.testing import check_model, check_ppl, check_program
from pplbench.worker import Unavailable

CATALOGUE = discover()
# posteriordb generates nothing, so it has no generator to check.
OUTCOMES = {
    "logistic_regression": "Y",
    "robust_regression": "Y",
    "n_schools": "Y",
    "crowd_sourced_annotation": "labels",
    "noisy_or_topic": "S",
    "pfc": "X",
}
QUICK = ("logistic_regression", "noisy_or_topic")


def spec(model, ppl=None, method=None, **keys):
    entries = {"ppls": [{"name": ppl, "inference": {"class": method}}]} if ppl else {}
    args = dict(CATALOGUE.model(model).example)
    return {"model": {"class": model, "args": args}} | entries | keys


def unless_missing(check, spec):
    try:
        check(spec)
    except Unavailable as error:
        if "pplbench setup" not in str(error):
            raise
        pytest.skip(str(error))


def marks(model):
    return [pytest.mark.slow] * (model not in QUICK) + [pytest.mark.ppl] * (model == "pfc")


@pytest.mark.parametrize("model", [pytest.param(m, marks=marks(m)) for m in OUTCOMES])
def test_model(model):
    check_model(spec(model), outcome=OUTCOMES[model])


@pytest.mark.slow
@pytest.mark.ppl
@pytest.mark.parametrize("ppl", CATALOGUE.ppls, ids=lambda ppl: ppl.name)
def test_ppl(ppl):
    small = spec("logistic_regression", ppl.name, ppl.methods[0].name, iterations=60)
    small["model"]["args"] |= {"n": 100, "k": 2}
    unless_missing(check_ppl, small)


@pytest.mark.slow
@pytest.mark.ppl
@pytest.mark.parametrize("ppl", CATALOGUE.ppls, ids=lambda ppl: ppl.name)
def test_program(ppl):
    """One model is enough here: the tests of `pplbench check` put every program to this check."""
    unless_missing(check_program, spec("logistic_regression", ppl.name, ppl.methods[0].name))
