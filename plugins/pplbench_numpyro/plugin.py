"""Registers NumPyro, and BlackJAX's samplers as methods on its programs."""

from collections.abc import Mapping
from typing import Any

from pplbench import PPL, InputError, Language, Method, Translation, hookimpl

PPLBENCH_API = 1


def _count(default: int, description: str) -> dict[str, Any]:
    return {"type": "integer", "minimum": 1, "default": default, "description": description}


def _positive(default: float, description: str) -> dict[str, Any]:
    return {"type": "number", "exclusiveMinimum": 0, "default": default, "description": description}


def _switch(default: bool, description: str) -> dict[str, Any]:
    return {"type": "boolean", "default": default, "description": description}


_THINNING = _count(1, "Transitions per iteration, in warm-up too. The last is kept.")
_TREE = {
    "target_accept_prob": _positive(0.8, "Acceptance rate that warm-up aims for.")
    | {"exclusiveMaximum": 1},
    "max_tree_depth": _count(10, "Most doublings of a trajectory."),
    "dense_mass": _switch(False, "Adapt a full mass matrix, not a diagonal one.")
    | {"race": {"dense": True}},
    "step_size": _positive(1.0, "Step size at which adaptation starts."),
    "thinning": _THINNING,
}
_NUTS = _TREE | {
    "init_radius": {
        "type": "number",
        "minimum": 0,
        "description": "Unconstrained parameters start uniformly within this distance of 0.",
    },
    "adapt_step_size": _switch(True, "Adapt the step size in warm-up."),
    "adapt_mass_matrix": _switch(True, "Adapt the mass matrix in warm-up."),
    "find_heuristic_step_size": _switch(False, "Search for a step size at each window's start."),
}
_GIBBS = {
    "modified": _switch(False, "Always propose another value (Metropolised Gibbs)."),
    "random_walk": _switch(False, "Propose values uniformly, not from their conditional."),
    "thinning": _THINNING,
}
_VARIATIONAL = {
    "steps": _count(10_000, "Steps of Adam."),
    "lr": _positive(0.02, "Adam's first rate. It falls to zero along a cosine."),
    # Adam's usual 0.999 remembers the huge first gradients for too long.
    "b2": _positive(0.99, "Decay of Adam's mean squared gradient.") | {"exclusiveMaximum": 1},
    "num_particles": _count(1, "Draws per estimate of the ELBO's gradient."),
}
_MCLMC = {
    "desired_energy_var": _positive(5e-4, "Energy error per dimension. Less means less bias."),
    "diagonal_preconditioning": _switch(True, "Adapt a diagonal mass matrix."),
    "thinning": _THINNING | {"default": 8},
}
# `maxiter`, `ftol` and `gtol` are Stan's. BlackJAX's own can stop far from the mode.
_PATHFINDER = {
    "elbo_draws": _count(200, "Draws per estimate of the ELBO along the path."),
    "maxiter": _count(1000, "Most iterations of L-BFGS."),
    "maxcor": _count(10, "Updates that L-BFGS remembers."),
    "ftol": _positive(2e-12, "Relative change of the density at which L-BFGS stops."),
    "gtol": _positive(1e-8, "Norm of the gradient at which L-BFGS stops."),
}
# These only steer how `numpyro.infer.MCMC` drives its loop, and never change the draws.
_LOOP_OPTIONS = ("progress_bar", "progress_rate", "chain_method", "jit_model_args")


def _translate(name: str, infer_args: Mapping[str, Any]) -> Translation:
    if name != "MCMC":
        raise InputError(
            f"numpyro has no class inference.{name}. Use inference.MCMC, or a method such as "
            "nuts or meanfield."
        )
    args = {key: value for key, value in infer_args.items() if key not in _LOOP_OPTIONS}
    if (algorithm := args.pop("algorithm", "NUTS")) != "NUTS":
        raise InputError(
            f"numpyro's inference.MCMC has no algorithm {algorithm!r}. Use NUTS, or name another "
            "method as the class, such as gibbs or mclmc."
        )
    return Translation("nuts", args)


@hookimpl
def pplbench_ppls() -> list[PPL]:
    here, blackjax = __package__, ["blackjax"]
    methods = [
        Method("nuts", f"{here}.mcmc:Nuts", infer_args=_NUTS),
        Method("meanfield", f"{here}.svi:MeanField", "approximation", infer_args=_VARIATIONAL),
        Method("fullrank", f"{here}.svi:FullRank", "approximation", infer_args=_VARIATIONAL),
        Method("gibbs", f"{here}.mcmc:Gibbs", infer_args=_GIBBS, discrete=True),
        Method(
            "blackjax_nuts", f"{here}.blackjax_methods:Nuts", packages=blackjax, infer_args=_TREE
        ),
        Method(
            "mclmc",
            f"{here}.blackjax_methods:Mclmc",
            packages=blackjax,
            infer_args=_MCLMC,
            exact=False,
        ),
        Method(
            "pathfinder",
            f"{here}.blackjax_methods:Pathfinder",
            "approximation",
            packages=blackjax,
            infer_args=_PATHFINDER,
        ),
    ]
    return [
        PPL(
            "numpyro",
            methods,
            packages=["numpyro", "jax", "jaxlib"],
            configure=f"{here}.configure:configure",
            density=f"{here}.program:density",
            target=f"{here}.target:Target",
            translate=_translate,
            compile_args=(),
            language=Language(
                [".py"],
                f"{here}.authored:read",
                f"{here}.inspection:Inspected",
                "gibbs",
                marks=["numpyro.sample", "numpyro.factor"],
            ),
            recipe=f"{here}.recipes:recipe",
        )
    ]
