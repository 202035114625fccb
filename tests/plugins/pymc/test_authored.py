"""Users' own models: what the inspection tells of them, and that the methods run them."""

from pathlib import Path
from pkgutil import resolve_name
from runpy import run_path

import numpy as np
import pytest
from scipy import stats

from pplbench.tables.named import read_named
from pplbench.worker import BadProgram, Unavailable
from tests.plugins.ppl_contract import Gaussian, example, has_mean, trial

pytestmark = pytest.mark.filterwarnings("ignore:Data in .* contains missing values")

SCHOOLS = Path(__file__).parents[3] / "examples" / "eight_schools"
LINE = {"x": np.array([1.0, 2.0, 4.0]), "y": np.array([0.5, 2.5, 3.0])}


@pytest.fixture(scope="module")
def pm(ppl):
    return resolve_name("pymc")


@pytest.fixture(scope="module")
def written(ppl):
    return resolve_name("tests.plugins.pymc.written")


@pytest.fixture(scope="module")
def read(ppl):
    return resolve_name(ppl.record.language.read)


@pytest.fixture(scope="module")
def inspect(ppl, read):
    inspection = resolve_name(ppl.record.language.inspection)
    return lambda function, data=(): inspection(read(function), dict(data), ppl.settings())


@pytest.fixture(scope="module")
def everything(inspect, written):
    return inspect(written.everything, written.DATA)


def test_eight_schools_has_its_closed_form_density(inspect):
    data = read_named(SCHOOLS / "schools.json")
    found = inspect(run_path(str(SCHOOLS / "schools.py"))["build"], data)
    declared = {name: (v.shape, v.sampled, v.support) for name, v in found.variables.items()}
    assert declared == {
        "mu": ((), True, "real"),
        "tau": ((), True, "positive"),
        "offset": ((8,), True, "real"),
        "theta": ((8,), False, "real"),
    }
    x = np.random.default_rng(0).normal(size=found.dim)
    mu, tau, offset = x[0], np.exp(x[1]), x[2:]
    prior = stats.norm(0, 5).logpdf(mu) + stats.halfnorm(0, 5).logpdf(tau)
    prior += stats.norm.logpdf(offset).sum()
    pointwise = stats.norm(mu + tau * offset, data["sigma"]).logpdf(data["y"])
    assert found.log_density(x, jacobian=False) == pytest.approx(prior + pointwise.sum())
    assert found.log_density(x) == pytest.approx(prior + pointwise.sum() + x[1])
    draws = {name: value[None] for name, value in found.values(x).items()}
    np.testing.assert_allclose(found.log_likelihoods(draws, found.log_lik)["y"], [pointwise])


def test_variables_have_the_models_names_dims_and_labels(everything):
    variables = everything.variables
    sampled = {name for name, each in variables.items() if each.sampled}
    assert sampled == {"top", "below", "share", "cuts", "chol", "inner::effect", "y_unobserved"}
    assert variables.keys() - sampled == {"cov", "mean", "replica", "y"}
    assert variables["share"].dims == {"group": ["north", "east", "south"]}
    assert variables["share"].support == "simplex"
    assert variables["cuts"].dims == {"day": ["2024-02-28", "2024-02-29"]}
    assert variables["cov"].dims == {"year": [1990, 2000], "cov_dim_1": [1990, 2000]}
    assert variables["mean"].dims == {"row": [0, 1, 2, 3, 4]}
    assert variables["chol"].dims is None
    assert (everything.dim, list(everything.log_lik)) == (12, ["y_observed"])


def test_labels_that_cannot_name_elements_give_way_to_positions(inspect, pm):
    with pm.Model(coords={"twice": ["a", "a"], "mixed": [1, "b"]}) as model:
        x = pm.Normal("x", dims=("twice", "mixed"))
        pm.Deterministic("short", x[0, :1], dims="mixed")
    variables = inspect(model).variables
    assert variables["x"].dims == {"twice": [0, 1], "mixed": ["1", "b"]}
    assert variables["short"].dims == {"short_dim_0": [0]}


def test_unconstrain_inverts_every_transform(everything):
    x, other = np.random.default_rng(1).normal(size=(2, everything.dim))
    values = everything.values(x)
    np.testing.assert_allclose(everything.unconstrain(values, other), x)
    below = everything.values(other)["top"] / 4
    moved = everything.values(everything.unconstrain({"below": below}, other))
    assert moved["below"] == pytest.approx(below)
    assert moved["top"] == everything.values(other)["top"]
    assert np.isnan(everything.unconstrain({"top": -1.0}, other)).any()


def test_random_deterministics_depend_on_the_seed_alone(everything):
    x = np.zeros(everything.dim)
    first, second, again = (everything.values(x, seed)["replica"] for seed in (1, 2, 1))
    assert (first == again).all() and (first != second).all()


