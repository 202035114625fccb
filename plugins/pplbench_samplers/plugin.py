"""Registers the samplers that need only a target."""

from typing import Any

from pplbench import Sampler, hookimpl

PPLBENCH_API = 1


def _count(default: int, description: str) -> dict[str, Any]:
    return {"type": "integer", "minimum": 1, "default": default, "description": description}


def _positive(default: float, description: str) -> dict[str, Any]:
    return {"type": "number", "exclusiveMinimum": 0, "default": default, "description": description}


def _choice(description: str, default: str, *others: str) -> dict[str, Any]:
    return {"enum": [default, *others], "default": default, "description": description}


def _switch(default: bool, description: str) -> dict[str, Any]:
    return {"type": "boolean", "default": default, "description": description}


def _acceptance(default: float) -> dict[str, Any]:
    return _positive(default, "Acceptance rate that warm-up aims for.") | {"exclusiveMaximum": 1}


def _thinning(default: int) -> dict[str, Any]:
    return _count(default, "Transitions per iteration, in warm-up too. The last is kept.")


_DOUBLINGS = "Most doublings of a trajectory."
_FIRST_STEP = _positive(1.0, "Step size at which adaptation starts.")
_PRECONDITIONING = _switch(True, "Adapt a diagonal mass matrix.")

# Where a PPL has the same sampler as a method of its own, the settings have the same names.
_NUTPIE = {
    "adaptation": _choice("The form of the mass matrix.", "diag", "draw_diag", "low_rank")
    | {"race": {"low-rank": "low_rank"}},
    "target_accept": _acceptance(0.8),
    "maxdepth": _count(10, _DOUBLINGS),
}
_WALNUTS = {
    "max_trajectory_doublings": _count(5, _DOUBLINGS),
    "max_step_halvings": _count(5, "Most times that a step is halved."),
    "min_micro_steps": _count(1, "Fewest leapfrog steps within a step."),
    "max_hamiltonian_error": _positive(0.5, "Energy error above which a step is halved."),
    "max_macro_steps_target": _positive(15.0, "Steps per trajectory that warm-up aims for."),
    "step_accept_rate_target": _acceptance(0.8),
    "step_size_init": _FIRST_STEP,
}
_BLACKJAX_NUTS = {
    "target_accept_prob": _acceptance(0.8),
    "max_tree_depth": _count(10, _DOUBLINGS),
    "dense_mass": _switch(False, "Adapt a full mass matrix, not a diagonal one.")
    | {"race": {"dense": True}},
    "step_size": _FIRST_STEP,
    "thinning": _thinning(1),
}
_MCLMC = {
    "desired_energy_var": _positive(5e-4, "Energy error per dimension. Less means less bias."),
    "diagonal_preconditioning": _PRECONDITIONING,
    "thinning": _thinning(8),
}
_ADJUSTED_MCLMC = {
    "target_accept_prob": _acceptance(0.9),
    "integration_steps": {
        # BlackJAX's tuner cannot go lower.
        "anyOf": [{"const": "auto"}, {"type": "number", "exclusiveMinimum": 1.1}],
        "default": "auto",
        "description": "Mean steps per proposal. With auto, warm-up chooses.",
    },
    "diagonal_preconditioning": _PRECONDITIONING,
    "thinning": _thinning(1) | {"type": ["integer", "null"], "default": None},
}
_CHEES = {
    "target_accept_prob": _acceptance(0.651),
    # Ten times the paper's, since BlackJAX also averages the length after each update.
    "learning_rate": _positive(0.25, "Adam's, for the log of the trajectory's length."),
    "max_leapfrog_steps": _count(1000, "Most steps in a trajectory."),
    "diagonal_preconditioning": _PRECONDITIONING,
    "step_size": _FIRST_STEP | {"default": 0.1},
    "thinning": _thinning(1),
}
_MEADS = {
    "num_folds": _count(4, "Groups of chains. Each is tuned by another.") | {"minimum": 2},
    "step_size_multiplier": _positive(0.5, "The step size, in widths of the narrowest direction."),
    "damping_slowdown": _positive(1.0, "More keeps momentum short-lived for longer in warm-up."),
    "thinning": _thinning(10),
}
_EMCEE = {
    "walkers_per_dim": _count(2, "Walkers per dimension. There are never fewer than 8.")
    | {"minimum": 2},
    "move": _choice("How a walker uses the others.", "stretch", "differential_evolution"),
    "spread": _positive(0.1, "Standard deviation of the other walkers around the start."),
    "thinning": _thinning(10),
}
_CHAINS = {"chees": 64, "meads": 64}


@hookimpl
def pplbench_samplers() -> list[Sampler]:
    jax = ["blackjax", "jax", "jaxlib", "numba"]
    samplers = [
        ("nutpie", "nutpie_sampler:Nutpie", ["nutpie", "numba"], _NUTPIE),
        ("walnuts", "walnuts_sampler:Walnuts", ["walnutpie", "numba"], _WALNUTS),
        ("blackjax_nuts", "blackjax_samplers:Nuts", jax, _BLACKJAX_NUTS),
        ("mclmc", "blackjax_samplers:Mclmc", jax, _MCLMC),
        ("adjusted_mclmc", "blackjax_samplers:AdjustedMclmc", jax, _ADJUSTED_MCLMC),
        ("chees", "blackjax_ensembles:Chees", [*jax, "optax"], _CHEES),
        ("meads", "blackjax_ensembles:Meads", [*jax, "optax"], _MEADS),
        ("emcee", "emcee_sampler:sample", ["emcee"], _EMCEE),
    ]
    return [
        Sampler(
            name,
            f"{__package__}.{code}",
            packages=packages,
            infer_args=settings,
            exact=name != "mclmc",
            recipe=None if name in _CHAINS else f"{__package__}.recipes:{name}",
            chains=_CHAINS.get(name),
            gives_way=name in ("chees", "meads"),
        )
        for name, code, packages, settings in samplers
    ]
