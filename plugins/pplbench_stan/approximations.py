"""ADVI, Pathfinder and the Laplace approximation, through CmdStanPy."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from pplbench.worker import Draws
from pplbench_stan.cmdstan import CmdStanMethod


class MeanField(CmdStanMethod):
    algorithm = "meanfield"

    def run(self, common: dict[str, Any], inits: Any, options: dict[str, Any]) -> Any:
        return self.model.variational(
            **common,
            inits=inits,
            algorithm=self.algorithm,
            draws=self.settings.num_draws,
            **options,
        )

    def read(self, fit: Any, seed: int) -> Draws:
        return _draws(self.columns(fit, fit.variational_sample), ("log_p__", "log_g__"))


class FullRank(MeanField):
    algorithm = "fullrank"


class Pathfinder(CmdStanMethod):
    def run(self, common: dict[str, Any], inits: Any, options: dict[str, Any]) -> Any:
        count = self.settings.num_draws
        if self._resamples:
            sizes = {"draws": count, "num_single_draws": max(count, 1000)}
        else:
            sizes = {"num_single_draws": -(-count // options["num_paths"])}
        return self.model.pathfinder(**common, inits=inits, **sizes, **options)

    def read(self, fit: Any, seed: int) -> Draws:
        # Stan writes them path by path, so the first n draws would not be a fair sample.
        rows = np.random.default_rng(seed).permutation(fit.draws())[: self.settings.num_draws]
        # Resampled draws no longer come from q, so their ratios would not describe it.
        densities = None if self._resamples else ("lp__", "lp_approx__")
        return replace(_draws(self.columns(fit, rows), densities), sampler_s=self._own_seconds())

    def _own_seconds(self) -> float | None:
        """They end Stan's file. ADVI and Laplace report none."""
        endings = b"".join(file.read_bytes()[-500:] for file in self.output.glob("*.csv"))
        total = re.search(rb"([\d.]+) seconds \(Total\)", endings)
        return float(total[1]) if total else None

    @property
    def _resamples(self) -> bool:
        options = self.settings.infer_args
        return options["psis_resample"] and options["num_paths"] > 1


class Laplace(CmdStanMethod):
    def run(self, common: dict[str, Any], inits: Any, options: dict[str, Any]) -> Any:
        # With the Jacobian: the mode of the unconstrained density, which the normal approximates.
        mode = self.model.optimize(**common, inits=inits, jacobian=True, **options)
        return self.model.laplace_sample(
            # CmdStanPy names files by the second, so both steps could claim the same one.
            time_fmt="laplace",
            **common,
            mode=mode,
            draws=self.settings.num_draws,
            jacobian=True,
        )

    def read(self, fit: Any, seed: int) -> Draws:
        return _draws(self.columns(fit, fit.draws()), ("log_p__", "log_q__"))


def _draws(table: dict[str, np.ndarray], log_p_and_q: tuple[str, str] | None) -> Draws:
    return Draws(
        {name: column for name, column in table.items() if not name.endswith("__")},
        stats={"log_ratio": table[log_p_and_q[0]] - table[log_p_and_q[1]]} if log_p_and_q else {},
    )
