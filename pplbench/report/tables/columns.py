"""Every column of results. Define a new one here, and name it in the tables at the end."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from pplbench.records.result import ESS, LPD, TIME, Basis, Result, Standing
from pplbench.report.parts import BLANK, Cell
from pplbench.report.text import number

_LARGEST = 1e300  # JSON has no infinity to sort by.


@dataclass(frozen=True)
class Column:
    heading: str
    cell: Callable[[Result], Cell]
    brief: str = ""
    """The terminal's heading, if it differs."""
    explanation: str = ""
    """Under the table, on the page and in exports."""


def filled(columns: Iterable[Column], results: Sequence[Result]) -> dict[Column, list[Cell]]:
    """A column is shown unless it is blank for all these results."""
    every = {column: [column.cell(result) for result in results] for column in columns}
    return {column: cells for column, cells in every.items() if set(cells) - {BLANK}}


def figure(value: float | None, digits: int = 3, detail: str = "", mark: str = "") -> Cell:
    """In the terminal, the `mark` stands for the `detail`."""
    text = number(value, digits)
    return Cell(text, value, detail * (value is not None), brief=mark and text + mark)


def _aside(name: str, value: float | None) -> str:
    return "" if value is None else f"{name} {number(value, 2)}"


def _ess(result: Result, value: float | None, digits: int = 1) -> Cell:
    cell = figure(value, digits)
    trusted = result.kind == "chains" or value is None
    return cell if trusted else Cell(f"({cell.text})", brief=cell.text)


def _share(value: float | None) -> Cell:
    return BLANK if value is None else Cell(f"{value:.0%}", value)


def _rhat(result: Result) -> Cell:
    """A row saves infinity as null, and only chains that froze apart have it."""
    if (result.chains or 1) > 1:
        return BLANK
    flags, cause = set(result.flags), result.convergence
    # The first release's rows name no cause.
    frozen = not cause.cause and result.trials > 1 and {"stuck", "not_converged"} <= flags
    apart = cause.figure == "rhat" or (frozen and "duplicate_chains" not in flags)
    if apart and result.rhat_max in (None, math.inf):
        return Cell("infinite", _LARGEST)
    return figure(result.rhat_max, 4)


def _nested(result: Result) -> Cell:
    if result.convergence.figure == "rhat_nested" and result.rhat_nested in (None, math.inf):
        return Cell("infinite", _LARGEST)
    return figure(result.rhat_nested, 4)


def _gradients(result: Result, count: int | None) -> Cell:
    if count is None:
        return BLANK
    text = "~" * (not result.gradients_measured) + f"{count:,}"
    own = bool(result.gradients_self_reported)
    return Cell(text, count, "self-reported" * own) if result.standing else Cell(f"({text})")


def _khat(result: Result) -> Cell:
    if result.khat is None:
        return BLANK
    text, high = f"{result.khat:.2f}", result.khat > (result.khat_limit or 0)
    return Cell(text, result.khat, "too high" * high, brief=f"{text}!" * high)


def _loo(result: Result) -> Cell:
    loo, doubt = result.loo, bool(result.loo.unreliable)
    return figure(loo.lpd, 4, _aside("±", loo.se) + ", unreliable" * doubt, "!" * doubt)


def _loo_khat(result: Result) -> Cell:
    if (loo := result.loo).khat_max is None:
        return BLANK
    detail = f"too high in {loo.unreliable:,} of {loo.units:,} units" if loo.unreliable else ""
    return Cell(f"{loo.khat_max:.2f}", loo.khat_max, detail)


def _compilation(result: Result) -> Cell:
    cached = bool(result.compile_cached)
    return figure(result.compile_s, 2, "cached" * cached, "*" * cached)


