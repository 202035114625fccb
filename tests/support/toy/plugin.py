"""A model with an exact posterior, and a NumPy-only PPL whose methods misbehave on request."""

from pplbench import PPL, Method, ModelInfo, Program, hookimpl

_ARGS = {
    "n": {"type": "integer", "minimum": 1, "default": 20},
    "k": {"type": "integer", "minimum": 1, "default": 3},
}


@hookimpl
def pplbench_models():
    return [ModelInfo("means", "toy_model.py:Means", "Normal means", _ARGS)]


@hookimpl
def pplbench_ppls():
    methods = [
        Method("exact", "toy_methods.py:Exact"),
        Method("independent", "toy_methods.py:Exact", "approximation"),
        Method("mode", "toy_methods.py:Exact", "point"),
        Method("absent", "toy_methods.py:Exact", packages=["no-such-package"]),
    ]
    return [PPL("toy", methods, density="toy_methods.py:density")]


@hookimpl
def pplbench_programs():
    return [Program("means", "toy", "toy_program.py")]
