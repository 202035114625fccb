"""Registers the posteriors of a user's clone of posteriordb, as one model."""

from typing import Any

from pplbench import ModelInfo, Program, Suite, Unsupported, hookimpl

PPLBENCH_API = 1

_NAME = "posteriordb"
_OTHER_PPLS = ("pymc", "pyro", "numpyro", "jags", "beanmachine", "beanmachine.graph")
_ARGS: dict[str, Any] = {
    "path": {"type": "string", "format": "path", "description": "Your clone of posteriordb."},
    "posterior": {"type": "string", "description": "A posterior's name, or its alias."},
    "variables": {
        "type": ["array", "null"],
        "items": {"type": "string"},
        "minItems": 1,
        "uniqueItems": True,
        "default": None,
        "description": "Those to compare. By default the reference's, or else the parameters.",
    },
}


@hookimpl
def pplbench_models() -> list[ModelInfo]:
    return [
        ModelInfo(
            _NAME,
            code=f"{__package__}.model:PosteriorDB",
            summary="Any posterior in your clone of posteriordb",
            args=_ARGS,
            example={"path": _NAME, "posterior": "eight_schools-eight_schools_noncentered"},
            defined_by="stan",
        )
    ]


@hookimpl
def pplbench_programs() -> list[Program | Unsupported]:
    reason = "Only the clone's Stan programs are run. Use stan, or name a port as `program`."
    return [
        Program(_NAME, "stan", f"{__package__}.program"),
        *(Unsupported(_NAME, ppl, reason) for ppl in _OTHER_PPLS),
    ]


@hookimpl
def pplbench_suites() -> list[Suite]:
    summary = "Every posterior with a reference in your clone of posteriordb"
    return [Suite(_NAME, 1, f"{__package__}.suite:targets", summary, "stan", "your clone's path")]
