"""Where no fit is ranked: which came closest, the figure that it missed, and what to change."""

import math
from collections.abc import Sequence

from pplbench.records.result import R, Result, Share
from pplbench.report.text import first_line, joined, number
from pplbench.stats.diagnostics import ESS_NEEDED, RHAT_LIMIT

_FIGURES = {
    "rhat": "R-hat",
    "rhat_nested": "nested R-hat",
    "ess_bulk": "bulk ESS",
    "ess_tail": "tail ESS",
    "ess_variance": "variance ESS",
    "draws": "number of draws",
}
_FUNNEL = (
    "Its divergences point to a funnel: raise the acceptance rate, or reparameterise the model, "
    "as by non-centring."
)
# For each reason to have no rank, from the easiest to put right: what is amiss, and the remedy.
_AMISS = {
    "no_reference": ("nothing shows how accurate it is", 'Add "reference": "auto" to the spec.'),
    "not_converged": ("it has not converged", "Raise `iterations`, or give it a `budget`."),
    "not_reached": ("", "Raise `iterations`, or give it a `budget`."),
    "biased": ("", "More draws will not help: add an exact method, such as nuts."),
    "wrong_shape": ("", "More draws will not help: try smaller steps, or another method."),
    "no_lpd": ("it has no finite test score", "Give it test data, and check its settings."),
    "no_ess": ("none of its parameters varies", "Check that the model has a free parameter."),
    "duplicate_chains": ("its chains repeat one another", "Have the sampler use its `seed`."),
    "stuck": ("a chain never moved", "Give it smaller steps, or more warm-up."),
    "non_finite": ("some draws are not finite", "Give it smaller steps, or rescale the data."),
    "different_model": ("its program defines another model", "Run `pplbench check` on the spec."),
}


def closest_fit(results: Sequence[R]) -> R:
    def distance(fit: Result) -> tuple[int, float]:
        reasons = [None, *_AMISS, "timeout", "out_of_memory", "failed", "unavailable"]
        if (why := fit.why_unranked) == "biased" and fit.convergence.cause:
            why = "not_converged" if fit.kind == "chains" else why
        gravity = reasons.index(why) if why in reasons else len(reasons)
        if why in ("biased", "not_reached"):
            return gravity, math.inf if fit.error is None else fit.error
        return gravity, -(fit.least_ess or 0) * (fit.kind == "chains") + (fit.rhat_max or 1)

    return min(results, key=distance)


def closest(results: Sequence[Result], where: str = "") -> list[str]:
    if (fit := closest_fit(results)).status != "ok":
        cause = first_line(fit.message).rstrip(".")
        return [f"The first to put right is {fit.label}{where}: {cause}."]
    return [f"The closest is {fit.label}{where}: {shortfall(fit)}.", _remedy(fit)]


def shortfall(fit: Result) -> str:
    """The figure that it missed, against its limit."""
    found, why = fit.convergence, fit.why_unranked
    if found.figure and (why == "not_converged" or _biased_for_now(fit)):
        limits = {"rhat": f", over {RHAT_LIMIT}", "draws": ", which is too few"}
        needed = limits.get(found.figure.partition("_")[0], f", under the {ESS_NEEDED} needed")
        return f"the {reading(found.figure, found.parameter, found.value)}{needed}"
    if why in ("biased", "not_reached"):
        error, threshold = _figure(fit.error, 2), fit.accuracy.threshold or 0
        over = "over" if (fit.error or math.inf) >= threshold else "not shown to be under"
        worst = f"in the {fit.accuracy.worst}"
        return f"its error is {error}, {worst}, which is {over} the threshold of {threshold:g}"
    if why == "wrong_shape" and fit.shape.worst:
        return share_of(fit.shape.worst)
    return _AMISS.get(why or "", ("it has no rank",))[0]


def share_of(found: Share) -> str:
    share, exact = number(found.share), number(found.probability)
    return f"the share of draws with {found.event} is {share}, against an exact {exact}"


def reading(figure: str, parameter: str | None, value: float | None) -> str:
    """Such as `tail ESS of tau is 210`."""
    digits = 4 if figure.startswith("rhat") else 1
    return f"{joined(' of ', _FIGURES[figure], parameter)} is {_figure(value, digits)}"


def _figure(value: float | None, digits: int) -> str:
    return "infinite" if value is None else number(value, digits)


def _biased_for_now(fit: Result) -> bool:
    return fit.why_unranked == "biased" and fit.kind == "chains" and bool(fit.convergence.cause)


def _remedy(fit: Result) -> str:
    why = "not_converged" if _biased_for_now(fit) else fit.why_unranked or ""
    remedy, funnel = _AMISS.get(why, ("", ""))[1], _FUNNEL * bool(fit.divergences)
    slight = why == "biased" and (fit.error or math.inf) < (fit.accuracy.threshold or 0)
    if slight or why == "not_reached":
        remedy = _AMISS["not_reached"][1]
    elif why == "biased" and fit.kind == "chains":
        return funnel or "More draws will not help: try smaller steps, or another method."
    elif why == "not_converged" and fit.kind != "chains" and fit.convergence.cause != "too_short":
        return "Its trials end in different places: let it optimise for longer, or add nuts."
    elif why == "not_converged" and fit.convergence.iterations:
        remedy = f"Set `iterations` to about {fit.convergence.iterations:,}, or give it a `budget`."
    if fit.iterations and "`budget`" in remedy:
        remedy = "Raise its `budget`."
    return joined(" ", remedy, funnel)
