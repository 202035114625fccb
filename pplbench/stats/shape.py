"""Do draws have the right shape? Events of known probability show what two moments cannot."""

from collections.abc import Iterable

import numpy as np
from scipy.special import betainc, ndtr, ndtri, stdtr

from pplbench.records.models import Event
from pplbench.records.result import Shape, Share
from pplbench.stats.ensembles import ensemble_time

_BLOCK_ELEMENTS = 2**20


def examine(
    events: Iterable[Event], threshold: float, ess: float, size: int = 1, share: float = 1.0
) -> Shape:
    """Tests whether any share is further off than an accurate fit's could be.

    That is as far as an error of `threshold` in a normal's mean would move such a tail. `ess` is
    the fit's least, since draws that missed a tail cannot show how slowly they reach it. `size`
    and `share` are as for `measure`.
    """
    shown, worst, tests = [], None, 0
    for event in events:
        happened = np.asarray(event.happened, bool)
        happened = happened.reshape(*happened.shape[:2], -1)
        if event.shown:
            shown.append(Share(event.name, float(happened.mean()), event.probability))
        seen, effective, dof = _shares(happened, ess, size)
        p_values = _p_values(seen, effective, dof, event.probability, threshold**0.5)
        tests, i = tests + p_values.size, p_values.argmin()
        # Among those that are equally sure, the furthest off tells most.
        order = p_values[i], -abs(seen[i] - event.probability)
        if worst is None or order < worst[0]:
            worst = order, Share(event.name, float(seen[i]), event.probability)
    if worst is None:
        return Shape()
    return Shape(float(min(1, worst[0][0] * tests / share)), worst[1], shown)


def _shares(happened: np.ndarray, ess: float, size: int) -> np.ndarray:
    """Shares, their ESS and its degrees of freedom: of all elements together, then of each."""
    count, elements = happened[..., 0].size, happened.shape[2]

    def measured(x: np.ndarray) -> np.ndarray:
        time, dof = ensemble_time(x, size)
        return np.stack([x.mean(axis=(0, 1)), np.minimum(count / time, ess), dof])

    step = max(1, _BLOCK_ELEMENTS // count)
    each = [measured(happened[..., i : i + step].astype(float)) for i in range(0, elements, step)]
    if elements == 1:
        return each[0]
    together = measured(average := happened.mean(axis=2, keepdims=True))
    if (spread := average.var()) > 0:  # Elements that move as one are worth one.
        together[1] *= np.clip(together[0] * (1 - together[0]) / spread, 1, elements)
    return np.hstack([together, *each])


def _p_values(
    seen: np.ndarray, count: np.ndarray, dof: np.ndarray, probability: float, shift: float
) -> np.ndarray:
    """From binomial tails, since a normal would be far off for rare events."""
    low, high = ndtr(ndtri(probability) + np.array([-shift, shift]))
    hits, misses = seen * count, (1 - seen) * count
    with np.errstate(invalid="ignore"):
        too_few = np.where(misses > 0, betainc(misses, hits + 1, 1 - low), 1)
        too_many = np.where(hits > 0, betainc(hits, misses + 1, high), 1)
    # The count is an estimate, which makes a z into a t.
    return 2 * stdtr(dof, ndtri(np.minimum(too_few, too_many).clip(1e-300, 0.5)))
