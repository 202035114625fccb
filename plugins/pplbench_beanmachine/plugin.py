"""Registers Bean Machine and beanmachine.graph, which share an environment of their own."""

from collections.abc import Mapping
from typing import Any

from pplbench import PPL, Method, Tool, hookimpl
from pplbench_beanmachine.original import translate, translate_graph

PPLBENCH_API = 1

_ENVIRONMENT = Tool(
    "beanmachine",
    f"{__package__}.locate:locate",
    conda=["python=3.10", "pytorch-cpu=1.12", "numpy<1.24", "pip"],
    # Bean Machine's last release sets few upper bounds, and later versions of these break it.
    pip=[
        "beanmachine==0.2.0", "torch==1.12.*", "functorch==0.2.1", "numpy<1.24", "scipy<1.12",
        "arviz<0.16", "pandas<2.1", "xarray<2024", "matplotlib<3.8", "setuptools<80",
    ],
    interpreter=True,
)  # fmt: skip

_POSITIVE = {"type": "number", "exclusiveMinimum": 0}
_ON = {"type": "boolean", "default": True}
_INIT = {
    "enum": ["random", "zero", "prior"],
    "description": "Start within 2 of zero in unconstrained space, at zero, or at a prior draw.",
}
_START = {"init": _INIT | {"default": "random"}}
_ADAPTIVE = _START | {
    "target_accept_prob": _POSITIVE | {"exclusiveMaximum": 1, "default": 0.8},
    "initial_step_size": _POSITIVE | {"default": 1.0},
    "adapt_step_size": _ON,
    "adapt_mass_matrix": _ON,
}
_NUTS = _ADAPTIVE | {
    "max_tree_depth": {"type": "integer", "minimum": 1, "default": 10},
    "max_delta_energy": _POSITIVE | {"default": 1000.0},
    "multinomial_sampling": _ON,
}
_HMC = _ADAPTIVE | {"trajectory_length": _POSITIVE | {"default": 1.0}}
_NMC = {
    "init": _INIT | {"default": "zero"},  # Newton steps from a random start are often all rejected.
    "real_space_alpha": _POSITIVE | {"default": 10.0},
    "real_space_beta": _POSITIVE | {"default": 1.0},
}
_RANDOM_WALK = _START | {"step_size": _POSITIVE | {"default": 1.0}}
_GRAPH_NUTS = {"init": _INIT, "adapt_mass_matrix": _ON, "multinomial_sampling": _ON}
_GRAPH_HMC = {
    "init": _INIT,
    "path_length": _POSITIVE | {"default": 1.0},
    "step_size": _POSITIVE | {"default": 0.1, "description": "The first step size."},
    "adapt_mass_matrix": _ON,
}


@hookimpl
def pplbench_ppls() -> list[PPL]:
    here = __package__
    return [
        PPL(
            "beanmachine",
            [
                _method("nuts", "mcmc:Nuts", _NUTS),
                _method("gibbs", "mcmc:Gibbs", _START),
                _method("nmc", "mcmc:Nmc", _NMC),
                _method("hmc", "mcmc:Hmc", _HMC),
                _method("single_site_nuts", "mcmc:SingleSiteNuts", _NUTS),
                _method("single_site_hmc", "mcmc:SingleSiteHmc", _HMC),
                _method("ancestral", "mcmc:Ancestral", _START),
                _method("random_walk", "mcmc:RandomWalk", _RANDOM_WALK),
                _method("compositional", "mcmc:Compositional", _START),
            ],
            packages=["beanmachine", "torch"],
            configure=f"{here}.configure:configure",
            density=f"{here}.program:density",
            translate=translate,
            compile_args=(),
        ),
        PPL(
            "beanmachine.graph",
            [
                _method("nuts", "graph:Nuts", _GRAPH_NUTS),
                _method("nmc", "graph:Nmc", {}),
                _method("hmc", "graph:Hmc", _GRAPH_HMC),
            ],
            packages=["beanmachine"],
            configure=f"{here}.graph:configure",
            translate=translate_graph,
            compile_args=(),
        ),
    ]


def _method(name: str, code: str, infer_args: Mapping[str, Any]) -> Method:
    return Method(name, f"{__package__}.{code}", tools=[_ENVIRONMENT], infer_args=infer_args)
