import copy

import pytest
import torch
from scipy import stats

from pplbench_pfc import FlowCircuit, Standardize, load_circuit
from pplbench_pfc.architecture import MULTIVARIATE
from tests.plugins.pfc.circuits import GRAPHS, LEAVES, NAN, rows, seeded, small

pytestmark = pytest.mark.gpu
LEAVES = LEAVES | {leaf: {"leaf": leaf} for leaf in MULTIVARIATE}


@pytest.mark.parametrize("leaf", LEAVES.values(), ids=LEAVES)
@pytest.mark.parametrize("graph", GRAPHS.values(), ids=GRAPHS)
def test_cuda_gives_the_cpus_answers(leaf, graph):
    cpu = small(**graph, **leaf).transformed(Standardize(1.0, 2.0))
    cuda, x = copy.deepcopy(cpu).cuda(), rows(50, cpu.num_vars, missing=0.3)

    def answers(circuit):
        logs = circuit.log_prob(x)
        return logs, circuit.map(x).values, *torch.autograd.grad(logs.sum(), circuit.parameters())

    torch.testing.assert_close(answers(cuda), answers(cpu), check_device=False)
    evidence = [1.0] + [NAN] * (cpu.num_vars - 1)
    draws = cuda.sample(3000, evidence, generator=seeded(device="cuda"))
    assert draws.is_cuda
    expected = cpu.sample(3000, evidence, generator=seeded())
    assert stats.ks_2samp(draws[:, -1].cpu(), expected[:, -1]).pvalue > 1e-4
    torch.testing.assert_close(
        cuda.float().log_prob(x).cpu(), cpu.log_prob(x).float(), atol=1e-2, rtol=1e-4
    )


def test_a_deterministic_circuit_works_and_saves_on_cuda(tmp_path):
    circuit = FlowCircuit.deterministic([[-1.0, 1.0]] * 3).double().cuda()
    circuit.save(tmp_path / "circuit.npz")
    expected = FlowCircuit.load(tmp_path / "circuit.npz").map().values
    torch.testing.assert_close(circuit.map().values.cpu(), expected)
    assert circuit.log_prob(circuit.sample(100)).isfinite().all()


def test_pyro_trains_on_cuda_as_on_the_cpu(run_spec):
    inference = {"class": "mle", "infer_args": {"epochs": 5}}
    run = run_spec(
        {
            "model": {"class": "pfc", "args": {"dataset": "helix", "n": 4000}},
            "trials": 2,
            "ppls": [
                {"name": "pyro", "inference": inference, "device": d, "legend": {"name": d}}
                for d in ("cpu", "cuda")
            ],
        }
    )
    cpu, cuda = run.rows
    assert cuda["same_model"]["status"] == "same"
    assert cuda["lpd"] == pytest.approx(cpu["lpd"], abs=0.15)
    assert load_circuit(run.folder, "cuda").sample(3).isfinite().all()
