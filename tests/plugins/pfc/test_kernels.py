import math
import os
import subprocess
import sys

import pytest
import torch

from tests.plugins.pfc.circuits import GRAPHS, LEAVES, rows, small

each_leaf = pytest.mark.parametrize("leaf", LEAVES.values(), ids=LEAVES)


def values_and_gradients(circuit, x, kernels):
    circuit.use_kernels = kernels
    logs = circuit.log_prob(x)
    assert ("UpwardPass" in logs.grad_fn.name()) == kernels
    weights = torch.linspace(-1, 2, len(x), dtype=logs.dtype)
    return logs, *torch.autograd.grad(logs @ weights, list(circuit.parameters()))


@each_leaf
@pytest.mark.parametrize("graph", GRAPHS.values(), ids=GRAPHS)
def test_gradients_match_finite_differences(leaf, graph):
    circuit = small(**graph, **leaf, num_units=2, num_bins=2)
    x, names = rows(5, circuit.num_vars, missing=0.2), list(circuit.architecture.shapes)

    def log_prob(*parameters):
        return circuit(x, dict(zip(names, parameters, strict=True)))

    assert torch.autograd.gradcheck(log_prob, [getattr(circuit, name) for name in names])


@each_leaf
@pytest.mark.parametrize("graph", GRAPHS.values(), ids=GRAPHS)
@pytest.mark.parametrize(
    ("units", "bins", "count"),
    [(1, 1, 1), (5, 16, 32), (7, 5, 75), (10, 2, 9), (11, 2, 9), (23, 2, 33)],
)
def test_kernels_match_plain_pytorch(leaf, graph, units, bins, count):
    circuit = small(**graph, **leaf, num_units=units, num_bins=bins)
    x = rows(count, circuit.num_vars, missing=0.2)
    expected = values_and_gradients(circuit, x, kernels=False)
    torch.testing.assert_close(
        values_and_gradients(circuit, x, True), expected, atol=1e-8, rtol=1e-8
    )
    for single, double in zip(
        values_and_gradients(circuit.float(), x, True), expected, strict=True
    ):
        assert single.dtype == torch.float32
        assert (single - double).abs().max() <= 1e-4 + 2e-3 * double.abs().max()


@each_leaf
@pytest.mark.parametrize("kernels", [True, False])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_values_and_gradients_are_finite_at_and_beyond_the_bound(leaf, kernels, dtype):
    points = torch.tensor([-100, -3.000001, -3, 0, 3, 3.000001, 100, torch.nan])
    x = torch.cartesian_prod(points, points, points)
    for result in values_and_gradients(small(3, **leaf).to(dtype), x, kernels):
        assert result.isfinite().all()


@each_leaf
@pytest.mark.parametrize("name", ["leaf", "einsum", "mixing", "root", "root_mixing"])
@pytest.mark.parametrize("value", [torch.nan, torch.inf])
def test_a_parameter_that_is_not_finite_spoils_the_density(leaf, name, value):
    circuit, x = small(**GRAPHS["image"], **leaf), rows(4, 6)
    getattr(circuit, name).data.view(-1)[0] = value
    found = circuit.log_prob(x)
    circuit.use_kernels = False
    assert found.isnan().any()
    torch.testing.assert_close(found, circuit.log_prob(x), equal_nan=True)


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("root_mixing", None, "lack root_mixing"),
        ("mixing", torch.t, "mixing has shape"),
        ("einsum", lambda logits: logits.repeat(1, 4, 16), "einsum has shape"),
        ("root", torch.Tensor.long, "root is torch.int64"),
    ],
)
def test_parameters_that_do_not_fit_are_refused(name, change, words):
    circuit = small(**GRAPHS["image"])
    parameters = dict(circuit.named_parameters())
    value = parameters.pop(name)
    with pytest.raises(ValueError, match=words):
        circuit(rows(4, 6), parameters | ({name: change(value)} if change else {}))


def test_a_very_narrow_leaf_still_integrates_to_one():
    circuit = small(3, leaf="affine").float()
    circuit.leaf.data[0, 0] = torch.tensor([1, -46])
    logs, *grads = values_and_gradients(circuit, rows(2, 3, missing=1), kernels=True)
    assert logs.abs().max() < 1e-5
    assert all(grad.isfinite().all() for grad in grads)


def test_a_dense_replica_of_no_weight_does_not_drown_the_others():
    circuit, x = small(2, leaf="affine").float(), torch.zeros(1, 2)
    graph = circuit.architecture.graph
    in_first = torch.isin(torch.tensor(graph.slots[:, 0]), torch.tensor(graph.root_splits[0, 1:]))
    circuit.leaf.data[:] = 0
    circuit.leaf.data[~in_first, :, 0] = 20
    circuit.root_mixing.data[0] = -torch.inf
    logs, *grads = values_and_gradients(circuit, x, kernels=True)
    assert logs.item() == pytest.approx(-(20**2) - math.log(2 * math.pi))
    assert all(grad.isfinite().all() for grad in grads)


def test_weights_of_zero_are_allowed():
    circuit, x = small(**GRAPHS["image"]), rows(4, 6)
    for logits in (circuit.einsum, circuit.mixing, circuit.root, circuit.root_mixing):
        logits.data.view(-1)[0] = -torch.inf
    found = values_and_gradients(circuit, x, kernels=True)
    assert all(part.isfinite().all() for part in found)
    torch.testing.assert_close(found[0], values_and_gradients(circuit, x, kernels=False)[0])


def test_a_pass_keeps_its_memory_while_others_run():
    circuit, x = small(5), rows(40, 5)
    (expected,) = torch.autograd.grad(circuit.log_prob(x).sum(), circuit.einsum)
    waiting = circuit.log_prob(x).sum()
    for count in (40, 3, 200, 40):
        circuit.log_prob(rows(count, 5) + 1).sum().backward()
    for _ in range(2):
        assert torch.autograd.grad(waiting, circuit.einsum, retain_graph=True)[0].equal(expected)


@pytest.mark.slow
def test_kernels_are_right_with_the_narrow_lanes_of_other_cpus(tmp_path):
    script = (
        "import sys, pytest; from pplbench_pfc.kernels.lanes import LANES; assert LANES == 8; "
        "sys.exit(pytest.main([sys.argv[1], '-m', 'not slow', '-p', 'no:cacheprovider']))"
    )
    other_cpu = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script, __file__], env=os.environ | other_cpu, check=True)


def test_rows_have_gradients_and_second_derivatives_need_plain_pytorch():
    circuit, x = small(3), rows(4, 3)
    assert torch.autograd.gradcheck(circuit.log_prob, x.clone().requires_grad_())
    with pytest.raises(RuntimeError, match="use_kernels = False"):
        torch.autograd.grad(circuit.log_prob(x).sum(), circuit.leaf, create_graph=True)
    circuit.use_kernels = False
    (grad,) = torch.autograd.grad(circuit.log_prob(x).sum(), circuit.leaf, create_graph=True)
    assert grad.requires_grad
