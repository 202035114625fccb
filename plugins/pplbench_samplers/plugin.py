"""Registers the samplers that need only a target."""

from pplbench import Sampler, hookimpl

PPLBENCH_API = 1


@hookimpl
def pplbench_samplers() -> list[Sampler]:
    return []
