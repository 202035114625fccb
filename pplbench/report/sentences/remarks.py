"""What is said under a table of results: about its signs, and about single fits."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pplbench.records.result import TIME, Result, grouped
from pplbench.report.sentences.closest import reading, share_of
from pplbench.report.sentences.verdict import REASONS
from pplbench.report.text import first_line, joined, number
from pplbench.stats.flags import FLAGS, disqualifying, shown_accurate
from pplbench.stats.overhead import notable_overhead
from pplbench.stats.ranks import speed_alone


class Note(NamedTuple):
    """It is shown once if it applies to any fit. The terminal's words are a footnote."""

    applies: Callable[[Result], object]
    terminal: str = ""
    page: str = ""


class Remark(NamedTuple):
    """A line in the terminal, whose `warning` stands out."""

    subject: str = ""
    warning: str = ""
    detail: str = ""
    grave: bool = False


def _of_flag(name: str) -> Note:
    return Note(lambda result: name in result.flags, f"{name}: {FLAGS[name].meaning}")


_FIRST_FLAGS = ("stuck", "duplicate_chains", "non_finite", "not_converged", "divergences", "biased")
_NO_REFERENCE = "With no reference, a rank measures speed: a wrong sampler could earn it."
_BEYOND_LENGTH = {"stuck", "duplicate_chains", "non_finite"}
"""Flags whose cause more iterations would not remove."""
_PROFILED = "The profiler was on, and slowed every fit."

INTERPOLATED = Note(
    lambda r: r.standing and r.standing.by == TIME and not r.times_measured,
    "~ times per draw are interpolated",
    "~ marks a time that is interpolated between the clock's ticks.",
)
NOTES = [
    Note(
        lambda r: r.kind == "approximation" and r.ess_bulk.min,
        page="An approximation's ESS, in brackets, is high however wrong it is.",
    ),
    Note(lambda r: r.compile_cached, "* from a cache"),
    INTERPOLATED,
    Note(
        lambda r: r.time_to_accuracy_s and not r.standing,
        page="A time in brackets is that of a fit with no rank.",
    ),
    Note(
        lambda r: (r.khat or 0) > (r.khat_limit or 0),
        "! by a k-hat: the approximation is too far off for importance weights",
    ),
    Note(
        lambda r: r.loo.unreliable,
        "! by a LOO lpd: some units have too much influence, which is no fault of the fit",
    ),
    Note(lambda r: r.error is not None, "floor: the error that chance alone would give"),
    *map(_of_flag, dict.fromkeys([*_FIRST_FLAGS, *FLAGS])),
    Note(speed_alone, _NO_REFERENCE, _NO_REFERENCE),
    Note(lambda r: r.profiled, _PROFILED, _PROFILED),
]


def on_the_page(result: Result) -> Iterator[tuple[str, str]]:
    """Terms, such as flags, and their explanations."""
    if result.status != "ok":
        yield REASONS[result.status], first_line(result.message)
    elif result.why_unranked and result.why_unranked not in result.flags:
        yield "not ranked", f"{REASONS[result.why_unranked]}."
    elif ranked_unchecked(result):
        yield "not checked", joined(" ", "against the model.", result.same_model.message)
    if result.why_no_lpd:
        yield "no lpd", first_line(result.why_no_lpd)
    yield from _of_cost(result)
    for flag in result.flags:
        detail = _detail(result, flag)
        vague = flag == "not_converged" and detail  # Its meaning names both possible causes.
        yield flag.replace("_", " "), joined(" ", f"{FLAGS[flag].meaning}." * (not vague), detail)


