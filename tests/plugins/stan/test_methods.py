from dataclasses import replace
from itertools import combinations_with_replacement
from pkgutil import resolve_name
from types import SimpleNamespace

import numpy as np
import pytest

import pplbench
from tests.plugins.stan import direct

ARGS = {"n": 800, "k": 2, "alpha_scale": 1, "beta_scale": 0.5, "rho": 0.1}
PROGRAM = "pplbench_logistic_regression.programs.stan"
ENTRIES = {
    "pystan": {"class": "nuts", "infer_args": {"max_treedepth": 2}},
    "cmdstan": {"class": "nuts", "backend": "cmdstan", "infer_args": {"max_treedepth": 2}},
    "stanli": {"class": "nuts", "backend": "stanli", "infer_args": {"max_treedepth": 2}},
    "meanfield": {"class": "meanfield", "infer_args": {"grad_samples": 30}},
    "fullrank": {"class": "fullrank", "infer_args": {"grad_samples": 30}},
    "laplace": {"class": "laplace"},
    "pathfinder": {"class": "pathfinder"},
    "one path": {"class": "pathfinder", "infer_args": {"num_paths": 1}},
}


@pytest.fixture(scope="module")
def run(run_spec):
    ppls = [{"name": "stan", "inference": v, "legend": {"name": k}} for k, v in ENTRIES.items()]
    model = {"class": "logistic_regression", "args": ARGS}
    return run_spec({"model": model, "iterations": 1001, "trials": 2, "ppls": ppls})


@pytest.fixture(params=["pystan", "cmdstan"])
def settings(request, tmp_path):
    tools = {"cmdstan": direct.tool_path("stan")} if request.param == "cmdstan" else {}
    return direct.settings(tmp_path, backend=request.param, tools=tools)


def _row(run, label):
    return next(row for row in run.rows if row["label"] == label)


def _weights(run, label):
    posterior = run.posterior(label)
    return np.dstack([posterior["alpha"], posterior["beta"]])


@pytest.mark.parametrize("label", ENTRIES)
def test_method_finds_a_nearly_normal_posterior(run, label):
    train = run.problem().train
    x, y = np.column_stack([np.ones(400), train["X"]]), train["Y"].to_numpy()
    prior, mode = np.diag([1.0, 4, 4]), np.zeros(3)
    for _ in range(8):
        p = 1 / (1 + np.exp(-x @ mode))
        covariance = np.linalg.inv(x.T * (p * (1 - p)) @ x + prior)
        mode += covariance @ (x.T @ (y - p) - prior @ mode)
    standardised = (_weights(run, label) - mode) / np.sqrt(np.diag(covariance))
    # ADVI stops long before its steps have become small.
    slack = 0.5 if label in ("meanfield", "fullrank") else 0.2
    np.testing.assert_allclose(standardised.mean(axis=(0, 1)), 0, atol=slack)
    np.testing.assert_allclose(standardised.std(axis=(0, 1)), 1, atol=slack)
    assert (standardised[0] != standardised[1]).any()
    assert _row(run, label)["same_model"]["status"] == "same"


@pytest.mark.parametrize("label", ["pystan", "cmdstan", "stanli"])
def test_nuts_records_its_work_and_obeys_its_settings(run, label):
    row, tree = _row(run, label), run.to_arviz(label)
    assert row["backend"] == label
    assert (tree["warmup_posterior"].sizes["draw"], tree["posterior"].sizes["draw"]) == (500, 501)
    assert tree["sample_stats"]["tree_depth"].max() == 2
    assert 2 * 2 * 1001 < row["gradients"] <= 4 * 2 * 1001
    assert row["divergences"] == 0
    own = sum(trial["warmup_s"] + trial["sampling_s"] for trial in run.extras(label))
    assert 0 < own < row["infer_s"]


@pytest.mark.parametrize("label", ["meanfield", "fullrank", "laplace", "one path"])
def test_log_ratio_is_the_model_over_a_normal(run, label):
    model, train = pplbench.get_model("logistic_regression", **ARGS), run.problem().train
    draws, ratio = _weights(run, label)[0], run.to_arviz(label)["sample_stats"]["log_ratio"][0]
    log_p = np.array([model.log_joint({"alpha": w[0], "beta": w[1:]}, train) for w in draws[:200]])
    pairs = combinations_with_replacement([np.ones(200), *draws[:200].T], 2)
    quadratics = np.column_stack([a * b for a, b in pairs])

    def misfit(log_q):
        return np.ptp(log_q - quadratics @ np.linalg.lstsq(quadratics, log_q)[0])

    assert misfit(log_p - ratio[:200].to_numpy()) < 1e-8
    assert misfit(log_p + ratio[:200].to_numpy()) > 1e-3


