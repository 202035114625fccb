"""What fixes a circuit apart from its parameters. NumPy only, so that every PPL can share it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from numpy.typing import NDArray

from .dependence import learned_groups, learned_trees
from .regions import RegionGraph, poon_domingos, random_trees, trees

MULTIVARIATE = ("multivariate_gaussian", "multivariate_spline")
LEAVES = ("gaussian", "affine", "spline", *MULTIVARIATE)
STRUCTURES = ("trees", "poon_domingos", "learned")

MIN_VARIANCE, MAX_VARIANCE = 1e-4, 10.0
MIN_BIN = 1e-3  # of the spline's interval, for widths and heights alike
MIN_SLOPE = 1e-3
MIN_SPLIT = 0.025
MIN_DENOMINATOR = 1e-8  # 1 + ct is positive, but rounding can cancel it in an extreme bin
LOG_STUDENT_PEAK = math.log(2 / (math.pi * math.sqrt(3)))

# Multivariate leaves
LEAST_VARIANCE = 1e-6  # of a variable, given the others before it
LEAST_WIDTH = 2e-3  # of a bin
LOG_SLOPES = (math.log(1e-4), math.log(100))


@dataclass(frozen=True, eq=False)
class Architecture:
    """A region graph, its K units per region and its kind of leaf."""

    graph: RegionGraph
    leaf: str
    num_units: int
    num_bins: int
    bound: float
    num_splines: int

    def __post_init__(self) -> None:
        if self.leaf not in LEAVES:
            raise ValueError(f"leaf is {self.leaf!r}; choose one of {', '.join(LEAVES)}.")
        _require_counts(
            num_units=self.num_units, num_bins=self.num_bins, num_splines=self.num_splines
        )
        if self.num_bins * MIN_BIN >= 1:
            raise ValueError(f"num_bins is {self.num_bins}; it must be below {1 / MIN_BIN:.0f}.")
        if self.multivariate and self.num_splines > 1:
            raise ValueError(
                f"num_splines is {self.num_splines}, but {self.leaf} leaves have at most one for "
                "each variable. Raise num_bins instead."
            )
        if not 0 < self.bound < math.inf:
            raise ValueError(f"bound is {self.bound}; it must be positive and finite.")
        if not self.graph.is_smooth:
            raise ValueError("The region graph is not smooth: a split must cover its whole region.")
        if not self.graph.is_decomposable:
            raise ValueError("The region graph is not decomposable: a split's halves overlap.")

    @property
    def multivariate(self) -> bool:
        return self.leaf in MULTIVARIATE

    @property
    def left_units(self) -> int:
        """Those of the root's left children. If they are all empty, one each is enough."""
        return 1 if self.multivariate and self.graph.is_unsplit else self.num_units

    @property
    def layer_cost(self) -> int:
        """The temporary elements that the sums and products take for each row."""
        return len(self.graph.splits) * self.left_units * self.num_units

    @cached_property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of each array of unconstrained parameters that this circuit has."""
        graph, k = self.graph, self.num_units
        per_leaf = self.num_splines * (4 * self.num_bins - 1) if self.leaf == "spline" else 2
        pairs = sum(math.comb(len(scope), 2) for scope in graph.scopes[: graph.num_bottom])
        warped = self.leaf == "multivariate_spline"
        shapes = {
            "leaf": (len(graph.slots), k, per_leaf),
            "coupling": (pairs * self.multivariate, k),
            "spline": (graph.num_vars * warped, 2 * self.num_bins + 2),
            "einsum": (len(graph.inner_splits), k, k * k),
            "mixing": (len(graph.mixed), k),
            "root": (len(graph.root_splits), self.left_units * k),
            "root_mixing": (len(graph.root_splits),),
        }
        return {name: shape for name, shape in shapes.items() if shape[0]}


def region_graph(
    shape: Sequence[int],
    leaf: str,
    structure: str,
    num_replicas: int,
    depth: int | None,
    delta: Sequence[int],
    seed: int,
    rows: NDArray | None = None,
) -> RegionGraph:
    """The graph named `structure`, for rows of the given shape: (n,) or (height, width).

    Until there are `rows` to learn from, random trees stand in for learned ones.
    """
    _require_counts(num_replicas=num_replicas, depth=1 if depth is None else depth)
    for side in shape:
        _require_counts(shape=side)
    whole = leaf in MULTIVARIATE and depth is None
    if structure == "learned" and rows is not None:
        if whole:
            return learned_groups(rows, num_replicas, seed)
        return learned_trees(rows, num_replicas, depth, seed)
    if structure in ("trees", "learned"):
        if whole:
            return trees(math.prod(shape), num_replicas, lambda *_: None)
        return random_trees(math.prod(shape), num_replicas, depth, seed)
    if structure != "poon_domingos":
        raise ValueError(f"structure is {structure!r}; choose one of {', '.join(STRUCTURES)}.")
    if len(shape) != 2:
        raise ValueError(
            "structure 'poon_domingos' needs images, with a shape of (height, width); "
            "use 'trees' for other data."
        )
    for pieces in delta:
        _require_counts(delta=pieces)
    return poon_domingos(shape[0], shape[1], delta)


def _require_counts(**counts: int) -> None:
    for name, count in counts.items():
        if not isinstance(count, int) or count < 1:
            raise ValueError(f"{name} is {count!r}; it must be a whole number of 1 or more.")
