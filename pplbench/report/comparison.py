"""A comparison of two runs as Markdown, for a pull request."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from pplbench.records.result import Result
from pplbench.report.text import case_title, joined, number, printable
from pplbench.stats.comparison import Change, Ratio, unlike
from pplbench.stats.monte_carlo import FALSE_ALARMS


def markdown(changes: Sequence[Change], max_slowdown: float) -> str:
    failed = sum(bool(change.faults) for change in changes)
    headline = "no regression"
    if failed:
        headline = f"{failed} of {len(changes)} entries regressed"
    lines = [f"### pplbench: {headline}", ""]
    for warning in warnings(changes):
        lines += [f"> **Warning:** {warning}", ""]
    lines += [
        "| entry | seconds | time ratio | time per ESS | error | verdict |",
        "| --- | --: | --: | --: | --: | --- |",
        *(f"| {' | '.join(_cells(change))} |" for change in changes),
        "",
        f"Ratios are new over base, so above 1 is slower. An entry fails if its ratio is over "
        f"{max_slowdown:g} and its interval lies above 1, or if it lost accuracy: by the "
        f"reference, or else by its flags and lpd alone. The intervals keep false alarms to "
        f"{FALSE_ALARMS:.1%} over all entries.",
    ]
    return "\n".join(lines)


def warnings(changes: Sequence[Change]) -> Iterator[str]:
    for name, (base, new) in unlike(changes).items():
        values = "" if name in ("data", "reference") else f" ({_code(base)}, then {_code(new)})"
        yield f"the runs differ in {name}{values}, which may explain a change."


def _cells(change: Change) -> list[str]:
    name = joined(", ", change.example.label, case_title(change.example.case))
    seconds = _trend(change, lambda fit: fit.infer_s, 3)
    error = _trend(change, lambda fit: fit.error, 2)
    verdict = f"**{', '.join(change.faults)}**" if change.faults else change.remark or "ok"
    ratios = map(_ratio, [change.time, change.time_per_ess])
    return [_code(name), seconds, *ratios, error, verdict.replace("_", " ")]


def _trend(change: Change, figure: Callable[[Result], float | None], digits: int) -> str:
    values = np.array([[figure(fit) for fit in pair] for pair in change.pairs], float)
    if not values.size or np.isnan(values).any():
        return "-"
    return " → ".join(number(value, digits) for value in np.median(values, axis=0))


def _ratio(ratio: Ratio | None) -> str:
    if ratio is None:
        return "-"
    value, low, high = (number(figure) for figure in ratio)
    return f"{value} ({low} to {high})"


def _code(value: object) -> str:
    """Nothing in a code span is markup or a mention. Two characters could end it or its cell."""
    return "`" + printable(str(value)).replace("`", "'").replace("|", "¦") + "`"
