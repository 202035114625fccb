"""The flow circuit in Pyro: the library's `FlowCircuit`, with its parameters sampled."""

from typing import Any

import numpy as np
import pyro
import pyro.distributions as dist

from pplbench.worker import Data
from pplbench_pfc.benchmark.blueprint import initial, options_of
from pplbench_pfc.circuit import FlowCircuit
from pplbench_pfc.training.em import Em, train, without_ties

__all__ = ["em", "initial", "lr", "model", "prepare", "rows"]

rows = ("X",)
lr = 0.001


def prepare(data: Data) -> Data:
    circuit = FlowCircuit(**options_of(data["blueprint"]))
    priors = {
        name: dist.Normal(0.0, 1.0).expand(shape).to_event()
        for name, shape in circuit.architecture.shapes.items()
    }
    return {"circuit": circuit, "priors": priors}


def model(data: Data) -> None:
    parameters = {name: pyro.sample(name, prior) for name, prior in data["priors"].items()}
    pyro.factor("X", data["circuit"](data["X"], parameters).sum())


def em(
    data: Data, steps: int, patience: int | None, seed: int
) -> tuple[dict[str, Any], dict[str, Any]]:
    rows, validation = without_ties(data["X"], data["X_validation"], seed)
    start = initial({**data, "X": rows.cpu().numpy()}, np.random.default_rng(seed))
    sites = {name: rows.new_tensor(value) for name, value in start.items()}
    design = data["circuit"].architecture
    found, history = train(Em(design, sites, rows), validation, steps, patience)
    curve = np.array(history.validation)
    return found, {"validation_log_likelihood": curve, "kept_epoch": history.kept}
