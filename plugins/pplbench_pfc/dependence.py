"""Region graphs that follow the dependence in the training rows. NumPy and SciPy only."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components
from scipy.special import chdtri, xlogy
from scipy.stats import rankdata

from .regions import RegionGraph, Scope, full_depth, trees

_MAX_ROWS = 20_000
_FALSE_LINKS = 0.01  # The chance that independent variables are taken for dependent.
_WIDEST_LEAF = 64  # A leaf's parameters and work grow with the square of its variables.


def learned_groups(rows: NDArray, num_replicas: int, seed: int) -> RegionGraph:
    """For multivariate leaves: variables part only if they seem independent, or are too many."""
    information, dependent = mutual_information(_some(rows, np.random.default_rng(seed)))

    @cache
    def halve(variables: Scope) -> tuple[Scope, Scope] | None:
        within = np.ix_(variables, variables)
        labels = connected_components(dependent[within])[1]
        # Pairs cannot show a dependence that takes three variables, so loners stay with a group.
        labels[np.bincount(labels)[labels] == 1] = np.bincount(labels).argmax()
        if labels.min() < labels.max():
            return _parted(variables, _half_of_the_groups(labels))
        if len(variables) > _WIDEST_LEAF:
            return _parted(variables, _weakest_cut(information[within]))
        return None

    return trees(rows.shape[1], num_replicas, lambda _, __, variables: halve(variables))


def learned_trees(rows: NDArray, num_replicas: int, depth: int | None, seed: int) -> RegionGraph:
    """Trees that cut the weakest dependence first. After the first, each sees half of the rows."""
    rng, deepest = np.random.default_rng(seed), depth or full_depth(rows.shape[1])
    rows = _some(rows, rng)
    seen = [rows, *(rng.permutation(rows)[: (len(rows) + 1) // 2] for _ in range(num_replicas - 1))]
    information = [mutual_information(part)[0] for part in seen]

    def halve(replica: int, level: int, variables: Scope) -> tuple[Scope, Scope] | None:
        if level >= deepest or len(variables) < 2:
            return None
        return _parted(variables, _weakest_cut(information[replica][np.ix_(variables, variables)]))

    return trees(rows.shape[1], num_replicas, halve)


def mutual_information(rows: NDArray) -> tuple[NDArray, NDArray]:
    """Of each pair of columns in nats, less what chance gives; and whether it is beyond doubt.

    Ranks are binned, so any shape of dependence counts, and no change of units does. Each pair
    uses the rows that have both.
    """
    if not len(rows):
        raise ValueError("There are no rows to learn the regions from.")
    count = rows.shape[1]
    bins = int(np.clip(np.sqrt(len(rows) / 20), 2, max(2, min(8, 2000 // count))))
    ranks = rankdata(rows, axis=0, nan_policy="omit") - 0.5
    cells = np.floor(bins * ranks / np.maximum((~np.isnan(rows)).sum(0), 1))
    member = (cells[:, :, None] == np.arange(bins)).reshape(len(rows), -1).astype(np.float32)
    tables = (member.T @ member).astype(float).reshape(count, bins, count, bins)
    first, second, pairs = tables.sum(3), tables.sum(1), tables.sum((1, 3))
    total = xlogy(tables, tables).sum((1, 3)) + xlogy(pairs, pairs)
    g_statistic = 2 * (total - xlogy(first, first).sum(1) - xlogy(second, second).sum(2))
    np.fill_diagonal(g_statistic, 0)
    freedom = np.maximum(((first > 0).sum(1) - 1) * ((second > 0).sum(2) - 1), 1)
    information = np.maximum(g_statistic - freedom, 0) / np.maximum(2 * pairs, 1)
    return information, g_statistic > chdtri(freedom, 2 * _FALSE_LINKS / count**2)


def _some(rows: NDArray, rng: np.random.Generator) -> NDArray:
    return rows[rng.permutation(len(rows))[:_MAX_ROWS]]


def _parted(variables: Scope, chosen: NDArray) -> tuple[Scope, Scope]:
    first, second = (tuple(np.array(variables)[side].tolist()) for side in (chosen, ~chosen))
    return first, second


def _half_of_the_groups(labels: NDArray) -> NDArray:
    groups, sizes = np.unique(labels, return_counts=True)
    return np.isin(labels, groups[np.argsort(-sizes, kind="stable")[::2]])


def _weakest_cut(information: NDArray) -> NDArray:
    """The least ratio cut along the Fiedler vector, with a quarter or more on each side."""
    count = len(information)
    # A little of every link keeps the graph connected, and so the vector defined.
    links = information + 1e-6 * (1 - np.eye(count))
    order = np.argsort(np.linalg.eigh(np.diag(links.sum(1)) - links)[1][:, 1], kind="stable")
    ordered = links[np.ix_(order, order)]
    least = max(count // 4, 1)
    cut = min(
        range(least, count - least + 1),
        key=lambda size: (ordered[:size, size:].mean(), abs(2 * size - count)),
    )
    return np.isin(np.arange(count), order[:cut])
