"""What a fit says about the items and the labelers, once its classes have been named alike."""

import numpy as np
import xarray as xr
from scipy.optimize import linear_sum_assignment

from pplbench import Figure, Findings, HeatMap, Problem
from pplbench_crowd.annotations import CONFUSION_DIMS, Annotations

_MOST_LABELERS_DRAWN = 12
# In labels. It stops classes that hold no items from swapping names over noise.
_BONUS_FOR_KEEPING_A_NAME = 1.0


def relabel(draws: xr.Dataset, problem: Problem) -> xr.Dataset:
    """Permute each draw's classes so that they agree best with the labels that were given.

    The prior is no guide: with two classes and an expected correctness below a half, it favours the
    naming under which everyone lies. Only Z₁ can say that they really do, so where it is known, the
    classes then take the names that it has for them.
    """
    draws = draws.transpose("chain", "draw", *CONFUSION_DIMS)
    prev, confusion = parameter_arrays(draws)
    given = Annotations.of(problem.train, *confusion.shape[1:3])
    order = _agreeing_order(given, prev, confusion)
    if "confusion_matrix" in problem.truth:
        order = order[:, _agreeing_order(given, *parameter_arrays(problem.truth))[0].argsort()]
    if (order == np.arange(given.num_categories)).all():
        return draws
    renamed = {
        "prev": np.take_along_axis(prev, order, axis=1),
        "confusion_matrix": np.take_along_axis(confusion, order[:, None, :, None], axis=2),
    }
    return draws.assign(
        {name: draws[name].copy(data=x.reshape(draws[name].shape)) for name, x in renamed.items()}
    )


def findings(draws: xr.Dataset, problem: Problem) -> Findings:
    data = problem.train
    prev, confusion = parameter_arrays(draws)
    given = Annotations.of(data, *confusion.shape[1:3])
    sums = (block.sum(axis=2) for block in given.class_probabilities(prev, confusion))
    probability = sum(sums, start=np.zeros(1)) / len(prev)
    gold = np.asarray(problem.truth.get("true_label", np.full(given.num_items, -1)))
    coords = {dim: data[dim].to_numpy() for dim in ("item", "true_category")}
    return Findings(
        metrics={
            "label_accuracy": _accuracy(probability, gold),
            "majority_accuracy": _accuracy(given.votes, gold),
        },
        figures={"confusion_matrices": _confusion_figure(confusion, given, data)},
        arrays=xr.Dataset({"label_probability": (tuple(coords), probability)}, coords),
    )


def parameter_arrays(values: xr.Dataset) -> tuple[np.ndarray, np.ndarray]:
    """`prev` and `confusion_matrix`, with all draws along one leading axis."""
    leading = [dim for dim in ("chain", "draw") if dim in values.sizes]
    prev = values["prev"].transpose(*leading, "true_category").to_numpy()
    confusion = values["confusion_matrix"].transpose(*leading, *CONFUSION_DIMS).to_numpy()
    return prev.reshape(-1, prev.shape[-1]), confusion.reshape(-1, *confusion.shape[-3:])


def _agreeing_order(given: Annotations, prev: np.ndarray, confusion: np.ndarray) -> np.ndarray:
    """For each draw and each label, the draw's class that should bear its name."""
    votes = given.votes.astype(float)
    bonus = _BONUS_FOR_KEEPING_A_NAME * np.eye(given.num_categories)
    orders = []
    for block in given.class_probabilities(prev, confusion):
        # How many of each label went to the items of each class, over (label, class, draw).
        agreement = np.nan_to_num(np.tensordot(votes, block, axes=(0, 0)))
        for matrix in agreement.transpose(2, 0, 1):
            orders.append(linear_sum_assignment(matrix + bonus, maximize=True)[1])
    return np.array(orders)


def _accuracy(support: np.ndarray, gold: np.ndarray) -> float | None:
    """Over the items with gold. A tie of n classes that includes the right one earns 1/n."""
    support, gold = support[gold >= 0], gold[gold >= 0]
    if not gold.size or not np.isfinite(support).all():
        return None
    best = support >= support.max(axis=1, keepdims=True) * (1 - 1e-12)
    return float((best[np.arange(gold.size), gold] / best.sum(axis=1)).mean())


def _confusion_figure(confusion: np.ndarray, given: Annotations, data: xr.Dataset) -> Figure:
    counts = np.bincount(given.labeler, minlength=given.num_labelers)
    busiest = np.argsort(-counts, kind="stable")[:_MOST_LABELERS_DRAWN]
    ids, names = data["labeler"].to_numpy(), [str(c) for c in data["true_category"].to_numpy()]
    layers = [
        HeatMap(confusion[:, i].mean(axis=0), names, names, f"{ids[i]} ({counts[i]} labels)")
        for i in busiest
    ]
    whose = "each labeler" if len(busiest) == len(ids) else f"the {len(busiest)} busiest labelers"
    return Figure(f"Mean confusion matrix of {whose}", layers, "label given", "true class")