def test_log_likelihoods_leave_out_missing_values(everything, written):
    values = everything.values(np.random.default_rng(2).normal(size=everything.dim))
    draws = {name: value[None] for name, value in values.items()}
    found = everything.log_likelihoods(draws, ["y_observed", "mean"])
    expected = stats.norm(values["mean"]).logpdf(written.DATA["y"])
    np.testing.assert_allclose(found["y_observed"], [np.delete(expected, 1)])
    np.testing.assert_allclose(found["mean"], draws["mean"])
    with pytest.raises(BadProgram, match=r"'top' is neither.*y_observed"):
        everything.log_likelihoods(draws, ["top"])


def test_a_slow_function_is_compiled_and_gives_the_same(inspect, written, monkeypatch):
    x = np.array([0.3, -0.2])
    expected = inspect(written.regression, LINE).log_density(x)
    monkeypatch.setattr("pplbench_pymc.function._PATIENCE_S", 0)
    found = inspect(written.regression, LINE)
    assert [found.log_density(x) for _ in range(2)] == pytest.approx([expected] * 2, rel=1e-12)


def test_discrete_parameters_leave_no_dim_and_run_under_gibbs(ppl, inspect, read, written):
    data = {"y": np.array([3, 5])}
    found = inspect(written.switch, data)
    supports = {name: each.support for name, each in found.variables.items()}
    assert (found.dim, supports) == (None, {"extra": "count", "on": "binary", "mean": "real"})
    method = ppl.record.language.discrete_method
    draws = trial(ppl.compile(method, read(written.switch), data, 100, 600), data, 1)["values"]
    assert has_mean(draws["extra"][None], 2)
    expected = stats.poisson.logpmf(data["y"], np.exp(draws["mean"])[:, None])
    np.testing.assert_allclose(found.log_likelihoods(draws, ["y"])["y"], expected)
    with pytest.raises(BadProgram, match=r"no point to start from.*'y\[1\]' is -inf"):
        inspect(written.switch, {"y": np.array([3, -5])})


def test_a_bundled_program_can_be_inspected(ppl):
    data = example("n_schools")[2]
    found = resolve_name(ppl.record.language.inspection)(
        ppl.program("n_schools"), data, ppl.settings()
    )
    assert np.isfinite(found.log_density(np.zeros(found.dim)))


def test_an_impossible_observation_is_named(inspect, pm):
    with pm.Model() as model:
        pm.Exponential("wait", pm.HalfNormal("rate"), observed=[1.0, 2.0, -3.0])
    found = inspect(model)
    assert found.log_density(np.zeros(1)) == -np.inf
    assert "'wait[2]' is -inf" in found.why_not_finite(np.zeros(1))


def test_an_observed_variable_needs_its_value(inspect, written, pm):
    def whole(data):
        with pm.Model() as model:
            pm.Poisson("count", pm.HalfNormal("rate"), observed=data.get("counts"))
        return model

    def optional(y=None, sd=None):
        with pm.Model() as model:
            mean, sd = pm.Normal("mean"), pm.HalfNormal("sd") if sd is None else sd
            if y is not None:
                pm.Normal("seen", mean, sd, observed=y)
        return model

    with pytest.raises(BadProgram, match=r"'seen' has `observed=None`.*Add 'y'.*hold x, Y"):
        inspect(written.regression, {"x": LINE["x"], "Y": LINE["y"]})
    with pytest.raises(BadProgram, match="'count' has `observed=None`"):
        inspect(whole, LINE)
    with pytest.raises(BadProgram, match="Nothing is observed"):
        inspect(optional, {"Y": LINE["y"]})
    with pytest.raises(BadProgram, match="Every value of 'seen' is missing"):
        inspect(optional, {"y": np.full(2, np.nan)})
    assert inspect(optional, {"y": LINE["y"]}).dim == 2


@pytest.mark.parametrize("in_prior", [False, True])
def test_an_index_out_of_range_is_traced_to_the_data(inspect, pm, in_prior):
    def build(group, y):
        with pm.Model() as model:
            means = pm.Normal("effect", shape=2)[pm.Data("index", group)]
            pm.Normal("row", means, observed=None if in_prior else y)
        return model

    assert inspect(build, {"group": np.array([0, 1]), "y": np.zeros(2)}).dim == 2 + 2 * in_prior
    with pytest.raises(BadProgram, match=r"'row' uses the index 2 on an axis of length 2.*'group'"):
        inspect(build, {"group": np.array([1, 2]), "y": np.zeros(2)})


