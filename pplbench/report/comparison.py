"""A comparison of two runs as Markdown, for a pull request."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from pplbench.records.result import Result
from pplbench.report.text import case_title, joined, number, printable
from pplbench.stats.comparison import MISSES, Change, Doubt, Limits, Ratio, unlike
from pplbench.stats.monte_carlo import FALSE_ALARMS


def markdown(changes: Sequence[Change], limits: Limits) -> str:
    lines = [f"### pplbench: {_headline(changes)}", ""]
    for warning in warnings(changes):
        lines += [f"> **Warning:** {warning}", ""]
    lines += [
        "| entry | seconds | time ratio | time per ESS | gradients per ESS | error | verdict |",
        "| --- | --: | --: | --: | --: | --: | --- |",
        *(f"| {' | '.join(_cells(change))} |" for change in changes),
        "",
    ]
    doubts = [f"- {_name(c)}: {_doubt(d)}" for c in changes if not c.faults for d in c.doubts]
    for part in (doubts, list(_versions(changes))):
        lines += [*part, ""] * bool(part)
    lines.append(
        f"Ratios are new over base, so above 1 is worse. An entry has regressed if a ratio is over "
        f"{limits.slowdown:g} and its interval lies above 1, or if it lost accuracy. It is ok only "
        f"if its intervals end under {limits.slowdown:g} and any reference shows its error to be "
        f"under {f'{limits.error:g}' if limits.error else 'the threshold'}. The lower ends keep "
        f"false alarms to {FALSE_ALARMS:.1%} over all entries; the upper ends miss {MISSES:.1%}."
    )
    return "\n".join(lines)


def warnings(changes: Sequence[Change]) -> Iterator[str]:
    for name, (base, new) in unlike(changes).items():
        values = "" if name in ("data", "reference") else f" ({_code(base)}, then {_code(new)})"
        yield f"the runs differ in {name}{values}, which may explain a change."


def _headline(changes: Sequence[Change]) -> str:
    if failed := sum(bool(change.faults) for change in changes):
        return f"{failed} of {len(changes)} entries regressed"
    if not (doubts := [doubt for change in changes for doubt in change.doubts]):
        return "no regression"
    slowdowns = [doubt.most for doubt in doubts if doubt.figure == "time" and doubt.most]
    parts = [f"a slowdown of up to {number(max(slowdowns))} times is possible"] if slowdowns else []
    if all(needs := [doubt.trials or 0 for doubt in doubts]):
        parts.append(f"about {max(needs):,} trials would tell")
    return joined(": ", "unresolved", "; ".join(parts))


def _doubt(doubt: Doubt) -> str:
    if doubt.most is None:
        return f"{doubt.figure}."
    most = number(doubt.most)
    what, otherwise = {
        "time": (
            f"it may be up to {most} times slower",
            "More trials would not tell, since whole processes differ: add `repeats`, compare "
            "interleaved entries, or raise `--max-slowdown`.",
        ),
        "gradients": (
            f"it may need up to {most} times the gradients",
            "That is too near the limit to tell.",
        ),
        "error": (f"its error may be up to {most}", "It is biased beyond `--max-error`."),
        "reference": (
            f"its error may be up to {most}",
            "More trials would not tell: give the reference more draws, or raise `--max-error`.",
        ),
    }[doubt.figure]
    return f"{what}. {f'About {doubt.trials:,} trials would tell.' if doubt.trials else otherwise}"


def _versions(changes: Sequence[Change]) -> Iterator[str]:
    """Both sides', once for all entries that share them."""
    tables: dict[str, list[str]] = {}
    for change in (change for change in changes if change.pairs):
        base, new = change.pairs[0].base.versions, change.pairs[0].new.versions
        cells = [
            _code(f"{name} {was}") if was == now else f"**{_code(f'{name} {was} → {now}')}**"
            for name in {**base, **new}
            for was, now in [(base.get(name, "none"), new.get(name, "none"))]
        ]
        tables.setdefault(", ".join(cells), []).append(_code(change.example.label))
    for versions, labels in tables.items():
        if versions:
            who = ", ".join(dict.fromkeys(labels))
            yield f"- Versions of {who}, the same on both sides unless bold: {versions}"


def _name(change: Change) -> str:
    base = change.pairs[0].base.label if change.pairs else change.example.label
    labels = " → ".join(dict.fromkeys([base, change.example.label]))
    return _code(joined(", ", labels, case_title(change.example.case)))


def _cells(change: Change) -> list[str]:
    seconds = _trend(change, lambda fit: fit.infer_s, 3)
    error = _trend(change, lambda fit: fit.error, 2)
    verdict = "unresolved" if change.doubts else "faster" if change.faster else "ok"
    if change.faults:
        verdict = f"**{', '.join(change.faults)}**".replace("_", " ")
    time, per_ess, gradients = map(_ratio, [change.time, change.time_per_ess, change.gradients])
    gradients += " per trial" * bool(change.gradients and not change.time_per_ess)
    return [_name(change), seconds, time, per_ess, gradients, error, verdict]


def _trend(change: Change, figure: Callable[[Result], float | None], digits: int) -> str:
    values = np.array([[figure(pair.base), figure(pair.new)] for pair in change.pairs], float)
    if not values.size or np.isnan(values).any():
        return "-"
    return " → ".join(number(value, digits) for value in np.median(values, axis=0))


def _ratio(ratio: Ratio | None) -> str:
    if ratio is None:
        return "-"
    return f"{number(ratio.value)} ({number(ratio.low)} to {number(ratio.high)})"


def _code(value: object) -> str:
    """Nothing in a code span is markup or a mention. Two characters could end it or its cell."""
    return "`" + printable(str(value)).replace("`", "'").replace("|", "¦") + "`"
