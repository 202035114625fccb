"""What a report is made of, as data. Each renderer draws these in its own way."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from pplbench.records.figures import HeatMap, Images, Points
from pplbench.records.result import Result

# Okabe and Ito's colours, then Tol's: both sets suit colour-blind readers.
PALETTE = (
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9",
    "#882255", "#999933", "#332288", "#777777",
)  # fmt: skip
GREY = len(PALETTE) - 1


@dataclass(frozen=True)
class Part:
    name: str
    """Of its exported file."""
    title: str
    note: str = ""
    tab: str = ""
    """A section shows the parts of one tab at a time, and always those that have none."""


@dataclass(frozen=True)
class Series:
    """Around a line, `low` to `high` is a band; around dots, a whisker. Bars start at `low`."""

    kind: Literal["line", "dots", "bars", "columns"]
    x: ArrayLike
    y: ArrayLike
    low: ArrayLike | None = None
    high: ArrayLike | None = None
    entry: str = ""
    """Gives its colour and marker, and hides it along with that entry."""
    name: str = ""
    style: int = 0
    """For a line: solid, dotted, dashed or dash-dotted. For dots: filled or hollow."""
    colour: int = 0
    """Without an entry, its place in the palette."""
    opacity: float = 1.0
    thickness: float = 0.6
    stands_for: str = ""
    """What its tooltip says in place of the figure, where that cannot be drawn."""


@dataclass(frozen=True)
class Guide:
    """A dashed line across the chart, or a shaded strip if it extends `to` another value."""

    axis: Literal["x", "y"]
    at: float
    name: str = ""
    to: float | None = None


@dataclass(frozen=True)
class Axis:
    title: str = ""
    log: bool = False
    view: tuple[float, float] | None = None
    """The range that shows at first."""


@dataclass(frozen=True)
class Chart(Part):
    series: Sequence[Series] = ()
    x: Axis = Axis()
    y: Axis = Axis()
    rows: Sequence[str] = ()
    """Names for y = 0, 1, ..., from the top. Whiskers then lie along x."""
    guides: Sequence[Guide] = ()
    keyed: bool = False
    """Whether the lines need a key of their own, because the entries do not tell them apart."""
    small: bool = False
    below: Sequence[str] = ()
    """The entries that lie under the range of `y` that shows at first."""


@dataclass(frozen=True)
class Panels(Part):
    """Several pictures side by side. The labels are for the scatters and heat maps."""

    layers: Sequence[Chart | Points | HeatMap | Images] = ()
    x_label: str = ""
    y_label: str = ""


@dataclass(frozen=True)
class Cell:
    text: str
    value: float | None = None
    """What it sorts by. Cells without one come last."""
    detail: str = ""
    span: tuple[float, float, float] | None = None
    """The figure and its interval, from 0 to 1 on the column's scale."""
    brief: str = ""
    """What the terminal shows, if not `text`. It has no room for `detail`."""


BLANK = Cell("-")


@dataclass(frozen=True)
class Record:
    name: str
    cells: Sequence[Cell]
    remarks: Sequence[tuple[str, str]] = ()
    """Each a term, such as a flag, and its explanation."""


@dataclass(frozen=True)
class Table(Part):
    columns: Sequence[str] = ()
    """The first is over the records' names."""
    records: Sequence[Record] = ()


@dataclass(frozen=True)
class Listing(Part):
    """Text to show as it is, such as code or a log. The page gives it a button that copies it."""

    text: str = ""
    entry: str = ""
    """Hides it along with that entry."""
    from_end: bool = False
    """Whether it opens at its last line."""


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence[Part]
    note: str = ""


def colours(results: Sequence[Result]) -> dict[str, str]:
    """One colour per label, for a whole run."""
    chosen = {result.label: result.color for result in results}
    spare = cycle([colour for colour in PALETTE if colour not in chosen.values()] or PALETTE)
    return {label: colour or next(spare) for label, colour in chosen.items()}


def spaced(count: int, most: float) -> np.ndarray:
    """At most `most` indexes under `count`, evenly spaced, with the first and the last."""
    return np.linspace(0, count - 1, int(min(count, max(2, most)))).round().astype(int)


def dodge(place: int, count: int) -> float:
    """The shift that keeps one of `count` series clear of the others in a chart's row."""
    return (place - (count - 1) / 2) * min(0.2, 0.7 / count)
