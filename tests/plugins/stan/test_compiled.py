"""The compiled target against the Stan that it was built on, and every method on a user's file."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pkgutil import resolve_name
from types import SimpleNamespace

import numpy as np
import pytest

from pplbench.worker import BadProgram
from pplbench_stan.inspection import StanInspection
from pplbench_stan.plugin import pplbench_ppls
from pplbench_stan.target import Target
from tests.plugins.stan import direct, everything
from tests.plugins.stan.everything import DATA

POINTS = np.random.default_rng(0).normal(size=(5, 15))


@pytest.fixture(params=["pystan", pytest.param("cmdstan", marks=pytest.mark.slow)])
def settings(request, tmp_path):
    return everything.settings(tmp_path, request.param)


@pytest.fixture
def target(settings):
    return Target(everything, DATA, settings)


def _pystans(settings, jacobian):
    from pplbench_stan.pystan import NUTS

    method = NUTS(everything, settings)
    method.compile(DATA)
    # PyStan's own `grad_log_prob` always adds the Jacobian, and this is what it calls.
    module = resolve_name("pplbench_stan.pystan:_module")(method.code)
    calls = module.log_prob, module.log_prob_grad
    rows = [[call(method.model.data, x.tolist(), jacobian) for call in calls] for x in POINTS]
    method.close()
    return np.array([[value, *gradient] for value, gradient in rows])


def _cmdstans(settings, jacobian):
    from pplbench_stan.cmdstan import NUTS

    method = NUTS(everything, settings)
    method.compile(DATA)
    points, output = settings.scratch / "points.json", settings.scratch / "gradients.csv"
    points.write_text(json.dumps({"params_r": POINTS.tolist()}))
    command = [method.model.exe_file, "log_prob", f"unconstrained_params={points}"]
    command += [f"jacobian={jacobian:d}", "data", f"file={method.data_file}"]
    command += ["output", f"file={output}", "sig_figs=17"]
    subprocess.run(command, cwd=settings.scratch, check=True)  # It leaves a profile.csv there.
    return np.loadtxt(output, delimiter=",", comments=["#", "lp__"])


@pytest.mark.slow
def test_gradient_is_that_of_its_own_stan(target, settings):
    stans = {"pystan": _pystans, "cmdstan": _cmdstans}[settings.backend]
    ours = np.array([np.append(*target.log_density_and_gradient(x)) for x in POINTS])
    np.testing.assert_allclose(ours, direct.apart(stans, settings, True), rtol=1e-8)
    assert not np.allclose(ours[:, 1:], direct.apart(stans, settings, False)[:, 1:], rtol=0.01)


LINKED = """
functions {
  vector decay(real t, vector y, real rate) { return -rate * y; }
  real part(array[] real y, int start, int end, real rate) { return rate * sum(y); }
  vector job(vector shared, vector own, data array[] real x, data array[] int n) {
    return shared * x[1];
  }
}
transformed data {
  array[2, 1] real x = {{10.0}, {20.0}};
  array[2, 1] int n = {{0}, {0}};
}
parameters { real rate; }
model {
  target += ode_bdf(decay, [1.0]', 0, {1.0}, rate)[1, 1];
  target += reduce_sum(part, {1.0, 2.0, 3.0}, 1, rate);
  target += map_rect(job, [rate]', {[0.0]', [0.0]'}, x, n);
}
"""


@pytest.mark.slow
def test_a_program_that_needs_sundials_and_tbb_links(settings):
    target = Target(SimpleNamespace(source=LINKED), {}, settings)
    found = np.append(*target.log_density_and_gradient(np.array([0.5])))
    np.testing.assert_allclose(found, [18 + np.exp(-0.5), 36 - np.exp(-0.5)], rtol=1e-8)


def test_gradient_is_the_slope_of_the_density(target):
    value, gradient = target.log_density_and_gradient(POINTS[0])
    steps = 1e-6 * np.eye(target.dim)
    rises = [target.log_density(POINTS[0] + h) - target.log_density(POINTS[0] - h) for h in steps]
    assert value == target.log_density(POINTS[0])
    np.testing.assert_allclose(gradient, np.array(rises) / 2e-6, atol=1e-6)


def test_any_thread_gets_the_same_gradient(target):
    def gradients(x):
        return {target.log_density_and_gradient(x)[1].tobytes() for _ in range(200)}

    with ThreadPoolExecutor(len(POINTS)) as pool:
        assert list(pool.map(gradients, POINTS)) == [gradients(x) for x in POINTS]


def test_the_c_function_agrees_and_a_rejection_is_no_density(target):
    rejected = np.append(60, POINTS[0, 1:])
    for x in (POINTS[0], rejected, POINTS[1]):
        np.testing.assert_equal(direct.call_c(target, x), (0, *target.log_density_and_gradient(x)))
    assert direct.call_c(target, rejected)[1] == target.log_density(rejected) == -np.inf


def test_an_index_out_of_range_is_no_rejection(target):
    target.bind(DATA | {"pick": np.array([0, 1])})
    assert target.cached and direct.call_c(target, POINTS[0])[0] != 0
    with pytest.raises(BadProgram, match=r"index 0 out of range.*'everything.stan', line 27"):
        target.log_density_and_gradient(POINTS[0])


def test_points_map_to_all_outputs_and_back(target):
    draws = target.constrain(POINTS)
    everything.assert_outputs(draws)
    first = {name: values[0] for name, values in draws.items()}
    np.testing.assert_allclose(target.unconstrain(first, POINTS[1]), POINTS[0])
    mixed = target.unconstrain({name: first[name] for name in ("weights", "both.2")}, POINTS[1])
    assert np.flatnonzero(mixed != POINTS[1]).tolist() == [2, 3, 10, 11, 13, 14]
    with pytest.raises(ValueError, match="simplex"):
        target.unconstrain({"weights": [0.5, 0.6, 0.1]}, POINTS[1])


def test_generated_quantities_follow_the_seed_and_fail_alone(target):
    def noise(seed):
        target.reseed(seed)
        return target.constrain(POINTS)["noise"].tolist()

    assert noise(1) == noise(1) != noise(2)
    assert len(set(noise(1))) == len(POINTS)
    draws = target.constrain(np.append(20, POINTS[0, 1:])[None])
    np.testing.assert_equal([draws[name][0] for name in ("centre", "small")], [21, np.nan])


def test_inspection_compiles_what_stanli_cannot_run(settings):
    inspection = StanInspection(everything, DATA, settings)
    assert {name: each.shape for name, each in inspection.variables.items()} == everything.SHAPES
    assert [name for name, each in inspection.variables.items() if each.sampled][-1] == "both.2"
    reason = inspection.why_not_finite(np.append(60, POINTS[0, 1:]))
    assert "x is too large: 60 (in '../common/shift.stan', line 2" in reason
    with pytest.raises(BadProgram, match=r"pairs\.2"):
        StanInspection(everything, DATA | {"pairs": [{"1": 0, "2": 1}] * 4}, settings)
    with pytest.raises(BadProgram, match="wrong order"):
        StanInspection(everything, DATA | {"pairs": [DATA["pairs"]] * 2}, settings)


def _one_trial(code, settings):
    method = resolve_name(code)(everything, settings)
    method.compile(DATA)
    draws = direct.infer(method, 1)
    method.close()
    return draws.values


@pytest.mark.slow
@pytest.mark.parametrize(
    "method",
    [method for method in pplbench_ppls()[0].methods if method.backend != "stanli"],
    ids=lambda method: f"{method.name}-{method.backend}",
)
def test_every_method_runs_a_users_file(method, tmp_path):
    defaults = {
        k: schema["default"] for k, schema in method.infer_args.items() if "default" in schema
    }
    settings = everything.settings(tmp_path, method.backend, infer_args=defaults)
    everything.assert_outputs(direct.apart(_one_trial, method.code, settings))
