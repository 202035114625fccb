"""The benchmark model: a circuit whose raw parameters are independent standard normals."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
import xarray as xr
from numpy.typing import NDArray

from pplbench import Findings, InputError, Model, Problem, Variable

from ..architecture import Architecture, region_graph
from ..circuit import FlowCircuit
from ..data import images, own, uci
from ..data.curves import CURVES
from ..data.folders import where_to_get
from ..data.splits import Splits
from . import figures
from .baseline import gaussian_log_densities, tuned_mixture
from .blueprint import architecture_of
from .fitted import circuit_space, fitted_circuit, log_densities

_DIMS = {
    "leaf": ("slot", "unit", "leaf_parameter"),
    "coupling": ("variable_pair", "unit"),
    "spline": ("spline_variable", "spline_parameter"),
    "einsum": ("split", "unit", "pair"),
    "mixing": ("mixed_split", "unit"),
    "root": ("root_split", "pair"),
    "root_mixing": ("root_split",),
}
_FIXED_POINTS = 16
# Beyond these parameters, or parameters times rows, the same-model check would outlast the fit.
_CHECKED_PARAMETERS, _CHECKED_WORK = 1e6, 3e9


@dataclass(frozen=True)
class CircuitModel(Model):
    dataset: str
    leaf: str
    structure: str
    num_units: int
    num_replicas: int
    depth: int | None
    delta: Sequence[int]
    num_bins: int
    bound: float
    num_splines: int
    init: str
    train_frac: float
    n: int | None
    num_vars: int
    true_leaf: str | None

    row_dim = "item"

    def variables(self, data: xr.Dataset) -> dict[str, Variable]:
        return {
            name: Variable(dict(zip(_DIMS[name], shape, strict=True)))
            for name, shape in self._architecture(data.attrs).shapes.items()
        }

    def generate(self, seed: int) -> Problem:
        return self._with_regions(self._generate(seed))

    def load(self, source: Mapping[str, Any], seed: int) -> Problem:
        return self._with_regions(self._load(source, seed))

    def _with_regions(self, problem: Problem) -> Problem:
        """Learned regions go with the data, so that all entries, and any later reader, agree."""
        if self.structure != "learned":
            return problem
        attrs = problem.train.attrs
        settings = (self.leaf, self.structure, self.num_replicas, self.depth, self.delta)
        rows = problem.train["X"].to_numpy()
        graph = region_graph(rows.shape[1:], *settings, int(attrs["graph_seed"]), rows)
        regions = json.dumps({"scopes": graph.scopes, "splits": graph.splits.tolist()})
        train, test = (part.assign_attrs(regions=regions) for part in (problem.train, problem.test))
        return replace(problem, train=train, test=test)

    def _generate(self, seed: int) -> Problem:
        rng = np.random.default_rng(seed)
        if self.dataset in CURVES:
            rows = CURVES[self.dataset].sample(self.n or 20_000, rng)
            return replace(Splits.of(rows, self.train_frac), features=list("xyz")).problem(seed)
        if self.dataset != "prior":
            raise InputError(f"model.data is missing. {where_to_get(self.dataset)}")

        side = math.isqrt(self.num_vars)
        square = self.structure == "poon_domingos" and side**2 == self.num_vars
        shape = [side, side] if square else [self.num_vars]
        attrs = {"shape": shape, "graph_seed": seed}
        structure = "trees" if self.structure == "learned" else self.structure
        source = replace(self, leaf=self.true_leaf or self.leaf, structure=structure)
        shapes = source._architecture(attrs).shapes
        truth = {name: rng.standard_normal(shape) for name, shape in shapes.items()}
        circuit = FlowCircuit(**json.loads(source._blueprint(attrs))).double()
        circuit.assign(truth)
        generator = torch.Generator().manual_seed(int(rng.integers(2**63)))
        rows = circuit.sample(self.n or 2000, generator=generator).numpy()
        problem = Splits.of(rows.reshape(-1, *shape), self.train_frac).problem(seed)
        if source != self:
            return problem
        return replace(problem, truth=xr.Dataset({k: (_DIMS[k], v) for k, v in truth.items()}))

    def _load(self, source: Mapping[str, Any], seed: int) -> Problem:
        path, limit = Path(source["path"]), source.get("max_rows")
        rng = np.random.default_rng(seed)
        if self.dataset in CURVES:
            raise InputError(
                f"model.data: {self.dataset} is generated. Remove model.data, or remove "
                "model.args.dataset to fit the file."
            )
        if self.dataset in uci.LOADERS:
            splits = uci.load(self.dataset, path).first(limit)
        elif self.dataset in images.ALPHAS:
            pixels = (
                own.load(source, self.train_frac, rng)
                if path.is_file()
                else images.load(self.dataset, path)
            )
            splits = images.in_logit_space(self.dataset, pixels.first(limit))
        else:
            splits = own.as_continuous(own.load(source, self.train_frac, rng).first(limit), source)
        return splits.problem(seed)

    def inputs(self, data: xr.Dataset) -> dict[str, Any]:
        rows = {name: circuit_space(data[name], data.attrs)[0] for name in ("X", "X_validation")}
        return rows | {"blueprint": self._blueprint(data.attrs), "init": self.init}

    def log_likelihood(self, draws: xr.Dataset, data: xr.Dataset) -> xr.DataArray:
        return xr.DataArray(
            self._log_densities(draws, data["X"], data.attrs), dims=("draw", "item")
        )

    def log_joint(self, values: Mapping[str, NDArray], data: xr.Dataset) -> float | None:
        size = sum(value.size for value in values.values())
        if size > _CHECKED_PARAMETERS or size * data.sizes["item"] > _CHECKED_WORK:
            return None
        rows, _ = circuit_space(data["X"], data.attrs)
        log_prior = -0.5 * sum(np.square(value).sum() for value in values.values())
        return float(log_densities(self._blueprint(data.attrs), values, rows).sum() + log_prior)

    def identified(self, draws: xr.Dataset, problem: Problem) -> xr.Dataset:
        points = problem.train["X"].isel(item=slice(_FIXED_POINTS))
        logs = [
            self._log_densities(draws.isel(chain=chain), points, problem.train.attrs)
            for chain in range(draws.sizes["chain"])
        ]
        return xr.Dataset({"log_density": (("chain", "draw", "point"), np.array(logs))})

    def evaluate(
        self, draws: xr.Dataset, problem: Problem, extras: Sequence[Mapping[str, Any]]
    ) -> Findings:
        attrs, last = problem.train.attrs, draws.isel(draw=-1)
        blueprint = self._blueprint(attrs)
        circuit = fitted_circuit(blueprint, self._arrays(last.isel(chain=0)), attrs)
        return Findings(
            self._metrics(draws, problem),
            figures.learning_curve(extras, problem, self.leaf)
            | figures.of_circuit(circuit, problem, self.dataset),
            # What `load_circuit` needs besides the draws.
            xr.Dataset(attrs={"blueprint": blueprint}),
        )

    def _metrics(self, draws: xr.Dataset, problem: Problem) -> dict[str, float]:
        train, test = problem.train, problem.test
        logs: dict[str, Any] = {}
        if train.sizes["validation_item"] and draws.sizes["draw"] == 1:
            trials = draws.isel(draw=0, drop=True).rename(chain="draw")
            logs["validation_lpd"] = self._log_densities(trials, train["X_validation"], train.attrs)
        if problem.has_test:
            logs["gaussian_lpd"] = gaussian_log_densities(train["X"].values, test["X"].values)
            if mixture := tuned_mixture(train["X"].values, train["X_validation"].values):
                logs["mixture_lpd"] = mixture(test["X"].values).numpy()
                logs["mixture_components"] = mixture.architecture.num_units
            if self.dataset in CURVES:
                logs["generator_lpd"] = CURVES[self.dataset].log_density(test["X"].values)
            elif problem.truth:
                truth = problem.truth.expand_dims("draw")
                logs["generator_lpd"] = self._log_densities(truth, test["X"], test.attrs)
        return {name: float(np.mean(value)) for name, value in logs.items() if value is not None}

    def _log_densities(
        self, draws: xr.Dataset, x: xr.DataArray, attrs: Mapping[str, Any]
    ) -> NDArray:
        """(draw, row), in the units of `x`."""
        blueprint, arrays = self._blueprint(attrs), self._arrays(draws)
        rows, log_jacobian = circuit_space(x, attrs)
        points = (
            dict(zip(arrays, point, strict=True)) for point in zip(*arrays.values(), strict=True)
        )
        return np.array([log_densities(blueprint, point, rows) for point in points]) + log_jacobian

    @staticmethod
    def _arrays(draws: xr.Dataset) -> dict[str, NDArray]:
        return {
            name: draws[name].transpose(..., *dims).to_numpy()
            for name, dims in _DIMS.items()
            if name in draws
        }

    def _blueprint(self, attrs: Mapping[str, Any]) -> str:
        names = ["leaf", "structure", "num_units", "num_replicas", "depth", "delta"]
        names += ["num_bins", "bound", "num_splines"]
        known = {"shape": [int(side) for side in attrs["shape"]], "seed": int(attrs["graph_seed"])}
        learned = {"structure": json.loads(attrs["regions"])} if "regions" in attrs else {}
        return json.dumps(known | {name: getattr(self, name) for name in names} | learned)

    def _architecture(self, attrs: Mapping[str, Any]) -> Architecture:
        try:
            return architecture_of(self._blueprint(attrs))
        except ValueError as error:
            raise InputError(f"model.args: {error}") from None
