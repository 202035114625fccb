"""Flow circuits, beside a plain version on Pyro's `Spline` and beside libcirkit.

Each circuit runs in a fresh process, on one thread, in float32, on the same standard normal rows. A
training step is the forward pass, the backward pass and PyTorch's fused Adam. An evaluation is the
forward pass on one batch, without gradients. Times are the median CPU time of a step, after a first
one that is not counted. The circuits take turns, and each one's better round counts. Memory is the
whole process's resident peak. libcirkit's circuit has the same trees' depth and the same number of
parameters, with Tucker layers, folded and optimised.

libcirkit comes from PyPI, into a folder of its own in the user's cache. It uses this environment's
PyTorch. The plain version needs about 4 GB of memory.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple


class Size(NamedTuple):
    variables: int
    units: int  # and replicas
    batch: int
    bound: float
    times_plain: float


SIZES = {"3D": Size(3, 10, 100, 20, 10), "43 variables": Size(43, 20, 200, 16, 20)}
CIRCUITS = ("gaussian", "libcirkit", "spline", "plain")
TIMES_CIRKIT, MEMORY_MB = 3, 1000
ROUNDS, SECONDS, FEWEST_STEPS = 2, 1.5, 2
CIRKIT = ["libcirkit==0.3.1", "einops==0.8.1", "graphviz==0.20.3", "opt_einsum==3.4.0"]


def main() -> int:
    print(__doc__.split("\n\n")[1])
    met = []
    for name, size in SIZES.items():
        rounds = [{c: in_fresh_process(c, name) for c in CIRCUITS} for _ in range(ROUNDS)]
        found = {c: {k: min(r[c][k] for r in rounds) for k in rounds[0][c]} for c in CIRCUITS}
        for ours, theirs in (("gaussian", "libcirkit"), ("spline", "plain")):
            assert found[ours]["parameters"] == found[theirs]["parameters"], found
        comparisons = [
            ("spline", "train", "plain", size.times_plain),
            ("gaussian", "train", "libcirkit", TIMES_CIRKIT),
            ("gaussian", "evaluate", "libcirkit", TIMES_CIRKIT),
            *[("spline", "train", "libcirkit", TIMES_CIRKIT)] * (size.variables > 3),
        ]
        lines = []
        for ours, task, theirs, target in comparisons:
            a, b = found[ours][task], found[theirs][task]
            figure = f"{b / a:.1f}x ({1e3 * a:.2f} ms, {theirs} {1e3 * b:.2f} ms)"
            lines.append((f"{ours}, {task}", figure, f"at least {target}x", b >= target * a))
        peak = found["spline"]["peak_mb"]
        figure = f"{peak:.0f} MB (plain {found['plain']['peak_mb']:.0f} MB)"
        lines.append(("spline, memory", figure, f"under {MEMORY_MB} MB", peak < MEMORY_MB))
        print(f"\n{name}: K = R = {size.units}, batches of {size.batch}")
        for what, figure, goal, ok in lines:
            print(f"  {what:<20}{figure:<46}{goal:<16}{'ok' if ok else 'MISS'}", flush=True)
            met.append(ok)
    return 0 if all(met) else 1


def in_fresh_process(circuit: str, size: str) -> dict[str, float]:
    environment = os.environ | {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
    if circuit == "libcirkit":
        environment["PYTHONPATH"] = str(cirkit_folder())
    command = [sys.executable, __file__, circuit, size]
    output = subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout
    return json.loads(output.splitlines()[-1])


def cirkit_folder() -> Path:
    from platformdirs import user_cache_path

    folder = user_cache_path("pplbench") / "benchmarks" / CIRKIT[0].replace("==", "-")
    if not (done := folder / "complete").exists():
        # Without its dependencies, which would bring a second PyTorch.
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--upgrade"]
        subprocess.run([*pip, "--target", str(folder), *CIRKIT], check=True)
        done.touch()
    return folder


def measure(circuit: str, size: Size) -> dict[str, float]:
    import torch

    torch.manual_seed(0)
    module = cirkit_circuit(size) if circuit == "libcirkit" else flow_circuit(circuit, size)
    batches = torch.randn(20, size.batch, size.variables).unbind()
    adam = torch.optim.Adam(module.parameters(), 1e-3, fused=True)

    def train(batch: Any) -> None:
        adam.zero_grad()
        (-module(batch).mean()).backward()
        adam.step()

    result = {"train": median_seconds(train, batches)}
    with torch.no_grad():
        assert module(batches[0]).isfinite().all()
        if circuit in ("gaussian", "libcirkit"):
            result["evaluate"] = median_seconds(module, batches)
    return result | {
        "parameters": sum(parameter.numel() for parameter in module.parameters()),
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }


def median_seconds(step: Callable[[Any], Any], batches: Any) -> float:
    step(batches[0])
    times: list[float] = []
    while len(times) < FEWEST_STEPS or sum(times) < SECONDS:
        batch, start = batches[len(times) % len(batches)], time.process_time()
        step(batch)
        times.append(time.process_time() - start)
    return statistics.median(times)


def flow_circuit(kind: str, size: Size) -> Any:
    from pplbench_pfc import FlowCircuit

    leaf = "gaussian" if kind == "gaussian" else "spline"
    circuit = FlowCircuit(
        size.variables, leaf=leaf, num_units=size.units, num_replicas=size.units, bound=size.bound
    )
    if kind != "plain":
        return circuit
    from pfc_plain import PlainCircuit

    return PlainCircuit(circuit)


def cirkit_circuit(size: Size) -> Any:
    from cirkit.pipeline import PipelineContext
    from cirkit.symbolic.layers import GaussianLayer
    from cirkit.symbolic.parameters import mixing_weight_factory
    from cirkit.templates.region_graph import RandomBinaryTree
    from cirkit.templates.utils import Parameterization, parameterization_to_factory

    depth = size.variables.bit_length() - 1
    softmax = parameterization_to_factory(
        Parameterization(activation="softmax", initialization="normal")
    )
    symbolic = RandomBinaryTree(
        size.variables, depth=depth, num_repetitions=size.units
    ).build_circuit(
        input_factory=GaussianLayer,
        sum_product="tucker",
        sum_weight_factory=softmax,
        nary_sum_weight_factory=partial(mixing_weight_factory, param_factory=softmax),
        num_input_units=size.units,
        num_sum_units=size.units,
    )
    return PipelineContext("torch", semiring="lse-sum", fold=True, optimize=True).compile(symbolic)


if __name__ == "__main__":
    if len(sys.argv) == 1:
        sys.exit(main())
    print(json.dumps(measure(sys.argv[1], SIZES[sys.argv[2]])))
