"""Pyro's NUTS on logistic regression, without pplbench.

python -P benchmarks/bare/pyro.py DATA.npz NUM_WARMUP NUM_DRAWS SEED...
"""

import json
import sys
import time

import numpy as np
import pyro
import pyro.distributions as dist
import torch
from pyro.infer import MCMC, NUTS
from pyro.infer.mcmc.util import initialize_model
from pyro.ops.integrator import potential_grad


def model(data: dict[str, torch.Tensor]) -> None:
    alpha = pyro.sample("alpha", dist.Normal(0.0, data["alpha_scale"]))
    weights = dist.Normal(data["beta_loc"], data["beta_scale"]).expand(data["X"].shape[1:])
    logits = torch.addmv(alpha, data["X"], pyro.sample("beta", weights.to_event(1)))
    pyro.factor("Y", torch.nn.functional.logsigmoid(data["sign"] * logits).sum())


def main() -> None:
    torch.set_num_threads(1)
    torch.set_default_dtype(torch.float64)
    pyro.enable_validation(False)
    arrays = np.load(sys.argv[1])
    data = {name: torch.tensor(np.array(arrays[name], float, order="C")) for name in arrays}
    data["sign"] = 2 * data["Y"] - 1
    num_warmup, num_draws, *seeds = map(int, sys.argv[2:])
    point, potential, _, _ = initialize_model(
        model, (data,), jit_compile=True, skip_jit_warnings=True
    )
    for _ in range(3):  # The first calls trace the model and optimise the trace.
        potential_grad(potential, point)
    infer_s, last_alpha = 0.0, []
    for seed in seeds:
        started = time.perf_counter()
        pyro.set_rng_seed(seed)
        start = initialize_model(model, (data,))[0]
        kernel = NUTS(potential_fn=potential)
        mcmc = MCMC(kernel, num_draws, num_warmup, initial_params=start, disable_progbar=True)
        mcmc.run()
        draws = {name: values.numpy() for name, values in mcmc.get_samples().items()}
        infer_s += time.perf_counter() - started
        last_alpha.append(draws["alpha"][-1])
    print(json.dumps({"infer_s": infer_s, "last_alpha": last_alpha}))


if __name__ == "__main__":
    main()
