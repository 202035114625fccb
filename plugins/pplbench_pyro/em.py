"""Point estimates by expectation maximisation, for a program that knows its own steps.

Such a program holds `em(data, steps, patience, seed)`, which returns the fitted sites and the
trial's extras.
"""

from pplbench.worker import Clock, Data, Draws, Inference, Unavailable
from pplbench_pyro.program import tensors


class Em(Inference):
    def compile(self, data: Data) -> None:
        if not hasattr(self.program, "em"):
            raise Unavailable("This program has no steps of EM, as pfc's has. Use mle or map.")
        self.data = tensors(self.program, data)

    def infer(self, seed: int, clock: Clock) -> Draws:
        steps, patience = (self.settings.infer_args[name] for name in ("steps", "patience"))
        found, extras = self.program.em(self.data, steps, patience, seed)
        return Draws({name: x.cpu().numpy()[None] for name, x in found.items()}, extras=extras)
