"""The hooks through which every plugin, bundled or not, joins pplbench."""

from collections.abc import Iterable

import pluggy

from pplbench.records.plugins import PPL, ModelInfo, Program, Sampler, Suite, Unsupported

API_VERSION = 1
"""A plugin module states the version that it was written for as `PPLBENCH_API`."""

hookimpl = pluggy.HookimplMarker("pplbench")
_hookspec = pluggy.HookspecMarker("pplbench")


@_hookspec
def pplbench_models() -> Iterable[ModelInfo]:
    """The models that this plugin adds."""
    raise NotImplementedError


@_hookspec
def pplbench_ppls() -> Iterable[PPL]:
    """The PPLs that this plugin adds."""
    raise NotImplementedError


@_hookspec
def pplbench_programs() -> Iterable[Program | Unsupported]:
    """Programs for any pairs of a model and a PPL."""
    raise NotImplementedError


@_hookspec
def pplbench_samplers() -> Iterable[Sampler]:
    """Methods that need only a target."""
    raise NotImplementedError


@_hookspec
def pplbench_suites() -> Iterable[Suite]:
    """Lists of models, for a spec's `suite`."""
    raise NotImplementedError
