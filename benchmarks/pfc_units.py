"""Whether every number of units is efficient, and not only those that fill the kernels' tiles.

It times a training step of Gaussian leaves on 43 variables, in CPU time on one thread in float32.
The times lie near a smooth curve a·K + b·K² + c·K³, and no K should be far above it.
"""

import sys

import numpy as np
import torch
from pfc_speed import median_seconds
from scipy.optimize import nnls

from pplbench_pfc import FlowCircuit

UNITS = np.array([4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 16, 17, 20, 21, 24])
MOST_ABOVE = 1.3


def step_seconds(units: int) -> float:
    circuit = FlowCircuit(43, leaf="gaussian", num_units=units, num_replicas=4)
    return median_seconds(lambda rows: circuit(rows).sum().backward(), torch.randn(4, 256, 43))


def main() -> int:
    torch.set_num_threads(1)
    seconds = np.array([step_seconds(units) for units in UNITS.tolist()])
    terms = UNITS[:, None] ** np.arange(1, 4) / seconds[:, None]
    above = 1 / (terms @ nnls(terms, np.ones(len(UNITS)))[0])
    for units, time, ratio in zip(UNITS, seconds, above, strict=True):
        print(f"K = {units:2}: {1e3 * time:5.1f} ms, {ratio:.2f} of the curve")
    print(f"the worst is {above.max():.2f} (target: at most {MOST_ABOVE})")
    return 0 if above.max() <= MOST_ABOVE else 1


if __name__ == "__main__":
    sys.exit(main())