@pytest.mark.parametrize("settings", ["cmdstan"], indirect=True)
@pytest.mark.parametrize(("paths", "resample"), [(1, True), (4, True), (4, False)])
def test_pathfinder_reports_stans_own_seconds(settings, paths, resample):
    from pplbench_stan.approximations import Pathfinder

    model = pplbench.get_model("logistic_regression", **ARGS)
    args = {"num_paths": paths, "psis_resample": resample}
    method = Pathfinder(resolve_name(PROGRAM), replace(settings, infer_args=args))
    method.compile(model.inputs(model.generate(1).train))
    assert direct.infer(method, 1).sampler_s > 0


@pytest.mark.parametrize("settings", ["cmdstan"], indirect=True)
def test_other_cpp_options_are_another_executable(settings, tmp_path, monkeypatch):
    from pplbench_stan import cmdstan

    monkeypatch.setattr(cmdstan, "_build", lambda code, flags, home, target: target.touch())
    monkeypatch.setattr(cmdstan.cmdstanpy, "CmdStanModel", lambda exe_file: None)

    def cached(**args):
        return cmdstan._model("model {}", replace(settings, cache=tmp_path, compile_args=args))[1]

    assert not cached() and cached(cpp_options={})
    assert [cached(cpp_options={"O": level}) for level in (1, 2, 1)] == [False, False, True]


@pytest.mark.slow
@pytest.mark.parametrize("settings", ["cmdstan"], indirect=True)
def test_cpp_options_reach_the_executable_and_the_target(settings):
    from pplbench_stan.cmdstan import NUTS
    from pplbench_stan.target import Target

    # Without range checks, the third row of a matrix's first column is its second column.
    code = """
        parameters { real x; }
        model { matrix[2, 2] m = [[0, x], [0, 0]]; target += -square(m[3, 1]); }
    """
    program = SimpleNamespace(source=code)
    options = {"STAN_NO_RANGE_CHECKS": True, "STAN_THREADS": False, "O": 0}
    given = replace(settings, compile_args={"cpp_options": options})
    assert Target(program, {}, given).log_density(np.array([2.0])) == -4
    method = NUTS(program, given)
    method.compile({})
    built = method.model.exe_info()
    assert (built["STAN_NO_RANGE_CHECKS"], built["STAN_THREADS"]) == ("true", "false")
    assert direct.infer(method, 1).values["x"].std() > 0.3


def test_resampled_pathfinder_offers_no_ratio(run):
    assert "sample_stats" not in run.to_arviz("pathfinder")


def test_a_repeated_seed_samples_again_and_binding_does_not_compile(settings, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(user_cache := settings.scratch / "user"))
    model = pplbench.get_model("logistic_regression", **ARGS)
    data = model.inputs(model.generate(1).train)
    flipped = data | {"Y": 1 - data["Y"]}
    results, calls = direct.apart(direct.trials, settings, PROGRAM, [data, data, flipped, data])
    first, again, other, back = (result.values["beta"] for result in results)
    assert calls == 4
    assert all(r.sampler_s == r.extras["warmup_s"] + r.extras["sampling_s"] for r in results)
    assert (first == again).all() and (first == back).all()
    np.testing.assert_allclose(other.mean(axis=0), -first.mean(axis=0), atol=0.08)
    assert np.abs(first.mean(axis=0)).max() > 0.2
    assert not user_cache.exists()
    assert not [*settings.scratch.rglob("*.gz"), *settings.scratch.rglob("*.csv")]


@pytest.mark.parametrize("settings", ["pystan", "cmdstan", "stanli"], indirect=True)
def test_density_is_zero_outside_the_support(settings):
    model = pplbench.get_model("crowd_sourced_annotation", n=8, k=3, num_categories=2)
    points = [
        {"prev": prev, "confusion_matrix": np.full((3, 2, 2), 0.5)}
        for prev in ([0.3, 0.7], [-0.3, 1.3], [0.3, 0.3])
    ]
    data = model.inputs(model.generate(1).train)
    found = direct.apart(direct.densities, settings, "pplbench_crowd.programs.stan", data, points)
    assert np.isfinite(found[0]) and found[1:] == [-np.inf, -np.inf]


def test_cmdstan_takes_over_where_pystan_is_absent(run_spec, monkeypatch):
    from pplbench.worker import versions as reporter

    versions = reporter.versions
    monkeypatch.setattr(
        reporter, "versions", lambda names: versions(names) | dict.fromkeys({"pystan"} & {*names})
    )
    entry = {"name": "stan", "inference": {"class": "nuts", "num_warmup": 0}}
    model = {"class": "logistic_regression", "args": ARGS | {"n": 10}}
    run = run_spec({"model": model, "iterations": 20, "trials": 1, "ppls": [entry]})
    assert run.rows[0]["backend"] == "cmdstan"


def test_advi_that_gives_up_says_why(tmp_path):
    direct.tool_path("stan")
    inference = {"class": "meanfield", "infer_args": {"iter": 1, "require_converged": True}}
    spec = {
        "model": {"class": "logistic_regression", "args": ARGS},
        "ppls": [{"name": "stan", "inference": inference}],
        "figures": {"generate_pll": False},
    }
    [row] = pplbench.run(spec, out=tmp_path).rows
    assert row["status"] == "failed"
    assert "converged" in row["message"]
