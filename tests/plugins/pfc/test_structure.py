import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pyro.distributions.transforms import Householder
from torch.distributions import AffineTransform, ExpTransform, IndependentTransform

from pplbench_pfc import FlowCircuit, Logit, NotDecomposableError, RegionGraph, Standardize
from pplbench_pfc.regions import poon_domingos, random_trees
from tests.plugins.pfc.circuits import NAN, along, rows, seeded, small, whole_line


@given(st.integers(1, 50), st.integers(1, 4), st.none() | st.integers(1, 8), st.integers(0, 99))
def test_random_trees_are_valid_and_have_a_leaf_per_variable(count, replicas, depth, seed):
    graph = random_trees(count, replicas, depth, seed)
    assert graph.is_smooth and graph.is_decomposable
    assert np.bincount(graph.slots[:, 1]).tolist() == [replicas] * count


def test_graphs_have_the_papers_sizes():
    assert len(random_trees(43, 20, None, 0).splits) == 20 * (2**5 - 1)
    coarse, fine = poon_domingos(28, 28, [7]), poon_domingos(28, 28, [7, 28])
    assert (len(coarse.scopes), len(coarse.splits), coarse.num_bottom) == (28**2, 2 * 28 * 56, 49)
    assert (len(fine.splits), fine.num_bottom) == (len(coarse.splits) + 49 * 200, 784)
    assert fine.is_smooth and fine.is_decomposable


def test_a_circuit_reports_its_properties():
    dense = small(4)
    assert (dense.is_smooth, dense.is_decomposable, dense.is_deterministic) == (True, True, False)
    assert small(4, num_units=1, num_replicas=1).is_deterministic
    assert not small(4, num_units=1).is_deterministic
    assert FlowCircuit.deterministic([[0.0], [1.0]]).is_deterministic


@pytest.mark.parametrize(
    ("scopes", "fault"),
    [([[0], [1], [0, 1, 2]], "smooth"), ([[0, 1], [1, 2], [0, 1, 2]], "decomposable")],
)
def test_a_faulty_graph_is_reported_and_refused(scopes, fault):
    graph = RegionGraph(scopes, [(2, 0, 1)])
    assert not getattr(graph, f"is_{fault}")
    with pytest.raises(ValueError, match=f"not {fault}"):
        FlowCircuit(3, structure=graph)


@pytest.mark.parametrize(
    "options",
    [
        {"leaf": "cubic"},
        {"num_units": 0},
        {"bound": 0},
        {"num_bins": 1000},
        {"structure": "poon_domingos"},
    ],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        FlowCircuit(3, **options)


@pytest.mark.parametrize(
    ("transform", "inside"),
    [
        (Standardize([1.0, -2.0], [0.5, -3.0]), 0.3),
        (AffineTransform(1.0, 2.0), 0.3),
        (ExpTransform().inv, 0.3),
        (IndependentTransform(ExpTransform().inv, 1), 0.3),
    ],
)
@torch.no_grad()
def test_a_decomposable_transform_keeps_marginals_and_samples_exact(transform, inside):
    circuit = small(2, leaf="gaussian").transformed(transform)
    nodes, weights = whole_line(40_000)
    masses = circuit.log_prob(along([inside, 0], 1, nodes)).exp() * weights
    assert masses.sum() == pytest.approx(circuit.log_prob([inside, NAN]).exp().item(), rel=2e-3)
    draws = circuit.sample(4000, [inside, NAN], generator=seeded())
    below = masses[nodes < draws[:, 1].median()].sum() / masses.sum()
    assert below == pytest.approx(0.5, abs=0.03)


@torch.no_grad()
def test_the_logit_has_its_jacobian_and_no_mass_outside():
    circuit = small(1, leaf="gaussian").transformed(Logit(0.05))
    x = torch.linspace(-1, 2, 300_001, dtype=torch.float64)[:, None]
    assert circuit.log_prob(x).exp().sum() * 1e-5 == pytest.approx(1, abs=1e-3)
    assert circuit.log_prob([1.5]) == -np.inf
    assert not circuit.map().exact


def test_other_transforms_are_refused_with_the_reason():
    torch.manual_seed(0)
    with pytest.raises(NotDecomposableError, match=r"not τ-decomposable.*the product of"):
        small(2).transformed(Householder(2).double())
    with pytest.raises(ValueError, match="unit mass"):
        small(2).transformed(ExpTransform())


@pytest.mark.parametrize(
    "make",
    [
        lambda: small((2, 3), structure="poon_domingos", delta=[3], num_splines=2).float(),
        lambda: small(6).transformed(Logit(0.01)).transformed(Standardize(-20, [40.0] * 6)),
        lambda: FlowCircuit.deterministic([[0.0, 1.0]] * 6, leaf="affine"),
    ],
)
def test_a_saved_circuit_loads_unchanged(make, tmp_path):
    circuit, x = make(), rows(20, 6, missing=0.2)
    circuit.save(tmp_path / "circuit")
    loaded = FlowCircuit.load(tmp_path / "circuit")
    assert torch.equal(loaded.log_prob(x), circuit.log_prob(x))
    assert loaded.is_deterministic == circuit.is_deterministic


def test_a_file_with_a_pickle_is_refused(tmp_path):
    np.savez(tmp_path / "other.npz", header=np.array([{"format": 1}], object))
    with pytest.raises(ValueError, match=r"not a file written by FlowCircuit\.save"):
        FlowCircuit.load(tmp_path / "other.npz")
