"""Labels in long form, whichever of its two layouts a Dataset has.

Generated data are rectangular: `labelers` and `labels` over (item, item_label). A table may be very
ragged, so there both lie along `annotation`, sorted by item, and `first` and `count` give each
item's stretch of them. Either layout can be sliced along `item`.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy import sparse

from pplbench import InputError
from pplbench_crowd.start import tally

CONFUSION_DIMS = ("labeler", "true_category", "obs_category")
_BLOCK_ELEMENTS = 2**20
_CACHED_ELEMENTS = 2**15
_SMALLEST_SAFE_PRODUCT = 1e-200


@dataclass(frozen=True)
class Annotations:
    item_start: np.ndarray
    """Item i has the labels from item_start[i] up to item_start[i + 1]."""
    labeler: np.ndarray
    label: np.ndarray
    num_labelers: int
    num_categories: int

    @classmethod
    def of(cls, data: xr.Dataset, num_labelers: int, num_categories: int) -> "Annotations":
        if "annotation" in data.sizes:
            first, count = data["first"].to_numpy(), data["count"].to_numpy()
            start = np.append(0, np.cumsum(count))
            rows = np.arange(start[-1]) + np.repeat(first - start[:-1], count)
            labeler, label = (data[name].to_numpy()[rows] for name in ("labelers", "labels"))
        else:
            start = np.arange(data.sizes["item"] + 1) * data.sizes["item_label"]
            labeler, label = (
                data.variables[name].transpose("item", "item_label").values.ravel()
                for name in ("labelers", "labels")
            )
        return cls(
            start,
            _index(labeler, "labelers", num_labelers),
            _index(label, "labels", num_categories),
            num_labelers,
            num_categories,
        )

    @property
    def num_items(self) -> int:
        return len(self.item_start) - 1

    @property
    def item(self) -> np.ndarray:
        return np.repeat(np.arange(self.num_items), np.diff(self.item_start))

    @property
    def votes(self) -> np.ndarray:
        """How often each item got each label, over (item, category)."""
        return tally((self.item, self.label), (self.num_items, self.num_categories))

    @property
    def _rectangular(self) -> bool:
        counts = np.diff(self.item_start)
        return bool(counts.size and 0 < counts.min() == counts.max())

    def marginal_sums(
        self, prev: np.ndarray, confusion: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """Σ log P over items and log Σ P over draws, unless the marginals need logarithms."""
        if not self._rectangular:
            return None
        by_draw, by_item = np.empty(len(prev)), np.zeros(self.num_items)
        step = max(1, _BLOCK_ELEMENTS // max(8 * self.num_items, confusion[0].size))
        for start in range(0, len(prev), step):
            some = slice(start, start + step)
            marginals = self._marginals(prev[some], confusion[some])
            if not marginals.min() > _SMALLEST_SAFE_PRODUCT:
                return None
            by_item += np.einsum("id->i", marginals)
            by_draw[some] = np.einsum("id->d", np.log(marginals, out=marginals))
        return by_draw, np.log(by_item)

    def log_marginals(self, prev: np.ndarray, confusion: np.ndarray) -> np.ndarray:
        """log P(the item's labels | draw), over (draw, item).

        `prev` is over (draw, class), and `confusion` over (draw, labeler, class, label).
        """
        if self._rectangular:
            marginals = self._marginals(prev, confusion)
            if marginals.min() > _SMALLEST_SAFE_PRODUCT:
                return np.log(marginals, out=marginals).T
        terms = self._log_classes(prev, confusion)
        peak = _exponentiate(terms)
        with np.errstate(divide="ignore"):
            peak += np.log(terms.sum(axis=1))
        return peak.T

    def class_probabilities(self, prev: np.ndarray, confusion: np.ndarray) -> Iterator[np.ndarray]:
        """P(class | the item's labels, draw) over (item, class, draw), in blocks of draws."""
        per_draw = max(self.num_items * self.num_categories, confusion[0].size)
        step = max(1, _BLOCK_ELEMENTS // per_draw)
        for start in range(0, len(prev), step):
            terms = self._log_classes(prev[start : start + step], confusion[start : start + step])
            _exponentiate(terms)
            with np.errstate(invalid="ignore"):
                terms /= terms.sum(axis=1, keepdims=True)
            yield terms

    def _marginals(self, prev: np.ndarray, confusion: np.ndarray) -> np.ndarray:
        """Over (item, draw), where items have equally many labels. It spares an exp per class."""
        answers = (self.labeler * self.num_categories + self.label).reshape(self.num_items, -1)
        table = np.ascontiguousarray(confusion.transpose(1, 3, 2, 0), float)
        table = table.reshape(-1, *table.shape[2:])
        weighted = table * prev.T
        result = np.empty((self.num_items, len(prev)))
        step = max(1, _CACHED_ELEMENTS // prev.size)
        for start in range(0, self.num_items, step):
            first, *others = answers[start : start + step].T
            product = weighted.take(first, axis=0)
            for answer in others:
                product *= table.take(answer, axis=0)
            np.einsum("icd->id", product, out=result[start : start + step])
        return result

    def _log_classes(self, prev: np.ndarray, confusion: np.ndarray) -> np.ndarray:
        """log P(class, the item's labels | draw), over (item, class, draw)."""
        categories, answers = self.num_categories, self.num_labelers * self.num_categories
        given = sparse.csr_array(
            (np.ones(self.label.size), self.labeler * categories + self.label, self.item_start),
            shape=(self.num_items, answers),
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            log_confusion = np.log(confusion.transpose(1, 3, 2, 0), dtype=float, order="C")
            result = given @ log_confusion.reshape(answers, -1)
            result += np.log(prev.T, dtype=float).ravel()
        return result.reshape(self.num_items, categories, len(prev))


def _exponentiate(terms: np.ndarray) -> np.ndarray:
    """In place, after subtracting the peak over classes, which it returns."""
    peak = terms.max(axis=1).clip(np.finfo(float).min, np.inf)
    terms -= peak[:, None]
    np.exp(terms, out=terms)
    return peak


def _index(values: np.ndarray, name: str, size: int) -> np.ndarray:
    """Checked, because JAX clamps a wrong index and a sparse product reads past the end."""
    wrong = (values < 0) | (values >= size) | (values != np.floor(values))
    if wrong.any():
        raise InputError(
            f"{name} holds {values[wrong.argmax()]}. Indexes count from 0: "
            f"give whole numbers from 0 to {size - 1}."
        )
    return values.astype(np.int64, copy=False)
