"""Two normal modes, and PPLs whose "NUTS" draws exactly from the mode nearest its start."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from pplbench import PPL, Method, Model, ModelInfo, Problem, Program, Variable, hookimpl

_NUMBER = {"type": "number"}
_NUTS = {"target_accept": _NUMBER, "rho": _NUMBER, "least_accept": _NUMBER, "from": {}}
_ARGS = {"mass": _NUMBER | {"default": 0}, "sd": _NUMBER | {"default": 1}}


@dataclass
class Blind(Model):
    mass: float
    sd: float

    def variables(self, data):
        return {"x": Variable({"axis": 2})}

    def generate(self, seed):
        return Problem(xr.Dataset(attrs={"mass": self.mass, "sd": self.sd}))


class Modes(Blind):
    def log_joint(self, values, data):
        x, far = values["x"], (values["x"] - 12) / self.sd
        weights = np.log([1 - self.mass, max(self.mass, 1e-300) / self.sd**2])
        return np.logaddexp(weights[0] - x @ x / 2, weights[1] - far @ far / 2)


@hookimpl
def pplbench_models():
    return [
        ModelInfo(model.__name__.lower(), f"{__name__}:{model.__name__}", args=_ARGS)
        for model in (Modes, Blind)
    ]


@hookimpl
def pplbench_ppls():
    def ppl(name, code, **more):
        nuts = Method("nuts", f"modes_methods.py:{code}", infer_args=_NUTS | more)
        return PPL(name, [nuts], density="modes_methods.py:density")

    return [
        ppl("dawdler", "Slow"),
        ppl("quick", "Nuts"),
        ppl("roamer", "Slow", init_radius=_NUMBER),
    ]


@hookimpl
def pplbench_programs():
    ppls = ("dawdler", "quick", "roamer")
    return [Program(model, ppl, "modes_methods.py") for ppl in ppls for model in ("modes", "blind")]
