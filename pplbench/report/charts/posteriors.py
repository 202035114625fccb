"""Where the entries put single parameters, beside the reference: as a table, and as charts."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pplbench.report.parts import BLANK, GREY, Cell, Chart, Guide, Record, Series, Table
from pplbench.report.text import joined, number

_REFERENCE = "reference"
_SOURCES = {
    "auto": "The reference is a long run of NUTS.",
    "file": "The reference is the spec's file of moments.",
    "model": "The reference is the model's own.",
}


@dataclass(frozen=True)
class Marginal:
    name: str
    estimates: Mapping[str, np.ndarray]
    """By entry: the mean, the sd, and the ends of the central 90%."""
    reference: tuple[float, float] | None
    """Its mean and sd."""
    truth: float | None


@dataclass(frozen=True)
class Compared:
    marginals: Sequence[Marginal]
    source: str | None
    """Of the reference."""
    left_out: Sequence[str]
    """Those among the worst that have no mean to show."""


def estimates(compared: Compared) -> Table:
    marginals = compared.marginals
    known = any(marginal.reference for marginal in marginals)
    records = [Record(marginal.name, _cells(marginal)[not known :]) for marginal in marginals]
    columns = ["parameter", *[_REFERENCE] * known, *(marginals[0].estimates if marginals else ())]
    left_out = ", ".join(compared.left_out)
    note = joined(
        " ",
        "Each cell has the posterior mean and sd.",
        _SOURCES.get(compared.source or "", "") * known,
        left_out and f"Among the worst, but categorical or without saved draws: {left_out}.",
    )
    return Table("estimates", "", note, columns=columns, records=records)


def _cells(marginal: Marginal) -> list[Cell]:
    """The reference's, then each entry's. Their figures end at the same decimal place."""
    moments = [marginal.reference, *(own[:2] for own in marginal.estimates.values())]
    scale = next((pair[1] for pair in moments if pair is not None and 0 < pair[1] < np.inf), None)

    def rounded(value: float) -> str:
        if scale and 1e-6 < scale < 1e7 and abs(value) < 1e9:
            return f"{value:z,.{max(0, 2 - math.floor(math.log10(scale)))}f}"
        return number(value, 4)

    def cell(mean: float, sd: float) -> Cell:
        detail = f"sd {rounded(sd)}" * bool(sd)
        return Cell(rounded(mean), mean, detail) if math.isfinite(mean) else BLANK

    return [BLANK if pair is None else cell(*pair) for pair in moments]


def posteriors(compared: Compared) -> Iterator[Chart]:
    for marginal in compared.marginals:
        rows, series, guides = [], [], []
        if marginal.reference:
            centre, spread = marginal.reference
            left, right = centre - spread, centre + spread
            rows.append(_REFERENCE)
            guides.append(Guide("x", left, to=right))
            series += [
                Series("bars", [right], [0], [left], name="2 sd", colour=GREY, opacity=0.4),
                Series("dots", [centre], [0], name="mean", colour=GREY),
            ]
        for y, (label, own) in enumerate(marginal.estimates.items(), len(rows)):
            mean, sd, low, high = own[:, None]
            series += [
                Series("bars", mean + sd, [y], mean - sd, None, label, "2 sd", opacity=0.4),
                Series("dots", mean, [y], low, high, label, "mean"),
            ]
        if marginal.truth is not None:
            guides.append(Guide("x", marginal.truth, "Z₁, the truth"))
        name, rows = marginal.name, [*rows, *marginal.estimates]
        yield Chart(f"posterior-{name}", name, "", "", series, rows=rows, guides=guides, small=True)
