from itertools import product

import numpy as np
import pytest
import torch
from scipy import stats

from benchmarks.pfc_plain import PlainCircuit
from pplbench_pfc import FlowCircuit
from tests.plugins.pfc.circuits import (
    GRAPHS,
    LEAVES,
    NAN,
    along,
    gentle,
    rows,
    seeded,
    small,
    whole_line,
)

each_leaf = pytest.mark.parametrize("leaf", LEAVES.values(), ids=LEAVES)
each_graph = pytest.mark.parametrize("graph", GRAPHS.values(), ids=GRAPHS)


@pytest.fixture(autouse=True)
def without_gradients():
    with torch.no_grad():
        yield


def deterministic(variables, leaf):
    cuts = [[-0.7 + 0.1 * v, 0.6] for v in range(variables)]
    return gentle(FlowCircuit.deterministic(cuts, num_bins=4, bound=3, seed=2, **leaf).double())


def ks_p_value(circuit, evidence, variable, draws):
    """Against the CDF that quadrature of the conditional density gives."""
    nodes, weights = whole_line(10_000)
    masses = circuit.log_prob(along(evidence, variable, nodes)).exp() * weights
    cdf = ((masses.cumsum(0) - masses / 2) / masses.sum()).numpy()
    return stats.kstest(draws[:, variable].numpy(), lambda x: np.interp(x, nodes, cdf)).pvalue


@each_leaf
def test_the_mass_is_one(leaf):
    nodes, weights = whole_line(500)
    logs = gentle(small(2, **leaf)).log_prob(torch.cartesian_prod(nodes, nodes))
    density = logs.exp().view(500, 500)
    assert weights @ density @ weights == pytest.approx(1, abs=2e-3)


@each_leaf
@each_graph
def test_each_marginal_is_the_integral_of_the_one_before(leaf, graph):
    """The last has no variable left, so this also shows unit mass in five and six dimensions."""
    circuit = gentle(small(**graph, **leaf))
    nodes, weights = whole_line(10_000)
    row = rows(1, circuit.num_vars)[0]
    for variable in range(circuit.num_vars):
        integral = circuit.log_prob(along(row, variable, nodes)).exp() @ weights
        row[variable] = NAN
        assert circuit.log_prob(row) == pytest.approx(integral.log().item(), abs=1e-5)
    assert circuit.log_prob(row) == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("splines", [1, 2])
def test_the_density_matches_a_plain_circuit_on_pyros_spline(splines):
    circuit, x = gentle(small(5, num_splines=splines)), rows(300, 5)
    # Pyro's end slopes of 0.999 move each leaf by about 0.001.
    torch.testing.assert_close(circuit.log_prob(x), PlainCircuit(circuit)(x), atol=0.02, rtol=0)
    assert (circuit.log_prob(x) - PlainCircuit(small(5, seed=2))(x)).abs().mean() > 0.2


def test_one_gaussian_unit_is_the_closed_form():
    circuit, x = small(3, leaf="gaussian", num_units=1, num_replicas=1), rows(20, 3)
    mean, spread = circuit.leaf[circuit.architecture.graph.slots[:, 1].argsort(), 0].T
    sd = (1e-4 + (10 - 1e-4) * spread.sigmoid()).sqrt()
    assert circuit.log_prob(x).numpy() == pytest.approx(stats.norm(mean, sd).logpdf(x).sum(1))


@each_leaf
@pytest.mark.parametrize("kernels", [True, False])
def test_a_rows_density_does_not_depend_on_its_batch(leaf, kernels):
    circuit, x = small(5, **leaf).train(), rows(70, 5, missing=0.2)
    circuit.use_kernels = kernels
    together = circuit.log_prob(x)
    among_outliers = circuit.log_prob(torch.cat([1e3 * rows(9, 5), x]))[9:]
    for other in (torch.stack([circuit.log_prob(row) for row in x]), among_outliers):
        torch.testing.assert_close(other, together, atol=1e-12, rtol=0)


def test_a_conditional_integrates_to_one_however_it_is_asked():
    circuit, given = gentle(small(3)), [0.5, NAN, NAN]
    nodes, weights = whole_line(10_000)
    logs = circuit.conditional_log_prob(along([NAN] * 3, 1, nodes), given)
    assert logs.exp() @ weights == pytest.approx(1, abs=1e-5)
    repeated = along(given, 1, nodes)
    torch.testing.assert_close(circuit.conditional_log_prob(repeated, given), logs)
    torch.testing.assert_close(circuit.conditional_log_prob(repeated, [True, False, False]), logs)
    with pytest.raises(ValueError, match="disagree"):
        circuit.conditional_log_prob([1.0, 0, 0], given)


@each_leaf
@each_graph
@pytest.mark.parametrize("observed", [0, 2], ids=["unconditional", "conditional"])
def test_samples_pass_ks_tests(leaf, graph, observed):
    circuit = gentle(small(**graph, **leaf))
    evidence = [2.5, -2.0][:observed] + [NAN] * (circuit.num_vars - observed)
    draws = circuit.sample(4000, evidence if observed else None, generator=seeded())
    assert (draws[:, :observed] == torch.tensor(evidence[:observed])).all()
    for variable in range(observed, circuit.num_vars):
        assert ks_p_value(circuit, evidence, variable, draws) > 1e-4


