import numpy as np
import pytest
import torch
from scipy import stats
from sklearn.mixture import GaussianMixture

from pplbench_pfc import Standardize
from pplbench_pfc.benchmark.baseline import tuned_mixture
from pplbench_pfc.data.curves import CURVES
from pplbench_pfc.gaussians import Gaussians
from pplbench_pfc.training.em import Em, train
from pplbench_pfc.training.rows import held_out, spread_out
from tests.plugins.pfc.circuits import NAN, small

COVARIANCE = np.array([[1, 0.8, -0.5], [0.8, 1, -0.2], [-0.5, -0.2, 2]])


def em_of(circuit, x, **options):
    parameters = dict(circuit.start_from(x).named_parameters())
    return Em(circuit.architecture, parameters, torch.tensor(x), **options)


def moments(design, parameters):
    gaussians = Gaussians(design, parameters)
    form = gaussians.forms[0].detach().numpy()
    covariances = np.linalg.inv(form[:, :-1, :-1])
    return gaussians.centres[0].numpy() - (covariances @ form[:, :-1, -1:])[..., 0], covariances


def ring(count, seed, size=4):
    rng = np.random.default_rng(seed)
    angle = rng.uniform(0, 2 * np.pi, (count, 1))
    return np.sin(angle + np.arange(size)) + 0.1 * rng.standard_normal((count, size))


def test_a_step_without_shrinkage_is_scikit_learns():
    x, circuit = ring(500, 0), small(4, leaf="multivariate_gaussian", num_replicas=1)
    em = em_of(circuit, x, covariances=lambda _: lambda sums, count: sums / count[:, None, None])
    means, covariances = moments(em.design, em.parameters)
    start = {"weights_init": em.parameters["root"][0].softmax(0).numpy(), "means_init": means}
    start["precisions_init"] = np.linalg.inv(covariances)
    reference = GaussianMixture(3, max_iter=1, reg_covar=0, **start)
    with pytest.warns(Warning, match="converge"):
        reference.fit(x)
    em.step()
    found = moments(em.design, em.parameters)
    assert found[0] == pytest.approx(reference.means_, abs=1e-9)
    assert found[1] == pytest.approx(reference.covariances_, abs=1e-9)
    weights = (500 * reference.weights_ + 1) / 503
    assert em.parameters["root"][0].softmax(0).numpy() == pytest.approx(weights)
    assert covariances != pytest.approx(reference.covariances_, abs=1e-2)


def test_values_that_are_missing_by_another_column_bias_nothing():
    x = np.random.default_rng(0).multivariate_normal([0, 0, 0], COVARIANCE, 8000)
    x[x[:, 0] > 0.3, 1] = x[x[:, 0] < -0.5, 2] = NAN
    circuit = small(3, leaf="multivariate_gaussian", num_units=1, num_replicas=1).fit(x)
    (mean,), (covariance,) = moments(circuit.architecture, dict(circuit.named_parameters()))
    assert mean == pytest.approx(0, abs=0.06)
    assert covariance == pytest.approx(COVARIANCE, abs=0.1)
    assert np.nanmean(x[:, 1]) < -0.4


@pytest.mark.parametrize(
    "options",
    [
        {"leaf": "gaussian"},
        {"leaf": "affine", "structure": "learned"},
        {"leaf": "spline"},
        {"leaf": "gaussian", "structure": "poon_domingos", "delta": [3]},
        {"leaf": "multivariate_gaussian", "depth": 2},
        {"leaf": "multivariate_spline", "structure": "poon_domingos", "delta": [2]},
        {"leaf": "multivariate_spline", "structure": "learned"},
    ],
    ids=lambda options: "-".join(map(str, options.values())),
)
def test_em_improves_on_its_start_for_any_circuit(options):
    x, test = ring(1500, 0, 6), ring(1500, 1, 6)
    x[np.random.default_rng(2).random(x.shape) < 0.1] = NAN
    before = small((2, 3), **options).start_from(x)(test)
    gain = (small((2, 3), **options).fit(x, steps=15)(test) - before).detach().numpy()
    assert gain.mean() > 3 * stats.sem(gain)


def test_the_splines_learn_what_their_start_cannot_see():
    """Each column has two humps, so a map that makes it normal bends both components."""
    rng = np.random.default_rng(0)
    x = rng.multivariate_normal([0, 0, 0], COVARIANCE, 6000) + rng.choice([-2, 2], (6000, 1))
    circuit = small(3, leaf="multivariate_spline", num_units=2, num_replicas=1, num_bins=16)
    still, moved = (
        train(em_of(circuit, x[:3000], move_splines=move), torch.tensor(x[3000:]), 60, None)[1]
        for move in (False, True)
    )
    assert moved.validation[-1] > still.validation[-1] + 0.05


