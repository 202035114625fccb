import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.model_selection import GridSearchCV
from sklearn.utils import estimator_checks

from pplbench_pfc import FlowCircuit, FlowCircuitDensity
from pplbench_pfc.training import search


@pytest.fixture
def quickly(monkeypatch):
    monkeypatch.setattr(search, "_MOST_REPLICAS", 2)


def skewed(count, seed=0):
    """A normal copula with lognormal columns in unlike units, and its log densities."""
    normal = stats.multivariate_normal(cov=[[1, 0.8], [0.8, 1]])
    z = normal.rvs(count, seed)
    x = np.exp(z) * [1e-3, 1e4]
    return x + np.array([0, 1e9]), normal.logpdf(z) - np.log(x).sum(1)


@pytest.fixture(scope="module")
def density():
    return FlowCircuitDensity(random_state=0).fit(pd.DataFrame(skewed(3000)[0], columns=["a", "b"]))


@pytest.mark.filterwarnings("ignore:.*does not inherit from")
def test_it_passes_the_checks_of_scikit_learn(quickly):
    results = estimator_checks.check_estimator(FlowCircuitDensity(), on_skip=None, on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []
    assert sum(result["status"] == "passed" for result in results) > 30
    estimator_checks.check_dataframe_column_names_consistency("density", FlowCircuitDensity())


def test_the_defaults_come_close_to_the_truth_in_the_datas_units(density):
    test, truth = skewed(10_000, 1)
    assert -0.01 < truth.mean() - density.score(test) < 0.04
    assert density.validation_score_ == pytest.approx(truth.mean(), abs=0.4)


def test_samples_follow_the_data_and_differ_between_calls(density):
    draws, test = density.sample(1000), skewed(1000, 2)[0]
    assert min(stats.ks_2samp(draws, test).pvalue) > 1e-3
    assert stats.spearmanr(draws).statistic == pytest.approx(0.786, abs=0.05)
    assert not np.array_equal(density.sample(5), density.sample(5))
    assert np.array_equal(density.sample(5, random_state=1), density.sample(5, random_state=1))


def test_it_survives_pickling_and_its_circuit_saving(density, tmp_path):
    test = skewed(20, 3)[0]
    density.circuit_.save(tmp_path / "circuit.npz")
    expected = density.score_samples(test)
    assert FlowCircuit.load(tmp_path / "circuit.npz")(test).tolist() == pytest.approx(expected)
    assert np.array_equal(pickle.loads(pickle.dumps(density)).score_samples(test), expected)


def test_missing_cells_of_any_kind_are_integrated_out(density):
    marginal = density.score_samples([[1e-3, np.nan]])
    assert marginal == pytest.approx(stats.lognorm(1, scale=1e-3).logpdf(1e-3), abs=0.15)
    table = pd.DataFrame({"a": [1e-3], "b": pd.array([pd.NA], "Int64")})
    assert density.score_samples(table) == marginal
    assert density.score_samples(np.ma.masked_equal([[1e-3, -1]], -1)) == marginal


def test_it_trains_on_rows_with_gaps():
    (x, _), (test, truth) = skewed(3000), skewed(10_000, 1)
    x[np.random.default_rng(0).random(x.shape) < 0.3] = np.nan
    assert FlowCircuitDensity(random_state=0).fit(x).score(test) > truth.mean() - 0.06


def test_a_grid_search_drives_it(quickly):
    x = np.random.default_rng(0).standard_normal((400, 1)) + [[-4], [4]] * 200
    density = FlowCircuitDensity(
        leaf="multivariate_gaussian", random_state=np.random.RandomState(0)
    )
    found = GridSearchCV(density, {"num_units": np.array([1, 2])}, cv=2, error_score="raise").fit(x)
    assert found.best_params_ == {"num_units": 2}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"a": [1, 2, 3], "kind": ["x", "y", "z"]}, "Column 'kind' holds"),
        ({"a": [1, 2, 3], "day": pd.date_range("2020", periods=3)}, "Column 'day' holds"),
        ({"a": [1, 2, 3], "b": [5, 5, np.nan]}, r"Columns \['b'\] do not vary"),
        ({"a": [1, 2, 3], "b": [np.nan] * 3}, r"Columns \['b'\] do not vary"),
        ({"a": [1, 2, np.inf]}, r"X\[2, 0\] is inf"),
        ({"a": [*range(99), 9.97e36]}, "Column 'a' holds 9.97e"),
    ],
)
def test_a_column_without_a_density_is_named(table, message):
    with pytest.raises(ValueError, match=message):
        FlowCircuitDensity().fit(pd.DataFrame(table))


def test_it_needs_no_scikit_learn():
    program = """
import sys
sys.modules["sklearn"] = None
from pplbench_pfc import FlowCircuitDensity
print(FlowCircuitDensity(num_units=1).fit([[0.1], [0.7], [0.4]]).sample(2).shape)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "(2, 1)\n"


def test_rounded_values_buy_no_score(shared, monkeypatch):
    """On a spike, a rounded row would score far above the same row moved within its cell."""
    rng = np.random.default_rng(0)
    wine = pd.read_csv(shared / "data/density/wine_white.csv").drop_duplicates()
    x, test = np.split(rng.permutation(wine.to_numpy()), [3000])
    steps = [0.1, 0.01, 0.01, 0.1, 0.001, 1, 1, 1e-5, 0.01, 0.01, 0.1, 1]
    moved = test + steps * rng.uniform(-0.5, 0.5, test.shape)

    def bought():
        density = FlowCircuitDensity(num_units=16, num_replicas=2, random_state=0).fit(x)
        return density.score(test) - density.score(moved)

    assert bought() < 0.15
    for module in ("estimator", "training.start"):
        monkeypatch.setattr(f"pplbench_pfc.{module}.spread_out", lambda rows, _: rows)
    assert bought() > 3


@pytest.mark.parametrize("leaf", ["multivariate_spline", "multivariate_gaussian"])
def test_a_far_row_harms_no_other(leaf, quickly):
    x = np.random.default_rng(0).standard_normal((1400, 3))
    x[0] = 1e9
    found = FlowCircuitDensity(leaf=leaf, random_state=0).fit(x[:400]).score(x[400:])
    assert found > stats.norm.logpdf(x[400:]).sum(1).mean() - 0.3
