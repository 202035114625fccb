"""Crowdsourced annotation: a Bayesian Dawid-Skene model, with a confusion matrix per labeler."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr
from scipy.special import xlogy

from pplbench import Findings, InputError, Model, Problem, Variable, require_room
from pplbench_crowd.annotations import CONFUSION_DIMS, Annotations
from pplbench_crowd.findings import findings, parameter_arrays, relabel
from pplbench_crowd.table import read_problem


@dataclass(frozen=True)
class CrowdSourcedAnnotation(Model):
    n: int
    k: int
    num_categories: int
    expected_correctness: float
    num_labels_per_item: int
    concentration: float
    train_frac: float

    row_dim = "item"

    def __post_init__(self) -> None:
        if self.num_labels_per_item > self.k:
            raise InputError(
                f"model.args: each item needs num_labels_per_item = {self.num_labels_per_item} "
                f"distinct labelers, but k is {self.k}. Lower num_labels_per_item or raise k."
            )
        labels, confusion = self.n * self.num_labels_per_item, self.k * self.num_categories**2
        require_room(
            8 * (6 * labels + self.n * self.num_categories + 3 * confusion),
            "model.args: the data",
            "Lower n, k, num_categories or num_labels_per_item.",
        )

    def variables(self, data: xr.Dataset) -> dict[str, Variable]:
        # A model class written for PPL Bench 0.0.3 gives these sizes, but no coordinates.
        sizes = [data.attrs[name] for name in ("k", "num_categories", "num_categories")]
        dims = {
            dim: data[dim].to_numpy() if dim in data.coords else size
            for dim, size in zip(CONFUSION_DIMS, sizes, strict=True)
        }
        return {
            "prev": Variable({"true_category": dims["true_category"]}, support="simplex"),
            "confusion_matrix": Variable(dims, support="simplex"),
        }

    def generate(self, seed: int) -> Problem:
        if (cut := int(self.train_frac * self.n)) < 1:
            raise InputError(
                f"model.args: train_frac {self.train_frac} of n = {self.n} items leaves none to "
                "train on. Raise either."
            )
        rng = np.random.default_rng(seed)
        prev_prior, confusion_prior = self._priors(self.num_categories)
        prev = rng.dirichlet(prev_prior)
        confusion = np.stack([rng.dirichlet(row, self.k) for row in confusion_prior], axis=1)
        classes = rng.choice(self.num_categories, self.n, p=prev)
        labelers = _distinct(rng, self.k, (self.n, self.num_labels_per_item))
        labels = _answers(rng, confusion, labelers, classes)

        dims = ("item", "item_label")
        coords = dict(zip(CONFUSION_DIMS, map(np.arange, confusion.shape), strict=True))
        rows = xr.Dataset({"labelers": (dims, labelers), "labels": (dims, labels)}, coords)
        rows.attrs["num_labels_per_item"] = self.num_labels_per_item
        truth = {
            "prev": ("true_category", prev),
            "confusion_matrix": (CONFUSION_DIMS, confusion),
            "true_label": ("item", classes[:cut]),
        }
        train, test = rows.isel(item=slice(cut)), rows.isel(item=slice(cut, None))
        return Problem(self._described(train), self._described(test), xr.Dataset(truth, coords))

    def load(self, source: Mapping[str, Any], seed: int) -> Problem:
        read = read_problem(source, self.train_frac, seed)
        return replace(read, train=self._described(read.train), test=self._described(read.test))

    def inputs(self, data: xr.Dataset) -> dict[str, Any]:
        given = Annotations.of(data, data.attrs["k"], data.attrs["num_categories"])
        prev_prior, confusion_prior = self._priors(given.num_categories)
        return {
            "item": given.item,
            "labeler": given.labeler,
            "label": given.label,
            "item_start": given.item_start,
            "num_labels": given.label.size,
            "n": given.num_items,
            "k": int(given.num_labelers),
            "num_categories": int(given.num_categories),
            "prev_prior": prev_prior,
            "confusion_prior": confusion_prior,
        }

    def log_likelihood(self, draws: xr.Dataset, data: xr.Dataset) -> xr.DataArray:
        prev, confusion = parameter_arrays(draws)
        given = Annotations.of(data, *confusion.shape[1:3])
        return xr.DataArray(given.log_marginals(prev, confusion), dims=("draw", "item"))

    def likelihood_sums(
        self, draws: xr.Dataset, data: xr.Dataset
    ) -> tuple[np.ndarray, np.ndarray] | None:
        prev, confusion = parameter_arrays(draws)
        return Annotations.of(data, *confusion.shape[1:3]).marginal_sums(prev, confusion)

    def log_joint(self, values: Mapping[str, np.ndarray], data: xr.Dataset) -> float:
        prev, confusion = values["prev"], values["confusion_matrix"]
        given = Annotations.of(data, *confusion.shape[:2])
        prev_prior, confusion_prior = self._priors(given.num_categories)
        return float(
            given.log_marginals(prev[None], confusion[None]).sum()
            + xlogy(prev_prior - 1, prev).sum()
            + xlogy(confusion_prior - 1, confusion).sum()
        )

    def relabel(self, draws: xr.Dataset, problem: Problem) -> xr.Dataset:
        return relabel(draws, problem)

    def evaluate(
        self, draws: xr.Dataset, problem: Problem, extras: Sequence[Mapping[str, Any]]
    ) -> Findings:
        return findings(draws, problem)

    def _priors(self, categories: int) -> tuple[np.ndarray, np.ndarray]:
        """The Dirichlet concentrations of `prev`, and of each row of a confusion matrix."""
        right = self.expected_correctness
        means = np.where(np.eye(categories), right, (1 - right) / (categories - 1))
        return np.full(categories, 1 / categories), self.concentration * means

    def _described(self, rows: xr.Dataset) -> xr.Dataset:
        return rows.assign_attrs(
            n=rows.sizes["item"],
            k=rows.sizes["labeler"],
            num_categories=rows.sizes["true_category"],
            expected_correctness=float(self.expected_correctness),
            concentration=float(self.concentration),
        )


def _distinct(rng: np.random.Generator, pool: int, shape: tuple[int, int]) -> np.ndarray:
    """Rows of distinct numbers below `pool`, by Floyd's algorithm on all rows at once."""
    rows, size = shape
    chosen = np.empty((size, rows), np.int64)
    for filled, top in enumerate(range(pool - size, pool)):
        pick = rng.integers(top + 1, size=rows)
        chosen[filled] = np.where((chosen[:filled] == pick).any(axis=0), top, pick)
    return rng.permuted(np.ascontiguousarray(chosen.T), axis=1)


def _answers(
    rng: np.random.Generator, confusion: np.ndarray, labelers: np.ndarray, classes: np.ndarray
) -> np.ndarray:
    """Each labeler's answer, by inverting the distribution function of its confusion row."""
    categories = confusion.shape[1]
    rows, uniform = labelers * categories + classes[:, None], rng.random(labelers.shape)
    labels = np.zeros_like(labelers)
    for bound in confusion.cumsum(axis=2).reshape(-1, categories).T[:-1]:
        labels += uniform >= bound[rows]
    return labels
