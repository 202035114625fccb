"""The lengths that a fit takes under a budget."""

from collections.abc import Sequence
from dataclasses import replace

from pplbench.plan.cases import Fit
from pplbench.records.result import Attempt, Result


def at_length(fit: Fit, attempt: Attempt) -> Fit:
    entry = replace(fit.entry, num_warmup=attempt.num_warmup, num_draws=attempt.num_draws)
    return Fit(fit.case, entry)


def attempts_with_next(fit: Fit, result: Result, earlier: Sequence[Attempt]) -> list[Attempt]:
    """Those so far, and last the one to make next. Empty if it is settled, or out of seconds."""
    entry, seconds = fit.entry, result.infer_s or 0
    if not entry.budget or result.status != "ok" or result.budget.settled:
        return []
    disagree = result.convergence.cause == "chains_disagree" and not entry.fixed_warmup
    longer = Attempt(entry.num_warmup * (2 if disagree else 1), 2 * entry.num_draws)
    growth = (longer.num_warmup + longer.num_draws) / (entry.num_warmup + entry.num_draws)
    if (result.spent_s or 0) + growth * seconds > entry.budget:
        return []
    return [*earlier, Attempt(entry.num_warmup, entry.num_draws, seconds), longer]
