"""Remakes the shipped references: `python -m pplbench_long_runs.make_references [NAME ...]`."""

import argparse
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from importlib import import_module
from typing import Any, cast

import jax
import numpy as np
import numpyro
from numpyro.infer import MCMC, NUTS

from pplbench import get_model
from pplbench_long_runs.posterior import FixedPosterior, checksum
from pplbench_long_runs.summary import summarise


@dataclass(frozen=True)
class Settings:
    draws: int
    """Per chain."""
    target_accept_prob: float
    program: str = "numpyro"
    """A module in the model's folder."""
    dense_mass: bool = False
    chains: int = 4
    warmup: int = 1500
    seed: int = 0


SETTINGS = {
    "german_credit": Settings(50_000, 0.8, dense_mass=True),
    "sparse_logistic_regression": Settings(25_000, 0.9, "smooth"),
    "stochastic_volatility": Settings(25_000, 0.9, "smooth"),
    "item_response": Settings(25_000, 0.8),
    "eight_schools": Settings(150_000, 0.99, "smooth"),
}


def make_reference(name: str, settings: Settings) -> dict[str, Any]:
    """What a `reference.json` holds."""
    model = cast(FixedPosterior, get_model(name))
    data = model.data()
    program = import_module(f"{__package__}.{name}.{settings.program}")
    draws, divergences = _sample(program, dict(model.inputs(data)), settings)
    summary = summarise({name: draws[name] for name in model.variables(data)})
    mean = {name: np.array(value) for name, value in summary["mean"].items()}
    return {
        "data_sha256": checksum(data),
        # It lets a test notice a changed prior, as the checksum does changed data.
        "log_joint_at_mean": model.log_joint(mean, data),
        "method": f"NUTS of NumPyro {numpyro.__version__}, in float64",
        "settings": asdict(settings),
        "divergences": divergences,
        **summary,
    }


def _sample(
    program: Any, inputs: dict[str, Any], settings: Settings
) -> tuple[Mapping[str, np.ndarray], int]:
    """Draws over (chain, draw, ...), and how many diverged."""
    if hasattr(program, "prepare"):
        inputs |= program.prepare(inputs)
    kernel = NUTS(
        lambda: program.model(inputs),
        target_accept_prob=settings.target_accept_prob,
        dense_mass=settings.dense_mass,
    )
    mcmc = MCMC(
        kernel,
        num_warmup=settings.warmup,
        num_samples=settings.draws,
        num_chains=settings.chains,
        chain_method="sequential",
        progress_bar=False,
    )
    mcmc.run(jax.random.key(settings.seed))
    draws = {name: np.asarray(array) for name, array in mcmc.get_samples().items()}
    if hasattr(program, "variables"):
        draws |= program.variables(draws, inputs)
    by_chain = {name: x.reshape(settings.chains, -1, *x.shape[1:]) for name, x in draws.items()}
    return by_chain, int(mcmc.get_extra_fields()["diverging"].sum())


def main() -> None:
    parser = argparse.ArgumentParser(description="Remake shipped references, in minutes each.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(SETTINGS)}")
    names = parser.parse_args().names or list(SETTINGS)
    if unknown := [name for name in names if name not in SETTINGS]:
        parser.error(f"{unknown[0]!r} is not one of {', '.join(SETTINGS)}")
    numpyro.enable_x64()
    for name in names:
        made = make_reference(name, SETTINGS[name])
        lines = ",\n".join(f'  "{key}": {json.dumps(value)}' for key, value in made.items())
        file = cast(FixedPosterior, get_model(name)).reference_file
        file.write_text(f"{{\n{lines}\n}}\n", encoding="utf-8")
        print(name, {key: made[key] for key in ("ess", "largest_rhat", "divergences")})


if __name__ == "__main__":
    main()
