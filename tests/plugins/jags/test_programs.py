import re
from contextlib import closing
from importlib import import_module

import numpy as np
import pytest

import pplbench
from pplbench_jags.gibbs import Gibbs
from tests.plugins.stan import direct, exact

PACKAGES = {"crowd_sourced_annotation": "crowd", "noisy_or_topic": "noisy_or"}


@pytest.fixture
def sample(tmp_path):
    """The model, its problem, and two chains per variable."""

    def run(name, args, num_draws):
        model = pplbench.get_model(name, **args)
        problem = model.generate(exact.SEED)
        shapes = {key: variable.shape for key, variable in model.variables(problem.train).items()}
        settings = direct.settings(
            tmp_path,
            num_draws=num_draws,
            shapes=shapes,
            infer_args={"RNG_name": "base::Mersenne-Twister"},
            tools={"jags": direct.tool_path("jags")},
        )
        program = import_module(f"pplbench_{PACKAGES.get(name, name)}.programs.jags")
        with closing(Gibbs(program, settings)) as method:
            method.compile(model.inputs(problem.train))
            chains = [direct.infer(method, seed).values for seed in (1, 2)]
        draws = {key: np.stack([chain[key] for chain in chains]) for key in shapes}
        assert {key: value.shape[2:] for key, value in draws.items()} == shapes
        return model, problem, draws

    return run


@pytest.mark.parametrize("name", exact.CASES)
def test_program_finds_the_posterior(sample, caplog, name):
    *_, draws = sample(name, exact.CASES[name], 4000)
    assert exact.largest_z(draws, name) < 4.5
    assert exact.largest_z(draws, name, **exact.WRONG[name]) > 6
    assert not caplog.text


@pytest.mark.parametrize(
    "sizes",
    [{"n": 4, "num_topics": 10, "num_words": 15}, {"num_topics": 5, "num_words": 300}],
    ids=["hierarchy", "sparse"],
)
def test_noisy_or_agrees_with_enumeration(sample, sizes):
    args = sizes | {"avg_leak_weight": 0.4, "avg_topic_weight": 0.6}
    model, problem, draws = sample("noisy_or_topic", args, 8000)
    assert (draws["active"][..., 0] == 1).all()

    def largest_z():
        truth = model.reference(problem).mean["active"].to_numpy()
        return exact.z_scores(draws["active"][..., 1:], truth[1:]).max()

    assert largest_z() < 4
    problem.train.attrs["edge_weight"] *= 1.5
    assert largest_z() > 6


def test_noisy_or_grows_with_its_edges_and_bears_strong_weights(sample, capsys):
    args = {"num_topics": 100, "num_words": 3000, "avg_topic_weight": 40}
    _, problem, draws = sample("noisy_or_topic", args, 50)
    edges = np.count_nonzero(problem.train.attrs["edge_weight"][:, 1:])
    assert int(re.search(r"graph size: (\d+)", capsys.readouterr().out)[1]) < 25 * edges
    assert (draws["active"] == problem.truth["active"].to_numpy()).mean() > 0.95


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("logistic_regression", {"n": 2, "k": 1}),
        ("n_schools", {"n": 2, "num_states": 1, "num_districts_per_state": 1, "num_types": 1}),
        ("n_schools", {"n": 4, "num_states": 3, "num_districts_per_state": 1}),
        ("crowd_sourced_annotation", {"n": 2, "k": 1, "num_labels_per_item": 1}),
        ("noisy_or_topic", {"num_topics": 1, "num_words": 1}),
    ],
)
def test_sizes_of_one_keep_their_axes(sample, name, args):
    *_, draws = sample(name, args, 20)
    assert all(np.isfinite(values).all() for values in draws.values())