def test_misshapen_data_and_random_densities_are_refused(inspect, pm):
    def build(x, y, batch=None):
        with pm.Model() as model:
            if batch:
                x, y = pm.Minibatch(x, y, batch_size=batch)
            else:
                x, y = pm.Data("x", x), pm.Data("y", y)
            pm.Normal("seen", pm.Normal("slope") * x, observed=y, total_size=batch and 3)
        return model

    with pytest.raises(BadProgram, match=r"'seen' cannot be computed.*shapes"):
        inspect(build, LINE | {"y": np.zeros(4)})
    with pytest.raises(BadProgram, match="'seen' is random"):
        inspect(build, LINE | {"batch": 2})


def test_what_is_no_model_is_refused_and_own_errors_pass(inspect, pm):
    with pytest.raises(BadProgram, match="of type dict, and no PyMC model"):
        inspect({})
    with pytest.raises(BadProgram, match="returned None"):
        inspect(lambda: None)
    with pytest.raises(BadProgram, match="no unobserved variable"):
        inspect(pm.Model())
    create = pm.Distribution.__new__
    with pytest.raises(ZeroDivisionError):
        inspect(lambda: 1 / 0)
    assert pm.Distribution.__new__ is create


def test_a_function_cannot_change_the_data(read, written):
    def centred(x, y):
        y -= 1
        return written.regression(x, y)

    read(centred).model(LINE)
    assert LINE["y"][0] == 0.5


def test_a_ready_model_with_integers_is_unavailable_in_float32(read, pm):
    import pytensor

    from pplbench_pymc.program import build_model

    with pytensor.config.change_flags(floatX="float32"):
        with pm.Model() as model:
            pm.Normal("y", pm.Normal("slope") * pm.Data("size", np.array([40_000])), observed=[1])
        with pytest.raises(Unavailable, match="'size'"):
            build_model(read(model), {})


def test_an_initval_serves_targets_and_the_density(ppl, read, written, programs):
    program, rng = read(written.regression), np.random.default_rng(0)
    starts = np.log([program.initial(LINE, rng)["sd"] / 30 for _ in range(20)])
    assert abs(starts).max() <= 1 and starts.std() > 0.3
    assert read(programs.Gaussian.model).initial(Gaussian(1).data, rng) == {}
    expected = stats.norm.logpdf(0.5) + stats.halfnorm.logpdf(2)
    expected += stats.norm(0.5 * LINE["x"], 2).logpdf(LINE["y"]).sum()
    assert ppl.density(program, LINE)({"slope": 0.5, "sd": 2.0}) == pytest.approx(expected)


def test_nuts_starts_from_an_initval_as_pm_sample_does(ppl, read, written, pm):
    ours = trial(ppl.compile("nuts", read(written.regression), LINE, 20, 20), LINE, 7)["values"]
    quiet = {"progressbar": False, "compute_convergence_checks": False, "nuts_sampler": "pymc"}
    model = written.regression(**LINE)
    theirs = pm.sample(20, tune=20, chains=1, random_seed=7, model=model, **quiet)
    np.testing.assert_array_equal(ours["errors"], theirs.posterior["errors"][0])


@pytest.mark.slow
@pytest.mark.parametrize(
    "method",
    ["nuts", "nutpie", "hmc", "metropolis", "slice", "de_metropolis_z", "meanfield", "fullrank"],
)
def test_every_method_returns_every_variable(ppl, read, written, everything, method):
    args = {"steps": 200} if method in ("meanfield", "fullrank") else {}
    inference = ppl.compile(method, read(written.everything), written.DATA, 50, 20, **args)
    first, again = (trial(inference, written.DATA, 1)["values"] for _ in range(2))
    last = {name: value[-1] for name, value in first.items()}
    expected = everything.values(everything.unconstrain(last, np.zeros(everything.dim)))
    for name, declared in everything.variables.items():
        assert first[name].shape == (20, *declared.shape)
        np.testing.assert_array_equal(first[name], again[name])
        assert np.allclose(last[name], expected[name]) == (name != "replica")


def test_nutpie_adapts_as_asked(ppl, programs):
    from dataclasses import replace

    problem = Gaussian(1)
    inference = ppl.compile("nutpie", programs.Gaussian, problem.data, 300, 1000)

    def draws(**infer_args):
        inference.settings = replace(inference.settings, infer_args=infer_args)
        return trial(inference, problem.data, 1)["values"]

    low_rank, usual = draws(adaptation="low_rank"), draws()["w"]
    assert problem.holds(low_rank) and (low_rank["w"] != usual).all()
    assert (draws(adaptation="diag")["w"] == usual).all()
    from_draws = draws(adaptation="draw_diag")
    assert problem.holds(from_draws) and (from_draws["w"] != usual).all()
    assert (draws(low_rank_modified_mass_matrix=True)["w"] == low_rank["w"]).all()
    with pytest.raises(ValueError, match="disagree"):
        draws(adaptation="diag", low_rank_modified_mass_matrix=True)
