"""Registers Stan: NUTS, CmdStan's approximations, a target, and users' own files."""

from collections.abc import Mapping
from typing import Any, Literal

from pplbench import PPL, Backend, Language, Method, Tool, hookimpl
from pplbench_stan.original import translate
from pplbench_stan.variables import BUILD_VARIABLES

PPLBENCH_API = 1

_CMDSTAN = Tool("cmdstan", f"{__package__}.locate:locate", conda=["cmdstan=2.39"])

_FLAG = {"type": "boolean"}
_COUNT = {"type": "integer", "minimum": 1}
_POSITIVE = {"type": "number", "exclusiveMinimum": 0}
_START = {
    "init_radius": {
        "type": "number",
        "minimum": 0,
        "description": "Unconstrained parameters start uniformly within this distance of 0.",
    }
}
_NUTS = _START | {
    "adapt_delta": _POSITIVE
    | {"exclusiveMaximum": 1, "default": 0.8, "description": "Target acceptance statistic."},
    "max_treedepth": _COUNT | {"default": 10},
    "stepsize": _POSITIVE | {"description": "The step size from which adaptation starts."},
    "adapt_init_buffer": _COUNT,
    "adapt_window": _COUNT,
    "adapt_term_buffer": _COUNT,
}
_PYSTAN_NUTS: dict[str, Any] = _NUTS | {
    "metric": {"enum": ["diag_e"], "description": "The backend cmdstan has the others."},
    "stepsize_jitter": {"type": "number", "minimum": 0, "maximum": 1},
    "adapt_gamma": _POSITIVE,
    "adapt_kappa": _POSITIVE,
    "adapt_t0": _POSITIVE,
}
_CMDSTAN_NUTS: dict[str, Any] = _NUTS | {
    "metric": {"enum": ["diag_e", "dense_e", "unit_e"], "race": {"dense": "dense_e"}}
}
_STANLI_NUTS = {
    name: schema
    for name, schema in _CMDSTAN_NUTS.items()
    if name not in ("adapt_init_buffer", "adapt_window", "adapt_term_buffer")
}
_ADVI = _START | {
    "iter": _COUNT | {"description": "The most gradient steps to take."},
    "grad_samples": _COUNT,
    "elbo_samples": _COUNT,
    "eval_elbo": _COUNT,
    "tol_rel_obj": _POSITIVE,
    "eta": _POSITIVE | {"description": "The step size, if adapt_engaged is false."},
    "adapt_engaged": _FLAG,
    "adapt_iter": _COUNT,
    "require_converged": _FLAG | {"default": False, "description": "Fail if iter is reached."},
}
_LBFGS = _START | {
    "history_size": _COUNT,
    **dict.fromkeys(
        ["init_alpha", "tol_obj", "tol_rel_obj", "tol_grad", "tol_rel_grad", "tol_param"], _POSITIVE
    ),
}
_PATHFINDER = _LBFGS | {
    "num_paths": _COUNT | {"default": 4},
    "psis_resample": _FLAG | {"default": True},
    "max_lbfgs_iters": _COUNT,
    "num_elbo_draws": _COUNT,
}
_LAPLACE = _LBFGS | {"iter": _COUNT, "require_converged": _FLAG}


@hookimpl
def pplbench_ppls() -> list[PPL]:
    methods = [
        Method(
            "nuts",
            f"{__package__}.pystan:NUTS",
            packages=["pystan", "httpstan"],
            backend="pystan",
            infer_args=_PYSTAN_NUTS,
        ),
        _cmdstan("nuts", "cmdstan:NUTS", _CMDSTAN_NUTS, "chains"),
        Method(
            "nuts",
            f"{__package__}.stanli:NUTS",
            packages=["stanli"],
            backend="stanli",
            infer_args=_STANLI_NUTS,
        ),
        _cmdstan("meanfield", "approximations:MeanField", _ADVI),
        _cmdstan("fullrank", "approximations:FullRank", _ADVI),
        _cmdstan("pathfinder", "approximations:Pathfinder", _PATHFINDER),
        _cmdstan("laplace", "approximations:Laplace", _LAPLACE),
    ]
    return [
        PPL(
            "stan",
            methods,
            configure=f"{__package__}.configure:configure",
            density=f"{__package__}.density:density",
            target=f"{__package__}.target:Target",
            translate=translate,
            # Those of `nuts`, so that by default a sampler is compared with it on the same Stan.
            target_backends=[
                Backend("pystan", ["pystan", "httpstan"]),
                Backend("cmdstan", ["cmdstanpy"], [_CMDSTAN]),
                Backend("stanli", ["stanli", "numba"]),
            ],
            language=Language(
                [".stan"], f"{__package__}.program:read", f"{__package__}.inspection:StanInspection"
            ),
            recipe=f"{__package__}.recipes:recipe",
            environment=BUILD_VARIABLES,
        )
    ]


def _cmdstan(
    name: str,
    code: str,
    infer_args: Mapping[str, Any],
    kind: Literal["chains", "approximation"] = "approximation",
) -> Method:
    return Method(
        name,
        f"{__package__}.{code}",
        kind,
        packages=["cmdstanpy"],
        tools=[_CMDSTAN],
        backend="cmdstan",
        infer_args=infer_args,
    )