def in_the_terminal(results: Sequence[Result], folder: Path) -> Iterator[Remark]:
    for result in results:
        if versions := telling_versions(result, results):
            yield Remark(f"{result.label}: {', '.join(versions)}")
    for result in results:
        if result.status != "ok":
            ran, log = result.status != "unavailable", folder / "fits" / result.fit / "log.txt"
            detail = (result.message or "") + f"\n  Log: {log}" * (ran and log.is_file())
            yield Remark(f"{result.label}: ", result.status, detail, grave=ran)
        elif result.flags:
            detail = _detail(result, "different_model") or joined(
                " ", *(_detail(result, flag) for flag in ("biased", "wrong_shape", "not_converged"))
            )
            yield Remark(f"{result.label}: ", ", ".join(result.flags), detail)
        for term, explanation in _of_cost(result):
            yield Remark(f"{result.label}: {term}", detail=explanation)
    for alike in grouped(
        filter(ranked_unchecked, results), lambda result: result.same_model.message
    ):
        labels, why = ", ".join(result.label for result in alike), alike[0].same_model.message
        yield Remark(warning=f"{labels}: not checked against the model. {why or ''}")
    for alike in grouped((r for r in results if r.why_no_lpd), lambda result: result.why_no_lpd):
        labels = ", ".join(result.label for result in alike)
        yield Remark(f"{labels}: no lpd. {alike[0].why_no_lpd}")
    if len(units := {result.loo.units for result in results} - {None}) > 1:
        counts = " and ".join(map(str, sorted(filter(None, units))))
        yield Remark(warning=f"LOO is per unit, and these programs have {counts}: do not compare.")
    for refusal in refusals(results):
        yield Remark(warning=refusal, grave=True)


def refusals(results: Sequence[Result]) -> list[str]:
    """And any other reason to doubt the reference."""
    said = ((result.reference.refusal, *result.reference.caveats) for result in results)
    return list(dict.fromkeys(reason for reasons in said for reason in reasons if reason))


def _of_cost(result: Result) -> Iterator[tuple[str, str]]:
    if budget := result.iterations and result.budget:
        spent = f"{result.iterations:,} iterations, after {number(result.spent_s)} s in all."
        if budget.settled:
            yield "settled", f"At {spent}"
        else:
            yield "not settled", f"It ended at {spent} {result.message or 'Raise `budget`.'}"
    if result.gradients_self_reported:
        yield "self-reported", "Its gradients are its own count, which could not be checked."
    if share := notable_overhead(result):
        yield "overhead", f"{share:.0%} of its time is its interface's, and not its sampler's."


def _detail(result: Result, flag: str) -> str:
    """What more is known about a flag, if the result has it."""
    details = {
        "biased": f"Furthest off: the {result.accuracy.worst}."
        + " Its error is shown to be under the threshold all the same." * shown_accurate(result),
        "wrong_shape": f"Surest: {share_of(worst)}." if (worst := result.shape.worst) else "",
        "not_converged": _why_unconverged(result),
        "different_model": result.same_model.message or "",
    }
    return details.get(flag, "") if flag in result.flags else ""


def _why_unconverged(result: Result) -> str:
    found = result.convergence
    if not (found.cause and found.figure):
        return ""
    figure = f"{reading(found.figure, found.parameter, found.value)}."
    needed = f"{found.iterations:,} iterations" if found.iterations else ""
    if _BEYOND_LENGTH.intersection(result.flags):
        needed = ""
    if found.cause == "too_short":
        hopeful = needed and "biased" not in disqualifying(result)
        return f"Too short to judge: the {figure}" + f" About {needed} would do." * bool(hopeful)
    hope = f" If they are only slow, about {needed} would do." * bool(needed)
    if result.divergences and needed:
        hope = " It diverged, so try a higher acceptance rate or another parameterisation first."
    return f"The {'chains' if result.kind == 'chains' else 'trials'} disagree: the {figure}{hope}"


def ranked_unchecked(result: Result) -> bool:
    """A rank would otherwise imply that the program was found to define the model."""
    return bool(result.rank) and result.same_model.status == "not_checked"


def telling_versions(result: Result, among: Sequence[Result]) -> list[str]:
    """Those in which entries of one PPL differ, and those of working copies."""
    peers = [other.versions for other in among if other.ppl == result.ppl]
    return [
        f"{name} {version}"
        for name, version in result.versions.items()
        if "src." in version or any(peer.get(name, version) != version for peer in peers)
    ]
