"""Region graphs: which variables each part of a circuit covers, and how it is split."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Scope = tuple[int, ...]


class RegionGraph:
    """Regions and their binary splits.

    `scopes[r]` lists region r's variables. Each row of `splits` is (parent, left, right): a product
    of two regions. A region with several splits sums them; one with none is a bottom region, whose
    units are products of leaves. Bottom regions come first, children before parents, and the root
    last; splits are sorted by parent.
    """

    def __init__(self, scopes: Iterable[Iterable[int]], splits: Any) -> None:
        self.scopes = tuple(tuple(sorted(int(v) for v in scope)) for scope in scopes)
        self.splits: NDArray = np.array(splits, np.int64).reshape(-1, 3)
        parents, children = self.splits[:, 0], self.splits[:, 1:]
        if not (
            len(parents)
            and (np.diff(parents) >= 0).all()
            and np.array_equal(np.unique(parents), np.arange(parents[0], len(self.scopes)))
            and ((children >= 0) & (children < parents[:, None])).all()
            and self.scopes[-1] == tuple(range(len(self.scopes[-1])))
        ):
            raise ValueError(
                "A region graph lists its bottom regions first, children before parents and the "
                "root, over variables 0 to n − 1, last; its splits are sorted by parent."
            )
        self.num_vars = len(self.scopes[-1])
        self.num_bottom = int(parents[0])
        at_root = parents == len(self.scopes) - 1
        self.inner_splits, self.root_splits = self.splits[~at_root], self.splits[at_root]
        #: (bottom region, variable) for each set of K leaves.
        self.slots: NDArray = np.array(
            [(r, v) for r in range(self.num_bottom) for v in self.scopes[r]], np.int64
        ).reshape(-1, 2)
        #: The inner splits that share their parent with another, and so have mixing weights.
        self.mixed: NDArray = np.flatnonzero(np.bincount(parents)[self.inner_splits[:, 0]] > 1)

    @cached_property
    def is_smooth(self) -> bool:
        """Whether the children of every sum cover the same variables."""
        scopes = self.scopes
        return all({*scopes[a], *scopes[b]} == set(scopes[r]) for r, a, b in self.splits.tolist())

    @cached_property
    def is_decomposable(self) -> bool:
        """Whether the children of every product cover disjoint variables."""
        scopes = self.scopes
        return all(len(set(scope)) == len(scope) for scope in scopes) and all(
            set(scopes[a]).isdisjoint(scopes[b]) for _, a, b in self.splits.tolist()
        )

    @cached_property
    def levels(self) -> list[slice]:
        """Runs of splits whose children all lie in earlier runs. The root's splits are the last."""
        starts, first_parent = [0], self.num_bottom
        for region, start, stop in self._splits_by_region():
            at_root = region == len(self.scopes) - 1
            if start and (at_root or self.splits[start:stop, 1:].max() >= first_parent):
                starts.append(start)
                first_parent = region
        return [slice(*pair) for pair in pairwise([*starts, len(self.splits)])]

    @cached_property
    def is_unsplit(self) -> bool:
        """Whether every left child of the root is empty, so that the root only mixes."""
        return not any(self.scopes[left] for left in self.root_splits[:, 1])

    @cached_property
    def replicas(self) -> NDArray:
        """Each region's tree; if trees share regions, they all count as one."""
        replica = np.zeros(len(self.scopes), int)
        if np.bincount(self.splits[:, 1:].ravel()).max() == 1:
            replica[self.root_splits[:, 1:]] = np.arange(len(self.root_splits))[:, None]
            for parent, left, right in self.inner_splits[::-1]:
                replica[[left, right]] = replica[parent]
        return replica

    def _splits_by_region(self) -> Iterable[tuple[int, int, int]]:
        regions, starts, counts = np.unique(
            self.splits[:, 0], return_index=True, return_counts=True
        )
        return zip(regions.tolist(), starts.tolist(), (starts + counts).tolist(), strict=True)


