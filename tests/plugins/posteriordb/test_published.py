"""Six of posteriordb's posteriors, with their published data and moments and our own programs."""

import json
from pathlib import Path

import numpy as np
import pytest
from arviz_stats.base import array_stats

import pplbench
from tests.plugins.posteriordb import database

POSTERIORS = [
    "arK-arK",
    "eight_schools-eight_schools_noncentered",
    "garch-garch11",
    "kidiq-kidscore_momiq",
    "low_dim_gauss_mix-low_dim_gauss_mix",
    "sblrc-blr",
]


@pytest.fixture(scope="module")
def published(shared):
    folder = shared / "data/posteriordb"
    return {name: json.loads((folder / f"{name}.json").read_text()) for name in POSTERIORS}


@pytest.fixture(scope="module")
def clone(published, tmp_path_factory):
    folder = tmp_path_factory.mktemp("posteriordb")
    for name, entry in published.items():
        code = (Path(__file__).parent / f"programs/{entry['model_name']}.stan").read_text()
        database.add_posterior(folder, name, code, entry["data"], reference=name)
        database.add_summaries(folder, name, entry["parameters"], entry["num_draws"])
    return str(folder)


def _element(dataset, scalar):
    name, _, index = scalar.removesuffix("]").partition("[")
    return dataset[name].sel({f"{name}_dim_0": int(index)} if index else {}).to_numpy()


@pytest.mark.parametrize("name", POSTERIORS)
def test_reference_is_the_published_one(clone, published, name):
    model = pplbench.get_model("posteriordb", path=clone, posterior=name)
    problem = model.generate(0)
    reference, parameters = model.reference(problem), published[name]["parameters"]
    assert not problem.has_test
    assert sum(v.free.sum() for v in model.variables(problem.train).values()) == len(parameters)
    assert reference.ess == pytest.approx(10_000, rel=1e-3)
    for scalar, figures in parameters.items():
        assert _element(reference.mean, scalar) == figures["mean"]
        assert _element(reference.sd, scalar) == pytest.approx(figures["sd"], rel=1e-4)


@pytest.mark.slow
@pytest.mark.ppl
def test_nuts_matches_the_reference_on_all_six(run_spec, clone, published):
    inference = {"class": "nuts", "infer_args": {"adapt_delta": 0.95}}
    inference["compile_args"] = {"extra_compile_args": ["-O1"]}  # Compiling is most of the cost.
    run = run_spec(
        {
            "model": {"class": "posteriordb", "args": {"path": clone, "posterior": POSTERIORS[0]}},
            "sweep": {"model.args.posterior": POSTERIORS},
            "iterations": 3500,
            "num_warmup": 1000,
            "ppls": [{"name": "stan", "inference": inference}],
        }
    )
    for row in run.rows:
        name = row["case"]["model.args.posterior"]
        posterior = run.posterior("stan-nuts", case=row["case"])
        pairs = [(_element(posterior, k), v) for k, v in published[name]["parameters"].items()]
        largest = max(_z(draws, figures) for draws, figures in pairs)
        print(f"{name}: largest |z| {largest:.2f}, flags {row['flags']}")
        assert largest < 4
        assert set(row["flags"]) <= {"divergences"} and row["divergences"] < 10
        assert row["pll"] is None
        # The same test refuses draws that are shifted, or too wide.
        assert min(_z(draws + 0.2 * draws.std(), figures) for draws, figures in pairs) > 4
        assert max(_z(1.15 * draws - 0.15 * draws.mean(), figures) for draws, figures in pairs) > 4


def _z(draws, figures):
    """The larger error of the mean and the variance, given both sides' Monte Carlo error."""
    squares = (draws - figures["mean"]) ** 2
    errors = []
    for values, expected in ((draws, figures["mean"]), (squares, figures["sd"] ** 2)):
        own = array_stats.mcse(values, chain_axis=0, draw_axis=1, method="mean")
        errors.append(abs(values.mean() - expected) / np.hypot(own, values.std() / 100))
    return max(errors)
