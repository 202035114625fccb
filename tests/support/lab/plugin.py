"""Normal means again, with what the verdicts need: NUTS in name, and PPLs with no density."""

from pplbench import PPL, Method, ModelInfo, Program, hookimpl

_ARGS = {
    "n": {"type": "integer", "minimum": 1, "default": 20},
    "k": {"type": "integer", "minimum": 1, "default": 3},
    "exact": {"type": "boolean", "default": False},
    "held_out": {"type": "boolean", "default": True},
    "support": {"default": "real"},
}
_METHODS = [
    Method("nuts", "lab_methods.py:Sampler"),
    Method("meanfield", "lab_methods.py:Sampler", "approximation"),
]
_PROGRAMS = {
    "askew": "WrongPrior",
    "broken": "Raises",
    "declared": "WrongPrior",
    "lab": "Right",
    "blind": "Right",
    "blind_askew": "WrongPrior",
}


@hookimpl
def pplbench_models():
    return [ModelInfo("lab_means", "lab_model.py:LabMeans", args=_ARGS)]


@hookimpl
def pplbench_ppls():
    return [
        PPL(name, _METHODS, density=None if "blind" in name else "lab_methods.py:density")
        for name in _PROGRAMS
    ]


@hookimpl
def pplbench_programs():
    departures = {"declared": "Its prior is narrower."}
    return [
        Program("lab_means", ppl, f"lab_methods.py:{name}", different_model=departures.get(ppl))
        for ppl, name in _PROGRAMS.items()
    ]
