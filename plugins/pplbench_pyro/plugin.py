"""Registers Pyro and its methods."""

from typing import Any

from pplbench import PPL, Language, Method, hookimpl

PPLBENCH_API = 1

_COUNT = {"type": "integer", "minimum": 1}
_POSITIVE = {"type": "number", "exclusiveMinimum": 0}
_SWITCH = {"type": "boolean"}
_NUTS: dict[str, Any] = {
    "init_radius": {
        "type": "number",
        "minimum": 0,
        "description": "Unconstrained parameters start uniformly within this distance of 0.",
    },
    "target_accept_prob": _POSITIVE | {"exclusiveMaximum": 1, "default": 0.8},
    "max_tree_depth": _COUNT | {"default": 10},
    "full_mass": _SWITCH
    | {"default": False, "description": "Adapt a dense mass matrix.", "race": {"dense": True}},
    "step_size": _POSITIVE | {"default": 1, "description": "The first step size."},
    "adapt_step_size": _SWITCH | {"default": True},
    "adapt_mass_matrix": _SWITCH | {"default": True},
    "use_multinomial_sampling": _SWITCH | {"default": True},
}
_VARIATIONAL: dict[str, Any] = {
    "steps": _COUNT | {"default": 4000, "description": "Steps of Adam."},
    "lr": _POSITIVE | {"default": 0.05, "description": "The learning rate at the first step."},
    "num_particles": _COUNT | {"default": 1, "description": "Draws for each step's gradient."},
}
_POINT: dict[str, Any] = {
    "epochs": _COUNT | {"default": 300, "description": "Passes over the training rows."},
    "batch_size": _COUNT | {"default": 200, "description": "Rows for each step of Adam."},
    "lr": _POSITIVE | {"description": "The learning rate; the program's own, or 0.05, unless set."},
    "schedule": {
        "enum": ["cosine", "constant"],
        "description": "Whether the rate falls to zero. Unless set, it does only without `lr`.",
    },
    "patience": {
        "type": ["integer", "null"],
        "minimum": 1,
        "default": None,
        "description": "Stop after this many epochs without a gain on the validation rows.",
    },
}
_EM: dict[str, Any] = {
    "steps": _COUNT | {"default": 50, "description": "Passes over the training rows, at most."},
    "patience": _POINT["patience"]
    | {"default": 6, "description": "Stop after this many steps without a gain in validation."},
}


@hookimpl
def pplbench_ppls() -> list[PPL]:
    here = __package__
    methods = [
        Method("nuts", f"{here}.nuts:Nuts", infer_args=_NUTS),
        Method("meanfield", f"{here}.svi:MeanField", "approximation", infer_args=_VARIATIONAL),
        Method("fullrank", f"{here}.svi:FullRank", "approximation", infer_args=_VARIATIONAL),
        Method("map", f"{here}.optimise:Map", "point", infer_args=_POINT),
        Method("mle", f"{here}.optimise:Mle", "point", infer_args=_POINT),
        Method("em", f"{here}.em:Em", "point", infer_args=_EM),
    ]
    return [
        PPL(
            "pyro",
            methods,
            packages=["pyro-ppl", "torch"],
            configure=f"{here}.configure:configure",
            density=f"{here}.program:density",
            target=f"{here}.target:Target",
            language=Language(
                [".py"],
                f"{here}.authored:read",
                f"{here}.inspection:Inspected",
                marks=["pyro.sample", "pyro.factor"],
            ),
            recipe=f"{here}.recipes:recipe",
        )
    ]
