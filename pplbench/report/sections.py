"""A report's sections, in order. `detail`, at most 1, thins their curves and scatters."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache

import numpy as np

from pplbench.errors import InputError
from pplbench.report.charts.cost import accuracy, cost
from pplbench.report.charts.model import figures, overlays
from pplbench.report.charts.parameters import Parameters
from pplbench.report.charts.posteriors import estimates, posteriors
from pplbench.report.charts.prediction import prediction
from pplbench.report.charts.profiles import profiles
from pplbench.report.charts.scaling import scaling
from pplbench.report.parts import Chart, Listing, Part, Section, Table
from pplbench.report.study import SavedFit, Study, best_first, succeeded
from pplbench.report.tables.columns import FURTHER_CHECKS, model_metrics
from pplbench.report.tables.failures import failures
from pplbench.report.tables.provenance import case_specs, provenance
from pplbench.report.tables.results import leaderboard, over_repeats, ranks_table, tabulated
from pplbench.report.tables.targets import across_targets, event_shares, grids
from pplbench.stats.diagnostics import ESS_NEEDED, RHAT_LIMIT

_NOTES = {
    "Scaling": "With repeats, the median and the range. A hollow marker is a fit with no rank.",
    "Prediction": "PLL is the log of the test data's mean likelihood over a trial's draws so far. "
    "Curves show the mean and range over trials. Warm-up is dotted, and ends at a hollow marker.",
    "Convergence": f"Worst parameters first. Every ESS should be over {ESS_NEEDED}. An R-hat "
    f"over {RHAT_LIMIT} counts if it is more than chance explains. Of many chains in a trial, "
    "only their nested R-hat counts.",
    "Chains": "An entry's worst parameters. Good chains overlap, and their ranks look alike.",
    "Posteriors": "The marker is the mean, the bar ± 1 sd, and the whisker the central 90%. Of "
    "many parameters, these are the least accurate and the worst mixed.",
}


def across_cases(study: Study, detail: float) -> Iterator[Section]:
    if (answer := study.answer) and answer.code:
        code = Listing("winner", f"{answer.winner}, without pplbench", text=answer.code)
        yield Section("To run the winner", [code])
    if study.leaderboard:
        yield from _section("Across targets", lambda: [across_targets(study), *profiles(study)])
        yield from _section("Cost by target", lambda: grids(study))
    yield from _section("Tails and modes", lambda: event_shares(study))
    if len(study.points) > 1:
        yield from _section("Ranks", lambda: [ranks_table(study)])
    if len(study.cases) > 1:
        yield from _section("Over all repeats", lambda: over_repeats(study))
        yield from _section("Scaling", lambda: scaling(study))
        yield from _section("All fits together", lambda: overlays(study, detail))


def of_case(fits: Sequence[SavedFit], detail: float) -> Iterator[Section]:
    fits = best_first(fits)
    yield from _section("Leaderboard", lambda: [leaderboard(fits)])
    if ok := succeeded(fits):
        parameters = cache(lambda: Parameters(ok, detail))
        metrics = tabulated("metrics", ok, model_metrics(ok))
        yield from _section("Prediction", lambda: prediction(ok, detail))
        yield from _section("Accuracy", lambda: accuracy(ok, detail))
        yield from _section("Cost", lambda: cost(ok))
        yield from _section("Convergence", lambda: parameters().diagnostics())
        yield from _section("Chains", lambda: parameters().traces)
        yield from _section("Estimates", lambda: [estimates(parameters().compared)])
        yield from _section("Posteriors", lambda: posteriors(parameters().compared))
        yield from _section("The model's own results", lambda: [metrics, *figures(ok, detail)])
        yield from _section("Further checks", lambda: [tabulated("checks", ok, FURTHER_CHECKS)])
    yield from _section("Failures", lambda: failures(fits))


def to_rerun(study: Study, fits: Sequence[SavedFit]) -> Iterator[Section]:
    """For one of several cases."""
    if len(study.cases) > 1:
        yield from _section("To run it again", lambda: case_specs(study, fits))


def closing(study: Study) -> Iterator[Section]:
    title = "To run all cases again" if len(study.cases) > 1 else "To run it again"
    yield from _section(title, lambda: provenance(study))


def _section(title: str, make: Callable[[], Iterable[Part]]) -> Iterator[Section]:
    """None if it has nothing to show. A missing file costs only the sections that need it."""
    try:
        with np.errstate(all="ignore"):  # Draws may be NaN or infinite.
            parts = [part for part in make() if not _empty(part)]
    except InputError as error:
        yield Section(title, [], str(error))
        return
    if parts:
        yield Section(title, parts, _NOTES.get(title, ""))


def _empty(part: Part) -> bool:
    if isinstance(part, Table):
        return not any(record.cells or record.remarks for record in part.records)
    return isinstance(part, Chart) and not part.series
