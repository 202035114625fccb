import numpy as np
import pytest
import torch

from pplbench_pfc import FlowCircuit
from pplbench_pfc.dependence import learned_groups, learned_trees, mutual_information
from tests.plugins.pfc.circuits import NAN, along, small, whole_line


def pairs(count=2000):
    """Columns 0 and 3 lie on a ring, so they have no correlation. 1 and 2 are correlated."""
    rng = np.random.default_rng(0)
    angle, z = rng.uniform(0, 2 * np.pi, count), rng.standard_normal(count)
    x = np.column_stack([np.cos(angle), z, z, np.sin(angle)])
    return x + 0.2 * rng.standard_normal(x.shape)


def bottom(graph):
    return {scope for scope in graph.scopes[: graph.num_bottom] if scope}


@pytest.mark.parametrize("missing", [0, 0.3])
def test_regions_keep_dependent_variables_together(missing):
    x = pairs()
    x[np.random.default_rng(1).random(x.shape) < missing] = NAN
    assert bottom(learned_groups(x, 2, 0)) == {(0, 3), (1, 2)}
    assert bottom(learned_trees(x, 5, 1, 0)) == {(0, 3), (1, 2)}
    assert bottom(learned_groups(x + np.nan_to_num(x[:, 1:2]), 2, 0)) == {(0, 1, 2, 3)}


def test_information_is_near_its_closed_form_and_chance_makes_few_links():
    rng = np.random.default_rng(0)
    x = rng.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]], 20_000)
    exact = -np.log(0.75) / 2
    assert 0.8 * exact < mutual_information(x)[0][0, 1] < exact  # Bins can only lose some.
    links = [mutual_information(rng.random((500, 10)))[1].any() for _ in range(100)]
    assert sum(links) <= 4


def test_too_many_variables_part_where_their_dependence_is_weakest():
    rng = np.random.default_rng(0)
    group = rng.permutation(80) < 30
    factors = rng.standard_normal((3000, 3))
    x = factors[:, group * 1] + 0.7 * factors[:, 2:] + rng.standard_normal((3000, 80))
    expected = {tuple(np.flatnonzero(side)) for side in (group, ~group)}
    assert bottom(learned_groups(x, 1, 0)) == expected


@pytest.mark.parametrize("leaf", ["gaussian", "spline"])
def test_learned_trees_of_the_papers_leaves_have_exact_marginals(leaf):
    circuit = small(4, leaf=leaf, structure="learned").start_from(pairs()).requires_grad_(False)
    (nodes, weights), row = whole_line(20_000), [0.3, -0.8, -0.6, 0.9]
    for variable in range(4):
        total = (circuit(along(row, variable, nodes)).exp() * weights).sum()
        row[variable] = NAN
        assert total == pytest.approx(circuit(row).exp().item(), rel=1e-3)


def test_a_circuit_that_has_not_learned_its_regions_says_so():
    circuit = FlowCircuit(4, structure="learned")
    assert "not yet learned" in repr(circuit)
    assert not list(circuit.parameters())
    for query in (lambda: circuit(torch.zeros(4)), lambda: circuit.sample(1), circuit.map):
        with pytest.raises(ValueError, match="start_from"):
            query()
