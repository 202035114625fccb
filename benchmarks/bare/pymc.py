"""PyMC's NUTS on logistic regression, without pplbench: the loop of `pm.sample`, already compiled.

python -P benchmarks/bare/pymc.py DATA.npz NUM_WARMUP NUM_DRAWS SEED...
"""

import json
import sys
import time

import numpy as np
import pymc as pm


def main() -> None:
    data = np.load(sys.argv[1])
    num_warmup, num_draws, *seeds = map(int, sys.argv[2:])
    with pm.Model() as model:
        columns, y = pm.Data("columns", np.ascontiguousarray(data["X"].T)), pm.Data("Y", data["Y"])
        alpha = pm.Normal("alpha", 0, float(data["alpha_scale"]))
        loc, scale = float(data["beta_loc"]), float(data["beta_scale"])
        beta = pm.Normal("beta", loc, scale, shape=int(data["k"]))
        pm.Potential("observed", -pm.math.log1pexp((1 - 2 * y) * (alpha + beta @ columns)))
    infer_s, last_alpha = 0.0, []
    for seed in seeds:
        (rng,) = np.random.default_rng(seed).spawn(1)
        (point,), step = pm.init_nuts(model=model, random_seed=[rng.integers(2**30)])
        started = time.perf_counter()
        if hasattr(step, "setup_chain"):  # PyMC 6
            step.setup_chain(rng, num_warmup, num_draws)
        else:
            step.set_rng(rng)
        points = []
        for done in range(num_warmup + num_draws):
            if done == num_warmup:
                step.stop_tuning()
            point, _ = step.step(point)
            points.append(point)
        draws = {name: np.array([point[name] for point in points]) for name in point}
        infer_s += time.perf_counter() - started
        last_alpha.append(draws["alpha"][-1])
    print(json.dumps({"infer_s": infer_s, "last_alpha": last_alpha}))


if __name__ == "__main__":
    main()
