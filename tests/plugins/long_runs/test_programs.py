import json
from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest
from arviz_stats.base import array_stats

import pplbench
from pplbench.stats.same_model import DensityCheck
from pplbench.worker.protocol import Densities
from pplbench_long_runs.plugin import NAMES
from tests.plugins.ppl_contract import Harness

pytestmark = pytest.mark.ppl

SMOOTH = ["sparse_logistic_regression", "stochastic_volatility", "eight_schools"]


def entry(ppl, **inference):
    return {"name": ppl, "inference": {"class": "nuts", **inference}}


def spec(name, *entries, **keys):
    return {"model": {"class": name}, "ppls": list(entries), **keys}


@pytest.fixture(scope="module")
def numpyro():
    return Harness("numpyro")


@pytest.mark.parametrize(
    ("name", "module"), [(n, "numpyro") for n in NAMES] + [(n, "smooth") for n in SMOOTH]
)
def test_a_numpyro_program_is_the_model(numpyro, name, module):
    """In this process, which spares each program a worker's start."""
    model = pplbench.get_model(name)
    data = model.data()
    inputs, variables = model.inputs(data), model.variables(data)
    program = import_module(f"pplbench_long_runs.{name}.{module}")
    check = DensityCheck.of(lambda point: model.log_joint(point, data), variables, 0)
    density = numpyro.density(program, inputs)
    found = Densities(np.array([density(point) for point in check.points]))
    assert check.judge(found, "float64").status == "same"

    data["Y"] = 1 - data["Y"]
    other = DensityCheck.of(lambda point: model.log_joint(point, data), variables, 0)
    assert other.judge(found, "float64").status == "different"

    if hasattr(program, "variables"):
        points = check.points[-2:]
        sampled = [program.parameters(point, inputs)[0] for point in points]
        draws = {key: np.array([each[key] for each in sampled]) for key in sampled[0]}
        for key, values in program.variables(draws, inputs).items():
            np.testing.assert_allclose(values, [point[key] for point in points], atol=1e-9)


@pytest.mark.parametrize("name", NAMES)
def test_a_stan_program_is_the_model(cli, name):
    result = cli("check", spec(name, entry("stan", backend="stanli")))
    assert result.status == 0 and "Its density agrees" in " ".join(result.out.split())


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_check_passes_with_compiled_stan(cli, name):
    result = cli("check", spec(name, entry("stan", backend="cmdstan"), entry("numpyro")))
    assert result.status == 0 and " ".join(result.out.split()).count("Its density agrees") == 2


def largest_z(posterior, reference):
    """Over all means and variances, allowing for the Monte Carlo error of both sides."""
    found = []
    for name, draws in posterior.items():
        z = (draws - reference.mean[name]) / reference.sd[name]
        for moment in (z, (z**2 - 1) / np.sqrt(reference.kurtosis[name] - 1)):
            x = moment.transpose(..., "chain", "draw").to_numpy()
            error = np.sqrt(1 / array_stats.ess(x, method="mean") + 1 / reference.ess)
            found.append(np.abs(x.mean(axis=(-2, -1)) / error).max())
    return max(found)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "adapt_delta"),
    [
        ("german_credit", 0.8),
        ("sparse_logistic_regression", 0.99),
        ("stochastic_volatility", 0.97),
        ("item_response", 0.8),
    ],
)
def test_a_reference_agrees_with_a_run_of_stan(run_spec, name, adapt_delta):
    stan = entry("stan", backend="stanli", infer_args={"adapt_delta": adapt_delta})
    run = run_spec(spec(name, stan, iterations=3000, num_warmup=500, trials=4))
    (row,) = run.rows
    posterior, reference = (
        run.posterior(row["label"]),
        pplbench.get_model(name).reference(run.problem()),
    )
    print(f"{name}: largest z {largest_z(posterior, reference):.2f}, error {row['error']:.2g}")
    assert largest_z(posterior, reference) < 4.5
    assert row["reference"]["source"] == "model" and row["error"] < 0.01
    assert largest_z(posterior, replace(reference, sd=1.1 * reference.sd)) > 6


@pytest.mark.slow
def test_the_script_makes_a_reference_like_the_shipped_one(numpyro):
    from pplbench_long_runs.make_references import SETTINGS, make_reference

    name = "eight_schools"
    made = make_reference(name, replace(SETTINGS[name], chains=2, draws=3000, seed=1))
    shipped = json.loads(pplbench.get_model(name).reference_file.read_text())
    assert made.keys() == shipped.keys() and made["data_sha256"] == shipped["data_sha256"]
    for key, mean in shipped["mean"].items():
        shift = np.subtract(made["mean"][key], mean) / shipped["sd"][key]
        assert np.abs(shift).max() * made["ess"] ** 0.5 < 4
