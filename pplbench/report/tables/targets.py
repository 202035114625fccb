"""Tables across a spec's models: the leaderboard, and each target's cost for each entry."""

import math
from collections.abc import Callable, Iterator, Sequence

from pplbench.records.leaderboard import Line, Relative
from pplbench.records.result import Result
from pplbench.report.parts import BLANK, Cell, Record, Table
from pplbench.report.sentences.targets import suite_title
from pplbench.report.sentences.verdict import REASONS
from pplbench.report.study import Study
from pplbench.report.text import joined, number
from pplbench.stats.leaderboard import contestants, interpolated, pays_in_gradients, solved
from pplbench.stats.ranks import speed_alone

_COSTS: dict[str, Callable[[Line], Relative]] = {
    "gradients": lambda line: line.relative_gradients,
    "after warm-up": lambda line: line.relative_gradients_after_warmup,
    "seconds": lambda line: line.relative_seconds,
}
_BRIEFLY = {
    "too_short": "too short",
    "chains_disagree": "disagree",
    "not_reached": "not reached",
    "duplicate_chains": "duplicates",
    "different_model": "other model",
    "non_finite": "not finite",
    "out_of_memory": "no memory",
}
_REMARKS: dict[str, tuple[Callable[[Line], bool], str]] = {
    "baseline": (lambda line: line.label == line.baseline, "The others' costs are relative to it."),
    "interpolated": (lambda line: line.interpolated, "Its iterations' costs are taken as equal."),
    "self-reported": (lambda line: line.self_reported, "Its gradients are its own count."),
}
_ROUGH = "~ takes all iterations to cost the same, as the sampler gave no counts."
_UNJUDGED = "Without a reference, to converge is to solve, and the cost is per effective draw."
_SIGNS: dict[str, Callable[[Result], object]] = {
    "~ is interpolated.": lambda fit: fit.gradients_to_accuracy and not fit.gradients_measured,
    "* is a sampler's own count, unchecked.": lambda fit: fit.gradients_self_reported,
    "A sampler that goes by densities has seconds.": lambda fit: not pays_in_gradients(fit),
}
_UNSOLVED = "An unsolved target has its error, and why."


def across_targets(study: Study, cited: bool = True) -> Table:
    lines = study.leaderboard
    shown = {name: of for name, of in _COSTS.items() if any(of(line).value for line in lines)}
    base = next(line for line in lines if line.label == line.baseline)
    records = [
        Record(
            line.label,
            [
                Cell(f"{line.solved:,} of {line.attempted:,}", line.solved / line.attempted),
                *(_relative(of(line), line, base) for of in shown.values()),
            ],
            [(term, why) for term, (applies, why) in _REMARKS.items() if applies(line)],
        )
        for line in lines
    ]
    note = joined(
        " ",
        f"Costs are multiples of those of {base.label}: geometric means over the targets that both "
        "solved, with 95% intervals. Less is better." * bool(shown),
        f"This is {suite}." if (suite := suite_title(study)) and cited else "",
        _ROUGH * any(line.interpolated for line in lines),
        _UNJUDGED * any(map(speed_alone, study.fits)),
    )
    columns = ["entry", "solved", *shown]
    return Table("suite", "Leaderboard", note, columns=columns, records=records)


def _relative(ratio: Relative, line: Line, base: Line) -> Cell:
    if ratio.value is None or line is base:
        return Cell("1×", 1) if ratio.value else BLANK
    text = "~" * (line.interpolated or base.interpolated) + f"{number(ratio.value, 2)}×"
    interval = f"{number(ratio.low, 2)} to {number(ratio.high, 2)}"
    over = f"{ratio.targets:,} target{'s' * (ratio.targets > 1)}"
    return Cell(text, ratio.value, f"{interval}, {over}", brief=f"{text}\n{interval}")


def grids(study: Study) -> Iterator[Table]:
    """Gradients first, unless no entry has any."""
    fits = contestants(study.fits)
    if any(map(pays_in_gradients, fits)):
        signs = [
            sign for sign, applies in _SIGNS.items() if any(map(applies, filter(solved, fits)))
        ]
        note = joined(" ", "Gradients to accuracy, of all trials, with warm-up.", _UNSOLVED, *signs)
        yield _grid(study, "gradients", note, _gradients)
    yield _grid(study, "seconds", f"Seconds to accuracy, without compiling. {_UNSOLVED}", _seconds)


def _grid(study: Study, unit: str, note: str, cost: Callable[[Result], Cell]) -> Table:
    labels, records = [line.label for line in study.leaderboard], []
    for title, fits in study.cases:
        if cells := {f.label: cost(f) if solved(f) else _unsolved(f) for f in contestants(fits)}:
            records.append(Record(title, [cells.get(label, BLANK) for label in labels]))
    return Table("grid", "", note, unit, columns=["target", *labels], records=records)


def _gradients(fit: Result) -> Cell:
    if not (fit.gradients and pays_in_gradients(fit)):
        return _seconds(fit)
    own = "*" * bool(fit.gradients_self_reported)
    if (count := fit.gradients_to_accuracy) is None:
        price = fit.gradients / (fit.least_ess or math.nan)
        return Cell(f"{number(price)}{own}/ESS", price)
    after = fit.gradients_to_accuracy_after_warmup
    detail = "" if after is None else f"{after:,} after warm-up"
    return Cell(f"{'~' * (not fit.gradients_measured)}{count:,}{own}", count, detail)


def _seconds(fit: Result) -> Cell:
    assert fit.standing
    if speed_alone(fit):
        return Cell(f"{number(1 / fit.standing.value)} s/ESS", 1 / fit.standing.value)
    return Cell(f"{'~' * interpolated(fit)}{number(fit.standing.value)} s", fit.standing.value)


def _unsolved(fit: Result) -> Cell:
    why = fit.why_unranked or "not_reached"
    why = (why == "not_converged" and fit.convergence.cause) or why
    brief = _BRIEFLY.get(why) or REASONS[why]
    if fit.status != "ok":
        return Cell(brief)
    figure = f"error {number(fit.error, 2) if fit.error is not None else 'infinite'}"
    if not fit.reference.id:
        figure = f"ESS {number(fit.least_ess or 0, 1)}"
    return Cell(figure, detail=brief, brief=f"{figure}, {brief}")


def event_shares(study: Study) -> Iterator[Table]:
    """Those that the models want shown."""
    labels, records = study.labels, []
    for title, fits in study.cases:
        for event, exact in _shown(fits).items():
            seen = {f.label: s.share for f in fits for s in f.shape.shown if s.event == event}
            shares = [exact, *(seen.get(label) for label in labels)]
            name = joined(": ", title * (len(study.cases) > 1), event)
            records.append(Record(name, [Cell(number(share), share) for share in shares]))
    if records:
        note = "The share of all draws in which each event happened, beside its exact probability."
        yield Table("shares", "", note, columns=["event", "exact", *labels], records=records)


def _shown(fits: Sequence[Result]) -> dict[str, float]:
    return {share.event: share.probability for fit in fits for share in fit.shape.shown}