def test_samples_have_the_joint_distribution_and_the_ks_test_can_fail():
    """Each row picks its own side of a mixture, and both variables pick the same one."""
    data = torch.tensor([[5], [-5]]).repeat(200, 1) + rows(400, 2, sd=1)
    circuit = small(2, num_bins=12, bound=12).start_from(data)
    draws = circuit.sample(10_000, generator=seeded())
    assert (draws[:, 0] > 0).double().mean() == pytest.approx(0.5, abs=0.02)
    assert (draws.prod(1) > 0).double().mean() > 0.95
    assert ks_p_value(circuit, [5.0, NAN], 1, draws) < 1e-10
    given = circuit.sample(2000, [[5.0, NAN], [-5.0, NAN]], generator=seeded())
    assert ks_p_value(circuit, [5.0, NAN], 1, given[:, 0]) > 1e-4
    assert ks_p_value(circuit, [-5.0, NAN], 1, given[:, 1]) > 1e-4


@each_leaf
def test_a_deterministic_circuit_is_a_density_that_its_samples_follow(leaf):
    circuit, evidence = deterministic(3, leaf), [0.1, NAN, NAN]
    nodes, weights = whole_line(10_000)
    mass = circuit.conditional_log_prob(along(evidence, 1, nodes), evidence).exp() @ weights
    assert mass == pytest.approx(1, abs=2e-3)
    assert (
        ks_p_value(circuit, evidence, 1, circuit.sample(2000, evidence, generator=seeded())) > 1e-4
    )


@each_leaf
@pytest.mark.parametrize("evidence", [[NAN, NAN, NAN], [NAN, 1.3, NAN], [-2.0, NAN, 0.2]])
def test_exact_map_equals_brute_force(leaf, evidence):
    """Within one cell of the cuts the density factorises, so a line search per axis is complete."""
    circuit = deterministic(3, leaf)
    edges = [[-6, *cuts, 6] for cuts in circuit.cuts.tolist()]
    missing = [v for v in range(3) if np.isnan(evidence[v])]
    found = []
    for cell in product(range(3), repeat=len(missing)):
        spans = {v: edges[v][k : k + 2] for v, k in zip(missing, cell, strict=True)}
        row = [np.mean(spans[v]) if v in spans else evidence[v] for v in range(3)]
        for v, (low, high) in spans.items():
            start, stop = low, high - 1e-12
            for _ in range(2):  # The second grid lies around the best point of the first.
                x = along(row, v, torch.linspace(start, stop, 1500, dtype=torch.float64))
                index = circuit.log_prob(x).argmax()
                row = x[index]
                start, stop = x[max(index - 1, 0), v], x[min(index + 1, 1499), v]
        found.append((circuit.log_prob(row).item(), row.tolist()))
    best, where = max(found)
    result = circuit.map(evidence)
    assert (result.exact, result.method) == (True, "exact")
    assert best - 1e-9 <= result.log_prob.item() <= best + 1e-3
    assert result.values.tolist() == pytest.approx(where, abs=0.01)


def test_map_elsewhere_says_that_it_is_max_product():
    circuit, x = small(2, leaf="gaussian"), rows(30, 2, missing=0.5)
    result = circuit.map(x)
    assert (result.exact, result.method) == (False, "max-product")
    assert torch.equal(result.values[~x.isnan()], x[~x.isnan()])
    # The best single product of leaves, by enumeration.
    mean, spread = circuit.leaf.unbind(-1)
    log_sd = 0.5 * (1e-4 + (10 - 1e-4) * spread.sigmoid()).log()
    weights = (circuit.root.softmax(1) * circuit.root_mixing.softmax(0)[:, None]).view(2, 3, 3)
    graph = circuit.architecture.graph
    _, modes = max(
        (
            weights[r, i, j].log() - log_sd[a, i] - log_sd[b, j],
            {graph.scopes[a][0]: mean[a, i], graph.scopes[b][0]: mean[b, j]},
        )
        for r, (_, a, b) in enumerate(graph.root_splits)
        for i, j in product(range(3), repeat=2)
    )
    assert circuit.map().values.tolist() == pytest.approx([modes[0].item(), modes[1].item()])


def test_queries_keep_batch_shapes_and_refuse_bad_rows():
    circuit = small(3)
    assert circuit.log_prob(np.zeros((4, 2, 3))[::-1]).shape == (4, 2)
    assert circuit.log_prob(np.zeros((0, 3))).shape == (0,)
    assert circuit.sample(5, np.full((4, 3), NAN)).shape == (5, 4, 3)
    assert circuit.sample(0).shape == (0, 3)
    assert small(1).sample(2).shape == (2, 1)
    with pytest.raises(ValueError, match="3 variables"):
        circuit.log_prob(np.zeros((4, 2)))
    with pytest.raises(ValueError, match="infinite"):
        circuit.log_prob([0, np.inf, 0])


@each_leaf
def test_a_start_from_data_is_near_their_density(leaf):
    truth = stats.multivariate_normal([1, -1], [[0.5, 0.35], [0.35, 0.5]])
    train, test = truth.rvs(2000, random_state=0), truth.rvs(2000, random_state=1)
    train[::5, 0] = NAN
    circuit = small(2, num_bins=16, bound=8, **leaf)
    assert circuit.log_prob(test).mean() < truth.logpdf(test).mean() - 0.5
    assert circuit.start_from(train).log_prob(test).mean() > truth.logpdf(test).mean() - 0.12


def test_a_start_from_data_refuses_leaves_that_are_confined():
    with pytest.raises(ValueError, match="deterministic circuit"):
        FlowCircuit.deterministic([[0.0], [0.0]]).start_from(np.zeros((10, 2)))