def _grow(
    root: Hashable,
    scope_of: Callable[[Any], Iterable[int]],
    halves_of: Callable[[Any], Sequence[tuple[Any, Any]]],
) -> RegionGraph:
    """Expand regions from the root, sharing equal ones, and number them by height."""
    halves: dict[Hashable, Sequence[tuple[Any, Any]]] = {}
    height: dict[Hashable, int] = {}

    def visit(region: Hashable) -> int:
        if region not in height:
            halves[region] = halves_of(region)
            below = (visit(child) for pair in halves[region] for child in pair)
            height[region] = 1 + max(below, default=-1)
        return height[region]

    visit(root)
    regions = sorted(height, key=height.__getitem__)
    number = {region: index for index, region in enumerate(regions)}
    splits = [(number[r], number[a], number[b]) for r in regions for a, b in halves[r]]
    return RegionGraph(map(scope_of, regions), splits)


def trees(
    num_vars: int, num_replicas: int, halve: Callable[[int, int, Scope], tuple[Scope, Scope] | None]
) -> RegionGraph:
    """Binary trees under one root. `halve(replica, level, variables)` is None for a bottom region.

    A tree that is never halved has an empty region for its partner at the root.
    """
    everything = tuple(range(num_vars))

    def halves_of(region: tuple[int, int, Scope]) -> list[tuple[Any, Any]]:
        replica, level, variables = region
        if level == 0:
            found = {r: halve(r, 0, everything) or ((), everything) for r in range(num_replicas)}
        else:
            halves = halve(*region) if len(variables) > 1 else None
            found = {replica: halves} if halves else {}
        return [((r, level + 1, a), (r, level + 1, b)) for r, (a, b) in found.items()]

    return _grow((0, 0, everything), lambda region: region[2], halves_of)


def full_depth(num_vars: int) -> int:
    return max(1, num_vars.bit_length() - 1)


def random_trees(num_vars: int, num_replicas: int, depth: int | None, seed: int) -> RegionGraph:
    """Independent random binary trees under one root, to depth max(1, ⌊log₂ n⌋) by default.

    A single variable is never split, except at the root, where its partner is an empty region.
    """
    deepest, rng = depth or full_depth(num_vars), np.random.default_rng(seed)

    def halve(_: int, level: int, variables: Scope) -> tuple[Scope, Scope] | None:
        if level == 0:
            variables = tuple(rng.permutation(num_vars).tolist())
        middle = (len(variables) + 1) // 2
        return (variables[:middle], variables[middle:]) if level < deepest else None

    return trees(num_vars, num_replicas, halve)


def poon_domingos(height: int, width: int, delta: Sequence[int]) -> RegionGraph:
    """Rectangles of an image whose pixels are numbered row by row.

    `delta` counts the pieces per side of each grid. A rectangle is split along every line of the
    coarsest grid that crosses it.
    """
    grids = [
        [sorted({i * side // pieces for i in range(1, pieces)}) for side in (height, width)]
        for pieces in sorted(delta)
    ]

    def halves_of(box: tuple[int, int, int, int]) -> list[tuple[Any, Any]]:
        top, bottom, left, right = box
        for rows, columns in grids:
            halves = [
                ((top, y, left, right), (y, bottom, left, right)) for y in rows if top < y < bottom
            ]
            halves += [
                ((top, bottom, left, x), (top, bottom, x, right))
                for x in columns
                if left < x < right
            ]
            if halves:
                return halves
        return []

    def scope_of(box: tuple[int, int, int, int]) -> list[int]:
        return [y * width + x for y in range(*box[:2]) for x in range(*box[2:])]

    whole = (0, height, 0, width)
    if not halves_of(whole):
        raise ValueError(
            f"delta={list(delta)} does not cut a {height} × {width} image: it counts pieces per "
            "side, so give at least one number above 1."
        )
    return _grow(whole, scope_of, halves_of)