ERROR = Column(
    "error",
    lambda r: figure(r.error, 2, _aside("floor", r.accuracy.floor)),
    explanation="Error is the largest squared standardised error of a mean or variance against "
    "the reference; its floor is what chance alone would give.",
)
FLOOR = Column("floor", lambda r: figure(r.accuracy.floor, 2))
TEST_LPD = Column(
    "lpd",
    lambda r: figure(r.lpd, 4, _aside("±", r.lpd_se)),
    explanation="lpd is the log predictive density per test unit, with its standard error.",
)
TEST_SE = Column("± se", lambda r: figure(r.lpd_se, 2))
PLL = Column("PLL", lambda r: figure(r.pll, 5))
RHAT = Column("R-hat", _rhat, "R-hat\nmax")
NESTED = Column("nested R-hat", _nested, "nested\nR-hat")
BULK_ESS = Column(
    "bulk ESS",
    lambda r: _ess(r, r.ess_bulk.min),
    "bulk ESS\nmin",
    "ESS is that of the worst parameter.",
)
TAIL_ESS = Column("tail ESS", lambda r: _ess(r, r.ess_tail.min), "tail ESS\nmin")
VARIANCE_ESS = Column("variance ESS", lambda r: _ess(r, r.ess_variance.min), "var. ESS\nmin")
LEAST_RATE = Column("ESS/s", lambda r: _ess(r, r.ess_per_s.min, 3), "ESS/s\nmin")
MEDIAN_RATE = Column("median ESS/s", lambda r: _ess(r, r.ess_per_s.median, 3), "ESS/s\nmedian")
MOST_RATE = Column("max ESS/s", lambda r: _ess(r, r.ess_per_s.max, 3), "ESS/s\nmax")
PER_GRAD = Column("ESS/gradient", lambda r: figure(r.ess_per_gradient.min, 2), "ESS per\ngradient")
SAME_MODEL = Column("same model", lambda r: Cell((r.same_model.status or "-").replace("_", " ")))
DIVERGENCES = Column("divergences", lambda r: figure(r.divergences, 1))
CONSTANTS = Column("constant parameters", lambda r: figure(r.constants or None, 1))
KHAT = Column(
    "approximation's k-hat",
    _khat,
    "approx.\nk-hat",
    "An approximation's k-hat is high if it is too far from the posterior to be corrected.",
)
LOO_KHAT = Column(
    "LOO's worst k-hat",
    _loo_khat,
    explanation="LOO's k-hat is high for a unit of the data with too much influence to be left "
    "out. That casts doubt on the LOO lpd, and not on the fit.",
)
LOO = Column("LOO lpd", _loo, "LOO\nlpd")
LOO_SE = Column("± se", lambda r: figure(r.loo.se, 2))
IN_50 = Column("Z₁ in 50% interval", lambda r: _share(r.coverage.within_50), "Z₁ in 50%\ninterval")
IN_90 = Column("Z₁ in 90% interval", lambda r: _share(r.coverage.within_90), "in 90%")
GRADIENTS = Column("gradients", lambda r: figure(r.gradients, 1))
TO_ACCURACY = Column(
    "gradients to accuracy",
    lambda r: _gradients(r, r.gradients_to_accuracy),
    "gradients to\naccuracy",
    "Gradients to accuracy are of all trials: ~ if interpolated, in brackets if without a rank.",
)
AFTER_WARMUP = Column(
    "after warm-up", lambda r: _gradients(r, r.gradients_to_accuracy_after_warmup), "after\nwarm-up"
)
COMPILE = Column("compile s", _compilation, "compile\ns")
INFER = Column("infer s", lambda r: figure(r.infer_s), "infer\ns")
CPU = Column("CPU s", lambda r: figure(r.cpu_s), "CPU\ns")
MEMORY = Column("peak MB", lambda r: figure(r.peak_mb, 2), "peak\nMB")
INTERVAL = Column("95% interval", lambda r: Cell(_interval(r.standing)) if r.standing else BLANK)


def model_metrics(results: Sequence[Result]) -> list[Column]:
    def metric(name: str, result: Result) -> Cell:
        return figure(result.metrics.get(name), 4)

    names = dict.fromkeys(name for result in results for name in result.metrics)
    return [Column(name, partial(metric, name)) for name in names]


def ranking(results: Sequence[Result]) -> list[Column]:
    """The rank, and the figure behind it with its interval."""
    ends: dict[Basis, list[float]] = {}
    for standing in filter(None, (result.standing for result in results)):
        ends.setdefault(standing.by, []).extend(_on_scale(standing))

    def rank(result: Result) -> Cell:
        apart = result.kind == "point" and len(ends) > 1
        return figure(result.rank, 1, "point estimates" * apart)

    def basis(by: Basis, result: Result) -> Cell:
        if not result.standing and by == TIME and (seconds := result.time_to_accuracy_s):
            return Cell(f"({number(seconds)})")
        if not (own := result.standing) or own.by != by:
            missed = result.error is not None and (own or result.time_to_accuracy_s is None)
            return Cell("not reached") if by == TIME and missed else BLANK
        text = "~" * (by == TIME and not result.times_measured) + ranking_figure(own)
        low, high = min(ends[by]), max(ends[by])
        value, start, end = ((x - low) / (high - low or 1) for x in _on_scale(own))
        return Cell(text, own.value, _interval(own), (value, start, end))

    meaning = "A rank is 1 plus the number of clearly better entries, by their 95% intervals."
    least = "The ranking ESS is the least of the bulk, tail and variance ESS."
    return [
        Column("rank", rank, explanation=meaning),
        Column("seconds to accuracy", partial(basis, TIME), "seconds to\naccuracy"),
        Column("ranking ESS/s", partial(basis, ESS), "least ESS\nper s", least),
        Column("ranking lpd", partial(basis, LPD), "lpd"),
    ]


def ranking_figure(standing: Standing) -> str:
    return number(standing.value, 4 if standing.by == LPD else 3)


def _interval(standing: Standing) -> str:
    if standing.low == standing.high:  # As of one trial's lpd, which is not thereby certain
        return "-"
    digits = 4 if standing.by == LPD else 2
    return f"{number(standing.low, digits)} to {number(standing.high, digits)}"


def _on_scale(own: Standing) -> list[float]:
    figures = [x if math.isfinite(x) else own.value for x in (own.value, own.low, own.high)]
    return figures if own.by == LPD else [math.log(max(x, 1e-300)) for x in figures]


# The terminal's tables
QUALITY = [PLL, TEST_LPD, TEST_SE, RHAT, NESTED, BULK_ESS, TAIL_ESS, VARIANCE_ESS]
CHECKS = [LOO, LOO_SE, KHAT, IN_50, IN_90, ERROR, FLOOR]
COST = [COMPILE, INFER, CPU, MEMORY, LEAST_RATE, MEDIAN_RATE, MOST_RATE, PER_GRAD]
GRADIENT_COST = [TO_ACCURACY, AFTER_WARMUP]

# Those of the page and its exports
LEADERBOARD = [ERROR, TEST_LPD, PLL, RHAT, NESTED, BULK_ESS, LEAST_RATE, COMPILE, INFER]
FURTHER_CHECKS = [
    SAME_MODEL, TAIL_ESS, VARIANCE_ESS, DIVERGENCES, CONSTANTS, KHAT, LOO, LOO_KHAT, IN_50, IN_90,
    GRADIENTS, TO_ACCURACY, AFTER_WARMUP, CPU, MEMORY,
]  # fmt: skip
