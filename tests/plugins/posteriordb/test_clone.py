import numpy as np
import pytest
from scipy import stats

import pplbench
from pplbench import InputError
from pplbench_logistic_regression.programs.stan import source
from tests.plugins.posteriordb import database

NAME = "coins-logistic"
# With X = 0 the weight keeps its prior, and the intercept's posterior is one-dimensional.
DATA = {"n": 4, "k": 1, "X": [[0]] * 4, "Y": [1, 1, 0, 1], "alpha_scale": 1.5, "beta_scale": 2}
DATA |= {"beta_loc": 3, "ragged": [[1], [2, 3]], "label": "text", "limit": "Inf"}


@pytest.fixture
def clone(tmp_path):
    rng = np.random.default_rng(0)
    alpha = rng.normal(0, 1.5, 200_000)
    p = 1 / (1 + np.exp(-alpha))
    alpha = alpha[rng.random(alpha.size) < 8 * p**3 * (1 - p)][:10_000].reshape(10, -1)
    chains = [{"beta[1]": rng.normal(3, 2, 1000).tolist(), "alpha": a.tolist()} for a in alpha]
    folder = tmp_path / "my clone é"
    # The bundled program, so that the compile cache already holds it.
    database.add_posterior(folder, NAME, source.read_text(), DATA, reference="another-name")
    database.add_draws(folder, "another-name", chains, ess=[9500, "NA", None, 10_400])
    return folder


def _model(clone, posterior=NAME):
    return pplbench.get_model("posteriordb", path=str(clone), posterior=posterior)


APPROXIMATIONS = ["meanfield", "fullrank", "pathfinder", "laplace"]


@pytest.mark.ppl
@pytest.mark.parametrize(
    "methods", [["nuts"], pytest.param(APPROXIMATIONS, marks=pytest.mark.slow)]
)
def test_every_stan_method_runs_the_clones_program(run_spec, clone, methods):
    run = run_spec(
        {
            "model": {"class": "posteriordb", "args": {"path": str(clone), "posterior": NAME}},
            "trials": 2,
            "ppls": [{"name": "stan", "inference": {"class": name}} for name in methods],
        }
    )
    reference = _model(clone).reference(run.problem())
    for row in run.rows:
        error = (
            run.posterior(row["label"]).mean(["chain", "draw"]) - reference.mean
        ) / reference.sd
        assert abs(error).to_array().max() < (0.15 if row["method"] == "nuts" else 0.5)
        assert (row["pll"], row["lpd"]) == (None, None)


@pytest.mark.ppl
def test_a_posterior_without_a_reference_runs_on_its_dimensions(run_spec, clone):
    dimensions = {"alpha": 1, "beta": 1}
    database.add_posterior(clone, "coins-bare", source.read_text(), DATA, None, dimensions)
    database.write(clone, "alias/posteriors.json", {"short": "coins-bare"})
    model = {"class": "posteriordb", "args": {"path": str(clone), "posterior": "short"}}
    entry = {"name": "stan", "inference": {"class": "laplace"}}
    run = run_spec({"model": model, "trials": 1, "ppls": [entry]})
    assert run.posterior("stan-laplace")["beta"].mean() == pytest.approx(3, abs=0.2)
    assert _model(clone, "short").reference(run.problem()) is None


def test_draws_give_moments_by_element_and_constants_are_declared(clone):
    rng = np.random.default_rng(1)
    draws = {"L[2,1]": rng.exponential(size=600), "L[1,2]": rng.normal(5, 1, 600)}
    draws |= {"L[1,1]": np.full(600, 0.1), "L[2,2]": rng.uniform(size=600)}
    chains = [{name: x[i::2].tolist() for name, x in draws.items()} for i in range(2)]
    database.add_draws(clone, "another-name", chains)
    model = _model(clone / "posterior_database")
    problem = model.generate(0)
    reference, x = model.reference(problem), draws["L[2,1]"]
    found = [part["L"].loc[2, 1] for part in (reference.mean, reference.sd, reference.kurtosis)]
    np.testing.assert_allclose(found, [x.mean(), x.std(ddof=1), stats.kurtosis(x, fisher=False)])
    assert reference.ess == 600
    np.testing.assert_equal(
        model.variables(problem.train)["L"].fixed, [[0.1, np.nan], [np.nan] * 2]
    )


def test_reference_is_worth_its_least_effective_sample_size(clone):
    model = _model(clone)
    assert model.reference(model.generate(0)).ess == 9500


def test_data_keep_their_types(clone):
    model = _model(clone)
    inputs = model.inputs(model.generate(0).train)
    assert (inputs["n"].dtype.kind, inputs["X"].shape, inputs["limit"]) == ("i", (4, 1), np.inf)
    assert not {"ragged", "label"} & set(inputs)


def test_a_wrong_path_or_name_gets_the_remedy(clone):
    with pytest.raises(InputError, match=r"model\.args\.path.*Clone"):
        _model(clone / "nowhere")
    with pytest.raises(InputError, match=f"Did you mean '{NAME}'"):
        _model(clone, "../coins-logistc")


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("data/data/coins.json.zip", None, r"coins\.json is missing"),
        ("data/data/coins.json.zip", "version https://git-lfs", r"coins\.json\.zip cannot be read"),
        ("data/info/coins.info.json", '{"data_file": "../../x.json"}', "is outside"),
        ("models/stan/logistic.stan", None, r"logistic\.stan is missing"),
        ("models/info/logistic.info.json", '{"model_implementations": {}}', "lacks the key 'stan'"),
        ("reference_posteriors/draws/draws/another-name.json.zip", None, "another-name.* missing"),
        (f"posteriors/{NAME}.json", "{", "cannot be read.*line 1"),
        (f"posteriors/{NAME}.json", "[]", "cannot be read"),
    ],
)
def test_a_damaged_file_is_named(clone, file, content, message):
    path = clone / "posterior_database" / file
    path.unlink()
    if content:
        path.write_text(content)
    with pytest.raises(InputError, match=message):
        _model(clone).generate(0)
