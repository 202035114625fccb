"""When a fit under a budget has run long enough, and what stopping there does to its figures."""

from collections.abc import Sequence
from dataclasses import replace

from pplbench.records.result import Attempt, Result
from pplbench.stats.flags import shown_accurate

INCURABLE = {"stuck", "non_finite", "duplicate_chains", "different_model"}
_ESS_TO_CONDEMN = 100  # With less, a bias may be only the chains' way in.
_ESS_FOR_SHAPE = 25  # Over the accuracy threshold


def share_of_look(number: int) -> float:
    """Of the chances to be wrong, for the look of this number from 1. They sum to 1."""
    return 1 / (number * (number + 1))


def is_settled(result: Result) -> bool:
    """Whether more draws would leave its verdict as it is."""
    if result.kind == "point" or INCURABLE & set(result.flags):
        return True
    if result.convergence.cause == "chains_disagree":
        # Chains may only need more warm-up, and look biased until they have it.
        return result.kind != "chains"
    if (threshold := result.accuracy.threshold) is None:
        return not result.convergence.cause
    far_off = "biased" in result.flags and (result.accuracy.least_error or 0) > threshold
    if far_off or "wrong_shape" in result.flags:
        return result.kind != "chains" or (result.least_ess or 0) >= _ESS_TO_CONDEMN
    # Fewer draws show two moments to be right, and might yet lack a whole tail unnoticed.
    if result.shape.worst and (result.least_ess or 0) < _ESS_FOR_SHAPE / threshold:
        return False
    return not result.convergence.cause and shown_accurate(result)


def allowing_for_stop(result: Result, earlier: Sequence[Attempt], warmup_s: float) -> Result:
    """A rerun may stop an attempt sooner or later, and so spread its fixed costs otherwise."""
    seconds = max(result.infer_s or 0, 1e-9)
    growing = 1 - warmup_s / seconds
    if earlier and earlier[-1].num_warmup == result.num_warmup:
        # Interpolated times hide a fixed cost, but doubling the draws shows it.
        growing = min(growing, 2 * (1 - earlier[-1].infer_s / seconds))
    growing = max(growing, 0)
    # An approximation delivers at its end, so more draws add to its cost.
    allowance = {"chains": 2 / (1 + growing), "approximation": 1 + growing}.get(result.kind, 1.0)
    accuracy = result.accuracy
    if accuracy.low_s and accuracy.high_s and result.time_to_accuracy_s:
        luck = 1.0
        if earlier and earlier[0].num_warmup < result.num_warmup:  # That took bad luck.
            luck -= min(warmup_s / result.time_to_accuracy_s, 1) / 2
        low, fewest = accuracy.low_s * luck / allowance, accuracy.low_gradients
        accuracy = replace(accuracy, low_s=low, high_s=accuracy.high_s * allowance)
        # Counts that are measured do not depend on where chains stop.
        loose = 1 if result.gradients_measured and result.kind == "chains" else allowance
        if fewest and (most := accuracy.high_gradients):
            low, high = fewest * luck / loose, most * loose
            accuracy = replace(accuracy, low_gradients=low, high_gradients=high)
    budget = replace(result.budget, settled=is_settled(result), allowance=allowance)
    return replace(result, accuracy=accuracy, budget=budget)
