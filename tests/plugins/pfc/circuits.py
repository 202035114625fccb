"""Small circuits and grids that several test files share."""

import math

import torch

from pplbench_pfc import FlowCircuit

NAN = math.nan
LEAVES = {
    "gaussian": {"leaf": "gaussian"},
    "affine": {"leaf": "affine"},
    "spline": {"leaf": "spline"},
    "two_splines": {"leaf": "spline", "num_splines": 2},
}
GRAPHS = {
    "trees": {"shape": 5},
    "image": {"shape": (2, 3), "structure": "poon_domingos", "delta": [3]},
}


def small(shape, **options):
    defaults = {"num_units": 3, "num_replicas": 2, "num_bins": 4, "bound": 3.0, "seed": 1}
    return FlowCircuit(shape, **defaults | options).double()


def gentle(circuit):
    """Random splines have spikes that no affordable grid resolves. These stay far from linear."""
    circuit.leaf.data *= 0.4 if circuit.architecture.leaf == "spline" else 1
    return circuit


def seeded(seed=0, device="cpu"):
    return torch.Generator(device).manual_seed(seed)


def rows(count, variables, missing=0.0, sd=2.0):
    generator = seeded(count)
    x = sd * torch.randn(count, variables, generator=generator, dtype=torch.float64)
    return x.masked_fill(torch.rand(x.shape, generator=generator) < missing, NAN)


def whole_line(count):
    """Nodes and weights of the midpoint rule after x = 2 tan u, which reaches heavy tails too."""
    u = (torch.arange(count, dtype=torch.float64) + 0.5) * math.pi / count - math.pi / 2
    return 2 * u.tan(), 2 * math.pi / count / u.cos() ** 2


def along(row, variable, nodes):
    """Copies of `row` in which one variable runs through `nodes`."""
    x = torch.as_tensor(row, dtype=torch.float64).repeat(len(nodes), 1)
    x[:, variable] = nodes
    return x
