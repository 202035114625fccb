"""Registers PyMC, and nutpie as a method on its programs."""

from collections.abc import Mapping
from typing import Any

from pplbench import PPL, InputError, Language, Method, Translation, hookimpl

PPLBENCH_API = 1

# The samplers' settings have the names and the defaults of their libraries.
_COUNT = {"type": "integer", "minimum": 1}
_POSITIVE = {"type": "number", "exclusiveMinimum": 0}
_FRACTION = _POSITIVE | {"exclusiveMaximum": 1}
_SWITCH = {"type": "boolean"}
_ARRAY = {"type": "array", "minItems": 1}
_SCALES = {"anyOf": [_POSITIVE, _ARRAY]}
_ORDER = {"anyOf": [{"const": "random"}, _ARRAY | {"items": {"type": "integer"}}]}
_INITS = ["adapt_diag", "adapt_full"]
_HAMILTONIAN: dict[str, Any] = {
    "init": {
        "enum": ["auto", *_INITS, *(f"jitter+{name}" for name in [*_INITS, "adapt_diag_grad"])],
        "description": "The start and the mass matrix, as in `pm.sample`.",
    },
    "target_accept": _FRACTION,
    "adapt_step_size": _SWITCH,
    "scaling": _ARRAY,
    "is_cov": _SWITCH,
    **dict.fromkeys(["step_scale", "Emax", "gamma", "k", "t0"], _POSITIVE),
}
_TUNED: dict[str, Any] = {"scaling": _SCALES, "tune_interval": _COUNT}
_NUTS: dict[str, Any] = _HAMILTONIAN | {
    "init": _HAMILTONIAN["init"] | {"race": {"dense": "jitter+adapt_full"}},
    "max_treedepth": _COUNT,
    "early_max_treedepth": _COUNT,
    "init_radius": {
        "type": "number",
        "minimum": 0,
        "description": "Unconstrained parameters start within this distance of the support point.",
    },
}
_HMC: dict[str, Any] = _HAMILTONIAN | {"path_length": _POSITIVE, "max_steps": _COUNT}
_GIBBS: dict[str, Any] = {"transit_p": _POSITIVE | {"maximum": 1}, "order": _ORDER}
_CATEGORICAL: dict[str, Any] = {"proposal": {"enum": ["uniform", "proportional"]}, "order": _ORDER}
_METROPOLIS: dict[str, Any] = _TUNED | {"S": _ARRAY, "tune": _SWITCH, "blocked": _SWITCH}
_BINARY: dict[str, Any] = {"scaling": _POSITIVE}
_SLICE: dict[str, Any] = {"w": _SCALES, "tune": _SWITCH, "blocked": _SWITCH}
_EVOLUTION: dict[str, Any] = _TUNED | {
    "S": _ARRAY,
    "lamb": _POSITIVE,
    "tune": {"enum": ["scaling", "lambda", None]},
    "tune_drop_fraction": _FRACTION,
}
_NUTPIE: dict[str, Any] = {
    "target_accept": _FRACTION,
    "maxdepth": _COUNT,
    "adaptation": {"enum": ["diag", "draw_diag", "low_rank"], "race": {"low-rank": "low_rank"}},
    "low_rank_modified_mass_matrix": _SWITCH,
}
_VARIATIONAL: dict[str, Any] = {
    "steps": _COUNT | {"default": 10_000, "description": "Steps of Adam."},
    "lr": _POSITIVE | {"default": 0.02, "description": "Adam's first rate. It falls to zero."},
    "num_particles": _COUNT | {"default": 1, "description": "Draws for each step's gradient."},
}
# The original's classes: the method for each `algorithm`, with the default first.
_ALGORITHMS = {
    "MCMC": {
        "NUTS": "nuts",
        "HamiltonianMC": "hmc",
        "Metropolis": "metropolis",
        "Slice": "slice",
        "DEMetropolisZ": "de_metropolis_z",
        "BinaryGibbsMetropolis": "gibbs",
        "BinaryMetropolis": "binary_metropolis",
        "CategoricalGibbsMetropolis": "categorical_gibbs",
    },
    "VI": {"ADVI": "meanfield", "FullRankADVI": "fullrank"},
}


def _translate(name: str, infer_args: Mapping[str, Any]) -> Translation:
    if name not in _ALGORITHMS:
        raise InputError(
            f"pymc has no class inference.{name}. Use inference.MCMC, inference.VI, or a method "
            "such as nuts."
        )
    methods, args = _ALGORITHMS[name], dict(infer_args)
    algorithm = args.pop("algorithm", next(iter(methods)))
    if algorithm == "DEMetropolis":
        raise InputError(
            "DEMetropolis moves its chains together, but trials must be independent. Use "
            "DEMetropolisZ, which learns from a chain's own past."
        )
    if not isinstance(algorithm, str) or algorithm not in methods:
        raise InputError(
            f"pymc's inference.{name} has no algorithm {algorithm!r}. Choose from: "
            f"{', '.join(methods)}."
        )
    return Translation(methods[algorithm], args)


@hookimpl
def pplbench_ppls() -> list[PPL]:
    here, steps = __package__, f"{__package__}.steps"
    methods = [
        Method("nuts", f"{steps}:Nuts", infer_args=_NUTS),
        Method("meanfield", f"{here}.advi:MeanField", "approximation", infer_args=_VARIATIONAL),
        Method("fullrank", f"{here}.advi:FullRank", "approximation", infer_args=_VARIATIONAL),
        Method("gibbs", f"{steps}:Gibbs", infer_args=_GIBBS, discrete=True),
        Method("nutpie", f"{here}.nutpie_method:Nutpie", packages=["nutpie"], infer_args=_NUTPIE),
        Method("hmc", f"{steps}:Hmc", infer_args=_HMC),
        Method("metropolis", f"{steps}:Metropolis", infer_args=_METROPOLIS),
        Method("slice", f"{steps}:Slice", infer_args=_SLICE),
        Method("de_metropolis_z", f"{steps}:DeMetropolisZ", infer_args=_EVOLUTION),
        Method("binary_metropolis", f"{steps}:BinaryMetropolis", infer_args=_BINARY, discrete=True),
        Method(
            "categorical_gibbs", f"{steps}:CategoricalGibbs", infer_args=_CATEGORICAL, discrete=True
        ),
    ]
    return [
        PPL(
            "pymc",
            methods,
            packages=["pymc", "pytensor", "numba"],
            configure=f"{here}.configure:configure",
            density=f"{here}.program:density",
            target=f"{here}.target:Target",
            aliases=["pymc3"],
            translate=_translate,
            compile_args=["mode"],
            language=Language(
                [".py"],
                f"{here}.authored:read",
                f"{here}.inspection:Inspection",
                "gibbs",
                marks=["pymc.Model"],
            ),
            recipe=f"{here}.recipes:recipe",
            environment=["PYTENSOR_FLAGS", "PYTENSORRC"],
        )
    ]
