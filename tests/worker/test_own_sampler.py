import numpy as np
import pytest

import pplbench
from tests.support import SUPPORT

SAMPLERS = SUPPORT / "planted" / "samplers.py"
TRIALS, WARMUP, DRAWS = 2, 7, 3000
SD = 21**-0.5


@pytest.fixture(scope="module")
def run(planted_spec, tmp_path_factory):
    def entry(function, **args):
        return "right", {"class": f"{SAMPLERS}:{function}", "infer_args": args}

    spec = planted_spec(
        late=("right", {"class": f"{SAMPLERS}:exact", "kind": "approximation"}),
        wide=entry("exact", spread=1.5),
        weights=entry("exact", spread=1.5, second="weights"),
        **{key: entry("exact", second=key) for key in ("statistics", "native", "scalar", "short")},
        **{how: entry("misshapen", how=how) for how in ("transposed", "nothing", "named")},
    )
    sizes = {"trials": TRIALS, "num_warmup": WARMUP, "iterations": WARMUP + DRAWS}
    return pplbench.run(spec | sizes, tmp_path_factory.mktemp("run"))


def row(run, label):
    return next(row for row in run.rows if row["label"] == label)


@pytest.mark.parametrize(("label", "spread"), [("statistics", 1), ("wide", 1.5), ("weights", 1)])
def test_draws_are_mapped_back_and_weighted(run, label, spread):
    mean = run.problem().train["y"].sum("row") / 21
    z = (run.posterior(label)["mu"] - mean) / (spread * SD)
    # The weights leave about half of the 6,000 draws, so these are five standard errors.
    np.testing.assert_allclose(z.mean(["chain", "draw"]), 0, atol=0.1)
    np.testing.assert_allclose(z.std(["chain", "draw"]), 1, atol=0.07)


def test_draws_that_come_at_the_end_cost_all_of_the_time(run):
    late, weights, chain = (row(run, label) for label in ("late", "weights", "statistics"))
    assert (late["kind"], late["num_warmup"]) == ("approximation", 0)
    for fit in (late, weights):
        assert fit["time_to_accuracy_s"] == pytest.approx(fit["infer_s"])
    assert chain["time_to_accuracy_s"] < 0.9 * chain["infer_s"]


def test_the_samplers_own_calls_are_counted(run):
    assert row(run, "wide")["gradients"] == 2 * TRIALS
    assert [extras["density_calls"] for extras in run.extras("wide")] == [DRAWS] * TRIALS


def test_no_count_is_given_once_the_native_function_is_used(run):
    assert row(run, "native")["status"] == "ok"
    assert row(run, "native")["gradients"] is run.extras("native")[0]["density_calls"] is None


def test_statistics_are_kept(run):
    assert row(run, "statistics")["divergences"] == 3 * TRIALS
    assert (run.to_arviz("statistics")["sample_stats"]["warmup"] == WARMUP).all()


@pytest.mark.parametrize(
    ("label", "message"),
    [
        ("transposed", "shape (3, 3000), not (3000, 3)"),
        ("nothing", "returned None, not (3000, 3)"),
        ("named", "a dict that is no array of numbers, not (3000, 3)"),
        ("scalar", "second return value has shape (), not (3000,)"),
        ("short", "'energy' have shape (2999,), not (3000,)"),
    ],
)
def test_a_wrong_shape_is_refused_with_both_shapes(run, label, message):
    assert row(run, label)["status"] == "failed"
    assert message in row(run, label)["message"]


@pytest.mark.parametrize(
    ("ppl", "code", "message"),
    [
        ("right", f"{SAMPLERS}:exakt", "Did you mean 'exact'?"),
        ("right", "missing.py:sample", "missing.py was not found"),
        ("right", "no_such_module:sample", "no module 'no_such_module'"),
        ("toy", f"{SAMPLERS}:exact", "toy offers no target"),
    ],
)
def test_a_wrong_name_is_refused_before_any_work(planted_spec, cli, ppl, code, message):
    result = cli(planted_spec(mine=(ppl, {"class": code})))
    assert result.status == 2 and message in result.err


THIRD_PARTY = """
import numpy as np

from pplbench import Sampler, hookimpl

PPLBENCH_API = 1


def sample(target, *, num_warmup, num_draws, seed, spread):
    low, high = (target.log_density_and_gradient(np.full(target.dim, x))[1] for x in (0.0, 1.0))
    z = np.random.default_rng(seed).normal(size=(num_draws, target.dim))
    return low / (low - high) + spread * (low - high) ** -0.5 * z


@hookimpl
def pplbench_samplers():
    settings = {"spread": {"type": "number", "exclusiveMinimum": 0, "default": 1}}
    return [
        Sampler("laplace", f"{__name__}:sample", infer_args=settings),
        Sampler("needy", f"{__name__}:sample", packages=["not-installed"], infer_args=settings),
        Sampler("exact", f"{__name__}:absent"),
    ]
"""


@pytest.fixture
def third_party(package):
    package("their-samplers", THIRD_PARTY, entry_points_txt="[pplbench]\ntheirs = their_samplers")


@pytest.mark.usefixtures("third_party")
def test_a_package_ships_samplers_by_name(planted_spec, tmp_path):
    spec = planted_spec(
        default=("right", {"class": "laplace"}),
        wide=("right", {"class": "laplace", "infer_args": {"spread": 1.5}}),
        needy=("right", {"class": "needy"}),
        own=("right", {"class": "exact"}),  # The PPL's method comes first.
    )
    sizes = {"trials": TRIALS, "num_warmup": 0, "iterations": DRAWS}
    run = pplbench.run(spec | sizes, tmp_path / "run")
    for label, spread in (("default", 1), ("wide", 1.5), ("own", 1)):
        sd = run.posterior(label)["mu"].std(["chain", "draw"])
        np.testing.assert_allclose(sd, spread * SD, rtol=0.05)
        assert ("biased" in row(run, label)["flags"]) == (label == "wide")
    assert row(run, "default")["gradients"] == 2 * TRIALS
    assert row(run, "needy")["status"] == "unavailable"
    assert "not-installed" in row(run, "needy")["message"]


@pytest.mark.usefixtures("third_party")
def test_a_named_samplers_settings_are_checked_before_any_work(planted_spec, cli):
    result = cli(planted_spec(mine=("right", {"class": "laplace", "infer_args": {"spred": 1}})))
    assert result.status == 2 and "Did you mean 'spread'?" in result.err
