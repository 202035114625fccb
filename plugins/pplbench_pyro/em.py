"""Point estimates by expectation maximisation, for a program that knows its own steps.

Such a program holds `em(data, start, steps, patience, seed)`. `start` maps its sites to the values
of its `initial`, and it returns the fitted sites and the trial's extras.
"""

import numpy as np

from pplbench.worker import Clock, Data, Draws, Inference, Unavailable
from pplbench_pyro.program import real, tensors


class Em(Inference):
    def compile(self, data: Data) -> None:
        if not hasattr(self.program, "em"):
            raise Unavailable("This program has no steps of EM, as pfc's has. Use mle or map.")
        self.inputs, self.data = data, tensors(self.program, data)

    def infer(self, seed: int, clock: Clock) -> Draws:
        start = self.program.initial(self.inputs, np.random.default_rng(seed))
        steps, patience = (self.settings.infer_args[name] for name in ("steps", "patience"))
        sites = {name: real(value) for name, value in start.items()}
        found, extras = self.program.em(self.data, sites, steps, patience, seed)
        return Draws({name: x.cpu().numpy()[None] for name, x in found.items()}, extras=extras)
