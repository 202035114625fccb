import pytest

import pplbench
from pplbench.registry.discovery import discover


@pytest.mark.parametrize(
    ("name", "args", "method"),
    [
        ("MCMC", {}, "nuts"),
        ("MCMC", {"algorithm": "BinaryGibbsMetropolis"}, "gibbs"),
        ("MCMC", {"algorithm": "Slice"}, "slice"),
        ("VI", {}, "meanfield"),
        ("VI", {"algorithm": "FullRankADVI"}, "fullrank"),
    ],
)
def test_the_originals_algorithms_are_methods(name, args, method):
    meaning = discover().ppl("pymc3").translate(name, args | {"other": 1})
    assert (meaning.method, meaning.infer_args) == (method, {"other": 1})


@pytest.mark.parametrize(
    ("name", "algorithm", "remedy"),
    [
        ("SMC", "NUTS", "Use inference.MCMC"),
        ("VI", "NUTS", "Choose from: ADVI"),
        ("MCMC", ["NUTS"], "Choose from: NUTS"),
        ("MCMC", "DEMetropolis", "Use DEMetropolisZ"),
    ],
)
def test_an_unknown_class_or_algorithm_gets_a_remedy(name, algorithm, remedy):
    with pytest.raises(pplbench.InputError, match=remedy):
        discover().ppl("pymc").translate(name, {"algorithm": algorithm})
