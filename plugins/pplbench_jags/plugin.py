"""Registers JAGS, which runs through its command line."""

from collections.abc import Mapping
from typing import Any

from pplbench import PPL, InputError, Language, Method, Tool, Translation, hookimpl

PPLBENCH_API = 1

_JAGS = Tool("jags", f"{__package__}.locate:locate", conda=["jags=4.3"])
_GENERATORS = ("Mersenne-Twister", "Marsaglia-Multicarry", "Super-Duper", "Wichmann-Hill")
_INFER_ARGS: dict[str, Any] = {
    "RNG_name": {
        "enum": [f"base::{name}" for name in _GENERATORS],
        "default": "base::Mersenne-Twister",
    },
    "modules": {
        "type": "array",
        "items": {
            "type": "string",
            "pattern": r"^\w+$",
            "description": "Give a module's name, such as glm.",
        },
        "description": "Modules to load instead of the program's own. They change the samplers.",
    },
}


@hookimpl
def pplbench_ppls() -> list[PPL]:
    gibbs = Method("gibbs", f"{__package__}.gibbs:Gibbs", tools=[_JAGS], infer_args=_INFER_ARGS)
    language = Language(
        [".bug", ".bugs", ".jags", ".txt"],
        read=f"{__package__}.authored:read",
        inspection=f"{__package__}.inspection:Inspection",
    )
    recipe = f"{__package__}.recipes:recipe"
    return [
        PPL(
            "jags", [gibbs], translate=_translate, compile_args=(), language=language, recipe=recipe
        )
    ]


def _translate(name: str, infer_args: Mapping[str, Any]) -> Translation:
    if name != "MCMC":
        raise InputError(f"JAGS has no class {name!r}. Use inference.MCMC.")
    return Translation("gibbs", infer_args)
