"""Registers the model that is nothing but a user's programs and data."""

from pplbench import ModelInfo, hookimpl

PPLBENCH_API = 1


@hookimpl
def pplbench_models() -> list[ModelInfo]:
    return []
