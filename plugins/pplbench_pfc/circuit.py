"""The circuit as a PyTorch module, and its queries."""

import copy
import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from importlib.util import find_spec
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from . import storage
from .architecture import MULTIVARIATE, Architecture, region_graph
from .factorised import Factorised
from .gaussians import Gaussians
from .layers import Layers, Weights, inner_weights, root_weights
from .regions import RegionGraph
from .training import em, start
from .training.rows import usual_units
from .transforms import Standardize, accept, through
from .warp import Warp

_HAS_NUMBA = find_spec("numba") is not None
_NARROWEST = 0.02
_CHUNK = 2**23  # Elements in the largest temporary array of a query that needs no gradient.
_CACHED = 2**19  # The same for multivariate leaves, whose arrays do best within the CPU's cache.


@cache
def _upward_pass() -> Callable[..., Tensor]:
    from .kernels.function import UpwardPass  # Numba is optional, and slow to import.

    return UpwardPass.apply


def _require_shape(name: str, value: Tensor, shape: tuple[int, ...]) -> None:
    if value.shape != shape:
        raise ValueError(f"{name} has shape {tuple(value.shape)}; expected {shape}.")


class MapResult(NamedTuple):
    """Completed rows and their log densities. Only if `exact` is no other completion denser."""

    values: Tensor
    log_prob: Tensor
    exact: bool
    method: str


