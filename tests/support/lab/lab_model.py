from dataclasses import dataclass, replace

import xarray as xr

from pplbench import Findings
from tests.support.toy.toy_model import Means


@dataclass
class LabMeans(Means):
    exact: bool
    held_out: bool
    support: str

    row_dim = "row"

    def variables(self, data):
        return {"mu": replace(super().variables(data)["mu"], support=self.support)}

    def generate(self, seed):
        problem = super().generate(seed)
        return problem if self.held_out else replace(problem, test=xr.Dataset())

    def evaluate(self, draws, problem, extras):
        return Findings()

    def reference(self, problem):
        return super().reference(problem) if self.exact else None