def test_early_stopping_keeps_the_best_step():
    circuit = small(4, leaf="multivariate_gaussian", num_units=20, num_replicas=1)
    em, validation = em_of(circuit, ring(150, 0)), torch.tensor(ring(500, 1))
    kept, history = train(em, validation, 100, 3)
    assert history.kept + 1 < len(history.validation) < 100
    circuit.assign(kept)
    assert circuit(validation).mean().item() == pytest.approx(max(history.validation))


@pytest.mark.parametrize("units", [1, 3])
def test_fewer_rows_than_variables_still_give_a_useful_density(units):
    rng = np.random.default_rng(0)
    truth = stats.multivariate_normal(cov=0.5 * np.eye(30) + 0.5)
    circuit = small(30, leaf="multivariate_gaussian", num_units=units)
    test = truth.rvs(1000, rng)
    found = circuit.fit(truth.rvs(25, rng), truth.rvs(10, rng))(test).mean()
    assert truth.logpdf(test).mean() > found > stats.norm.logpdf(test).sum(1).mean()


def test_only_repeated_values_move_and_they_stay_in_their_cells():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((2000, 3))
    x[:, 1], x[:, 2] = x[:, 1].round(1), np.maximum(x[:, 2], 0)
    x[0] = NAN
    moved = (spread_out(x, rng) - x)[1:]
    assert not moved[:, 0].any()
    assert np.abs(moved[:, 1]).max() == pytest.approx(0.05, abs=1e-3)
    assert (np.abs(moved[:, 2]) > 0).tolist() == (x[1:, 2] == 0).tolist()
    assert np.abs(moved[:, 2]).max() > 0.005


def test_copies_of_a_row_are_held_out_together():
    rng = np.random.default_rng(0)
    x = np.tile(np.where(rng.random((100, 3)) < 0.1, NAN, rng.random((100, 3))), (3, 1))
    held = held_out(x, 0.15, 1000, rng).reshape(3, 100)
    assert (held == held[0]).all()
    assert held[0].sum() == 15


def test_the_baseline_mixture_is_as_good_as_scikit_learns_best():
    rng = np.random.default_rng(0)
    x, validation, test = (CURVES["twisted_eight"].sample(n, rng) for n in (2000, 1000, 4000))
    fits = [GaussianMixture(k, random_state=0).fit(x) for k in (4, 16, 23, 32, 45, 64)]
    best = max(fits, key=lambda fit: fit.score(validation)).score(test)
    assert tuned_mixture(x, validation)(test).mean() == pytest.approx(best, abs=0.05)
    assert fits[0].score(test) < best - 1


def test_an_outlier_or_a_common_code_smears_no_other_value():
    rng = np.random.default_rng(0)
    years = np.where(rng.random(900) < 0.6, 0, rng.normal(2005, 5, 900).round())
    x = np.column_stack([years, rng.normal(size=900).round(1), rng.integers(2, size=900)])
    x[0, 1:] = 999_999
    assert np.abs(spread_out(x, rng) - x).max(0) == pytest.approx([0.5, 0.05, 0.5], rel=0.02)


def test_a_common_row_is_not_held_out_whole():
    x = np.random.default_rng(0).random((1000, 2)) * (np.arange(1000) < 300)[:, None]
    for seed in range(20):
        assert 0.1 < held_out(x, 0.15, 1000, np.random.default_rng(seed))[300:].mean() < 0.2


@pytest.mark.parametrize("leaf", ["spline", "multivariate_spline", "multivariate_gaussian"])
def test_counts_score_no_more_than_their_probabilities(leaf):
    x = np.random.default_rng(0).integers(3, size=(1500, 2)).astype(float)
    found = small(2, leaf=leaf, num_bins=16, bound=20).fit(x[:700], x[700:1000], steps=12)(x[1000:])
    assert found.mean().item() == pytest.approx(-np.log(9), abs=0.25)


def test_an_outlier_does_not_spoil_the_baseline():
    x = np.random.default_rng(0).standard_normal((1000, 3))
    x[0, 0] = 999_999
    exact = stats.norm.logpdf(x[750:]).sum(1).mean()
    assert tuned_mixture(x[:500], x[500:750])(x[750:]).mean() > exact - 0.15


def test_data_far_from_unit_scale_fit_or_warn():
    x = np.random.default_rng(0).standard_normal((400, 3))
    with_total = 1000 * np.column_stack([x, x.sum(1)])
    assert small(4, leaf="multivariate_gaussian").fit(with_total)(with_total).isfinite().all()
    circuit = small(3, leaf="multivariate_gaussian", structure="learned")
    scaled = circuit.transformed(Standardize(0, 1e-4)).fit(1e-4 * x, steps=3)
    assert scaled.sample(1000).std().item() == pytest.approx(1e-4, rel=0.15)
    with pytest.warns(UserWarning, match="Standardize"):
        circuit.fit(1e-4 * x, steps=1)