class FlowCircuit(nn.Module):
    """A probabilistic circuit whose leaves are flows.

    `shape` is the number of variables, or an image's (height, width); rows are always flat. Queries
    take (..., variables) tensors or arrays, in which NaN marks a missing value. `structure` is
    "trees" or "learned" (with `num_replicas` and `depth`), "poon_domingos" (with `delta`) or a
    `RegionGraph`. `seed` fixes the trees and the random parameters that the circuit starts with.
    """

    def __init__(
        self,
        shape: int | Sequence[int],
        *,
        leaf: str = "spline",
        structure: str | RegionGraph = "trees",
        num_units: int = 10,
        num_replicas: int = 10,
        depth: int | None = None,
        delta: Sequence[int] = (7, 28),
        num_bins: int = 16,
        bound: float = 20.0,
        num_splines: int = 1,
        seed: int = 0,
    ) -> None:
        super().__init__()
        sides = tuple(np.atleast_1d(shape).tolist())
        graph = structure
        if not isinstance(graph, RegionGraph):
            graph_of = partial(region_graph, sides, leaf, graph, num_replicas, depth, delta, seed)
            graph = graph_of()
        elif graph.num_vars != math.prod(sides):
            raise ValueError(f"shape is {shape}, but the graph has {graph.num_vars} variables.")
        self._design = Architecture(graph, leaf, num_units, num_bins, float(bound), num_splines)
        self._learn = graph_of if structure == "learned" else None
        self.num_vars = graph.num_vars
        #: Whether the CPU uses the compiled kernels. Switch off for second derivatives.
        self.use_kernels = _HAS_NUMBA
        self.transforms = nn.ModuleList()
        self.register_buffer("cuts", None)
        self._layers: dict[torch.device, Layers] = {}
        # It has no parameters yet, but follows `double()` and `cuda()`.
        self.register_buffer("leaf", torch.empty(0))
        if not self._learn:
            self._create(start.at_random(self._design, seed))

    def _create(self, parameters: Mapping[str, Any]) -> None:
        like = self.leaf
        for name, value in parameters.items():
            setattr(self, name, nn.Parameter(like.new_tensor(value)))

    @property
    def architecture(self) -> Architecture:
        if self._learn:
            raise ValueError(
                "This circuit's structure is 'learned', and it has seen no rows yet. Call "
                "fit(data) or start_from(data) first."
            )
        return self._design

    @classmethod
    def deterministic(cls, cuts: Any, **options: Any) -> "FlowCircuit":
        """A circuit on which `map` is exact.

        `cuts` is (variables, K − 1). It divides each axis into K intervals, and confines leaf k to
        the k-th. The units of each region of one full tree then share out the pairs below them, so
        that their supports never overlap. `options` choose the leaves and the seed.
        """
        cuts = torch.as_tensor(cuts, dtype=torch.get_default_dtype())
        if cuts.ndim != 2 or len(cuts) < 2 or not cuts.isfinite().all() or (cuts.diff() <= 0).any():
            raise ValueError(
                "cuts must be (variables, K − 1), for two or more variables, finite, and "
                "increasing along each row."
            )
        if options.get("leaf") in MULTIVARIATE:
            raise ValueError("cuts confine one-dimensional leaves; choose a leaf of that kind.")
        count, units = len(cuts), cuts.shape[1] + 1
        circuit = cls(count, num_units=units, num_replicas=1, depth=count, **options)
        circuit.cuts = cuts.clone()
        return circuit

    @property
    def is_smooth(self) -> bool:
        return self.architecture.graph.is_smooth

    @property
    def is_decomposable(self) -> bool:
        return self.architecture.graph.is_decomposable

    @property
    def is_deterministic(self) -> bool:
        """Whether at most one child of each sum is non-zero at any point."""
        graph = self.architecture.graph
        unmixed = len(graph.root_splits) == 1 and not len(graph.mixed)
        return unmixed and (self.architecture.num_units == 1 or self.cuts is not None)

    def transformed(self, transform: Any) -> "FlowCircuit":
        """A copy with `transform`, a map from new data to this circuit's, above the root.

        Raises `NotDecomposableError`, with the reason, unless it is τ-decomposable.
        """
        generator = torch.Generator(self.leaf.device).manual_seed(0)
        probes = partial(self.sample, 256, generator=generator)
        module = accept(transform, self._design.graph, probes)
        result = copy.deepcopy(self)
        result.transforms.insert(0, module.to(self.leaf))
        return result

    @torch.no_grad()
    def start_from(self, data: Any, seed: int = 0) -> "FlowCircuit":
        """Set the parameters to a mixture fitted to `data`: a far better start than random."""
        self._start(self._training_rows(data, "data").cpu().numpy(), seed)
        return self

    def _start(self, rows: np.ndarray, seed: int) -> None:
        if self.cuts is not None:
            raise ValueError(
                "start_from cannot start a deterministic circuit: its leaves are confined between "
                "their cuts, and a mixture's components are not. Train it from its random start."
            )
        if self._learn:
            self._design, self._learn = replace(self._design, graph=self._learn(rows)), None
            self._create({name: np.zeros(shape) for name, shape in self._design.shapes.items()})
        self.assign(start.from_data(self.architecture, rows, seed))

    def fit(
        self,
        data: Any,
        validation: Any = None,
        *,
        steps: int = 50,
        patience: int | None = 6,
        seed: int = 0,
    ) -> "FlowCircuit":
        """`start_from(data)`, and then EM, with gradient steps for any splines.

        With `validation` rows, it stops after `patience` steps without a gain on them, and keeps
        the best step.
        """
        rows = self._training_rows(data, "data")
        held_out = rows[:0] if validation is None else self._training_rows(validation, "validation")
        rows, held_out = em.without_ties(rows, held_out, seed)
        self._start(rows.cpu().numpy(), seed)
        if (narrowest := usual_units(rows.cpu().numpy())[1].min()) < _NARROWEST:
            warnings.warn(
                f"A column's spread is only {narrowest:.1g}, and leaves cannot be so narrow. Fit "
                "circuit.transformed(Standardize(mean, sd)), or use FlowCircuitDensity.",
                stacklevel=2,
            )
        stepper = em.Em(self.architecture, self._parameters, rows)
        found, _ = em.train(stepper, held_out, steps, patience)
        self.assign({name: value.cpu() for name, value in found.items()})
        return self

    @torch.no_grad()
    def assign(self, parameters: Mapping[str, Any]) -> None:
        """Copy in arrays named and shaped as in `architecture.shapes`."""
        for name, shape in self.architecture.shapes.items():
            value = torch.tensor(np.asarray(parameters[name]))
            _require_shape(name, value, shape)
            getattr(self, name).copy_(value)

    def forward(self, x: Any, parameters: Mapping[str, Tensor] | None = None) -> Tensor:
        """`log_prob`, optionally under other `parameters` than the module's own."""
        parameters = self._parameters if parameters is None else parameters
        self._check_parameters(parameters)
        x = self._checked(x, "x", parameters["leaf"])
        rows, log_slope = through(
            self._maps(parameters), x if x.ndim == 2 else x.reshape(-1, self.num_vars)
        )
        evaluate, cost = self._evaluator(parameters, rows)
        step = max((_CACHED if self.architecture.multivariate else _CHUNK) // cost, 256)
        if rows.shape[0] <= step:
            result = evaluate(rows)
        else:
            result = torch.cat([evaluate(part) for part in rows.split(step)])
        if log_slope is not None:
            result = result + log_slope
        return result if x.ndim == 2 else result.reshape(x.shape[:-1])

    def log_prob(self, x: Any) -> Tensor:
        """The log density of each row's observed values, with the missing ones integrated out."""
        return self(x)

    def conditional_log_prob(self, x: Any, given: Any) -> Tensor:
        """log p(x | given), where `given` holds the values conditioned on and NaN elsewhere.

        `x` may repeat those values or leave them NaN. A Boolean `given` marks which of the values
        in `x` are conditioned on.
        """
        kind = given.dtype if isinstance(given, Tensor) else np.asarray(given).dtype.type
        x, given = self._checked(x, "x"), self._checked(given, "given")
        if kind in (torch.bool, np.bool_):
            given = torch.where(given > 0, x, math.nan)
        if ((x - given).abs() > 0).any():
            raise ValueError("x and given disagree on a variable; make it NaN in one of them.")
        return self(torch.where(given.isnan(), x, given)) - self(given)

    @torch.no_grad()
    def sample(
        self, n: int, evidence: Any = None, *, generator: torch.Generator | None = None
    ) -> Tensor:
        """`n` exact draws: (n, variables), or (n, *evidence.shape) with the observed values."""
        if n < 0:
            raise ValueError(f"n is {n}; the number of draws cannot be negative.")

        def draw(scores: Tensor) -> Tensor:
            noise = torch.empty_like(scores).exponential_(generator=generator)
            return (scores - noise.log()).argmax(1)

        return self._complete(evidence, n, draw, False, generator)

    @torch.no_grad()
    def map(self, evidence: Any = None) -> MapResult:
        """Fill each row's missing values by max-product, which is exact if `is_deterministic`."""
        values = self._complete(evidence, 1, lambda scores: scores.argmax(1), True)[0]
        if not all(isinstance(each, Standardize) for each in self._maps(self._parameters)):
            method = "max-product below a non-linear transform"
        else:
            method = "exact" if self.is_deterministic else "max-product"
        return MapResult(values, self(values), method == "exact", method)

    def save(self, path: str | PathLike[str]) -> None:
        """Write one NPZ file, with no pickle in it."""
        storage.save(path, self.architecture, self.transforms, self.state_dict())

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "FlowCircuit":
        """Read what `save` wrote, onto the CPU. Nothing in the file is executed."""
        with storage.reading(path) as saved:
            circuit = cls(saved.graph.num_vars, structure=saved.graph, **saved.options)
            circuit.transforms.extend(saved.transforms)
            circuit.cuts = saved.state.get("cuts")
            circuit.to(saved.state["leaf"].dtype).load_state_dict(saved.state)
        return circuit

    def extra_repr(self) -> str:
        design = self._design
        kind = f"{self.num_vars} variables, {design.leaf} leaves, K={design.num_units}, "
        if self._learn:
            return kind + "regions not yet learned"
        return kind + (
            f"smooth={self.is_smooth}, decomposable={self.is_decomposable}, "
            f"deterministic={self.is_deterministic}"
        )

    def _check_parameters(self, parameters: Mapping[str, Tensor]) -> None:
        """The kernels check no bounds, so a wrong shape would give a wrong number, or worse."""
        for name, shape in self.architecture.shapes.items():
            if name not in parameters:
                raise ValueError(f"The parameters lack {name}; architecture.shapes names them all.")
            value, dtype = parameters[name], parameters["leaf"].dtype
            _require_shape(name, value, shape)
            if value.dtype != dtype or not dtype.is_floating_point:
                raise ValueError(f"{name} is {value.dtype}; give all parameters one float type.")

    def _checked(self, x: Any, name: str, like: Tensor | None = None) -> Tensor:
        like = self.leaf if like is None else like
        if isinstance(x, np.ndarray):
            # PyTorch refuses reversed views, and warns of read-only ones.
            x = np.array(x, order="C")
        x = torch.as_tensor(x, dtype=like.dtype, device=like.device)
        if x.shape[-1:] != (self.num_vars,):
            raise ValueError(
                f"{name} has shape {tuple(x.shape)}; its last axis must hold the circuit's "
                f"{self.num_vars} variables, with NaN for any that are missing."
            )
        # The sum is a much cheaper test, and almost always enough.
        if not math.isfinite(x.detach().nansum()) and x.isinf().any():
            raise ValueError(f"{name} holds an infinite value; mark a missing one with NaN.")
        return x

    def _training_rows(self, data: Any, name: str) -> Tensor:
        return through(self.transforms, self._checked(data, name).reshape(-1, self.num_vars))[0]

    def _maps(self, parameters: Mapping[str, Tensor]) -> list[Any]:
        """What leads from the data to the bottom regions. Shared splines are the last step."""
        warped = "spline" in self.architecture.shapes
        return [*self.transforms, *([Warp(parameters["spline"])] if warped else [])]

    def _evaluator(
        self, parameters: Mapping[str, Tensor], rows: Tensor
    ) -> tuple[Callable[[Tensor], Tensor], int]:
        """A function from rows to log densities, and its temporary elements per row."""
        design, graph = self.architecture, self.architecture.graph
        if (
            self.use_kernels
            and not design.multivariate
            and rows.is_cpu
            and rows.dtype in (torch.float32, torch.float64)
            and rows.shape[0]
            and self.cuts is None
            and not rows.requires_grad
            and not torch.jit.is_tracing()
            # The kernels would take a leaf of NaN for one of no density.
            and math.isfinite(parameters["leaf"].detach().sum())
        ):
            names, present = ("leaf", "einsum", "mixing", "root", "root_mixing"), design.shapes
            raw = [parameters[name] if name in present else None for name in names]
            cost = len(graph.scopes) * design.num_units
            return lambda part: _upward_pass()(design, part, *raw), cost
        bottom, layers = self._bottom(parameters), self._layers_here()
        weights = self._weights(parameters)
        cost = max(bottom.row_cost, design.layer_cost)
        return lambda part: layers.up(bottom.log_values(part), weights).top, cost

    def _weights(self, parameters: Mapping[str, Tensor]) -> Weights:
        inner = inner_weights(self.architecture.graph, parameters, disjoint=self.cuts is not None)
        return Weights(inner, root_weights(parameters))

    def _bottom(self, parameters: Mapping[str, Tensor]) -> Factorised | Gaussians:
        if self.architecture.multivariate:
            return Gaussians(self.architecture, parameters)
        return Factorised(self.architecture, parameters["leaf"], self.cuts)

    def _layers_here(self) -> Layers:
        device = self.leaf.device
        if device not in self._layers:
            self._layers[device] = Layers(self.architecture.graph, device)
        return self._layers[device]

    def _complete(
        self,
        evidence: Any,
        n: int,
        choose: Callable[[Tensor], Tensor],
        maximise: bool,
        generator: torch.Generator | None = None,
    ) -> Tensor:
        """Go up, with sums or maxima, and then `n` times down for each row."""
        if evidence is None:
            evidence = [math.nan] * self.num_vars
        evidence = self._checked(evidence, "evidence")
        given, maps = evidence.reshape(-1, self.num_vars), self._maps(self._parameters)
        rows, log_slope = through(maps, given)
        layers, weights = self._layers_here(), self._weights(self._parameters)
        bottom, design = self._bottom(self._parameters), self.architecture
        pairs = design.left_units * design.num_units
        per_draw = len(design.graph.scopes) + self.num_vars * pairs + bottom.draw_cost
        result = rows.new_empty(len(rows) * n, self.num_vars)
        step = max(_CHUNK // max(bottom.row_cost, design.layer_cost), 1)
        for first in range(0, len(rows), step):
            part = rows[first : first + step]
            state = layers.up(bottom.log_values(part, maximise), weights, maximise)
            top = state.top if log_slope is None else state.top + log_slope[first : first + step]
            if not top.isfinite().all():
                row = first + int((~top.isfinite()).nonzero()[0])
                raise ValueError(
                    f"Row {row} of the evidence has zero density: it has no completion."
                )
            positions = torch.arange(len(part) * n, device=rows.device)
            for some in positions.split(max(_CHUNK // per_draw, 1)) if n else ():
                units = layers.down(state, weights, some // n, choose)
                result[first * n + some] = bottom.fill(part[some // n], units, maximise, generator)
        for each in reversed(maps):
            result = each.inverse(result)
        result = result.view(len(rows), n, self.num_vars).transpose(0, 1)
        return torch.where(given.isnan(), result, given).reshape(n, *evidence.shape)
