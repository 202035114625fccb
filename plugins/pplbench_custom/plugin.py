"""Registers the model that is nothing but a user's programs and data."""

from typing import Any

from pplbench import ModelInfo, hookimpl

PPLBENCH_API = 1

_ARGS: dict[str, Any] = {
    "variables": {
        "type": ["array", "null"],
        "items": {"type": "string"},
        "minItems": 1,
        "uniqueItems": True,
        "default": None,
        "description": "Those to compare. By default, what some program samples and all return.",
    },
    "log_lik": {
        "type": ["string", "null", "boolean"],
        "not": {"const": True},
        "default": None,
        "description": "The pointwise log likelihoods, if not the usual ones; false for none.",
    },
}
_FILE = {"type": "string", "format": "path"}
_DATA = {
    "type": "object",
    "properties": {
        "path": _FILE | {"description": "Named numbers and arrays: CmdStan's JSON, or NPZ."},
        "test_path": _FILE | {"description": "Held-out data with the same names."},
    },
    "additionalProperties": False,
}


@hookimpl
def pplbench_models() -> list[ModelInfo]:
    return [
        ModelInfo(
            "custom",
            code=f"{__package__}.model:Custom",
            summary="Your own Stan, PyMC, NumPyro, Pyro or JAGS program",
            args=_ARGS,
            data=_DATA,
            defined_by="*",
        )
    ]
