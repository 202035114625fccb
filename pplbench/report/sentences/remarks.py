"""What is said under a table of results: about its signs, and about single fits."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pplbench.records.result import Result, grouped
from pplbench.report.sentences.verdict import REASONS
from pplbench.report.text import joined
from pplbench.stats.flags import FLAGS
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
_PROFILED = "The profiler was on, and slowed every fit."

NOTES = [
    Note(
        lambda r: r.kind == "approximation" and r.ess_bulk.min,
        page="An approximation's ESS, in brackets, is high however wrong it is.",
    ),
    Note(lambda r: r.compile_cached, "* from a cache"),
    Note(
        lambda r: r.time_to_accuracy_s and not r.times_measured,
        "~ times per draw are interpolated",
        "~ marks a time that is interpolated between the clock's ticks.",
    ),
    Note(
        lambda r: r.loo.unreliable or (r.khat or 0) > (r.khat_limit or 0),
        "! k-hat is too high for importance weights to be trusted",
    ),
    Note(lambda r: r.error is not None, "floor: the error that chance alone would give"),
    *map(_of_flag, dict.fromkeys([*_FIRST_FLAGS, *FLAGS])),
    Note(speed_alone, _NO_REFERENCE, _NO_REFERENCE),
    Note(lambda r: r.profiled, _PROFILED, _PROFILED),
]


def on_the_page(result: Result) -> Iterator[tuple[str, str]]:
    """Terms, such as flags, and their explanations."""
    if result.status != "ok":
        yield REASONS[result.status], (result.message or "").partition("\n")[0][:300]
    elif result.why_unranked and result.why_unranked not in result.flags:
        yield "not ranked", f"{REASONS[result.why_unranked]}."
    elif _unchecked(result):
        yield "not checked", joined(" ", "against the model.", result.same_model.message)
    if result.why_no_lpd:
        yield "no lpd", result.why_no_lpd.partition("\n")[0][:300]
    for flag in result.flags:
        yield flag.replace("_", " "), joined(" ", f"{FLAGS[flag].meaning}.", _detail(result, flag))


def in_the_terminal(results: Sequence[Result], folder: Path) -> Iterator[Remark]:
    for result in results:
        if versions := _telling_versions(result, results):
            yield Remark(f"{result.label}: {', '.join(versions)}")
    for result in results:
        if result.status != "ok":
            ran, log = result.status != "unavailable", folder / "fits" / result.fit / "log.txt"
            detail = (result.message or "") + f"\n  Log: {log}" * ran
            yield Remark(f"{result.label}: ", result.status, detail, grave=ran)
        elif result.flags:
            detail = _detail(result, "different_model") or _detail(result, "biased")
            yield Remark(f"{result.label}: ", ", ".join(result.flags), detail)
    for alike in grouped(filter(_unchecked, results), lambda result: result.same_model.message):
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
    return list(dict.fromkeys(filter(None, (result.reference.refusal for result in results))))


def _detail(result: Result, flag: str) -> str:
    """What more is known about a flag, if the result has it."""
    details = {
        "biased": f"Furthest off: the {result.accuracy.worst}.",
        "different_model": result.same_model.message or "",
    }
    return details.get(flag, "") if flag in result.flags else ""


def _unchecked(result: Result) -> bool:
    """A rank would otherwise imply that the program was found to define the model."""
    return bool(result.rank) and result.same_model.status == "not_checked"


def _telling_versions(result: Result, among: Sequence[Result]) -> list[str]:
    """Those in which entries of one PPL differ, and those of working copies."""
    peers = [other.versions for other in among if other.ppl == result.ppl]
    return [
        f"{name} {version}"
        for name, version in result.versions.items()
        if "src." in version or any(peer.get(name, version) != version for peer in peers)
    ]
