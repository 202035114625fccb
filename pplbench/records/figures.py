"""A model's figures, as data, so that a run folder can be drawn without the model."""

from collections.abc import Sequence
from dataclasses import dataclass

from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Line:
    """A curve, inside a band if `low` and `high` are given."""

    x: ArrayLike
    y: ArrayLike
    low: ArrayLike | None = None
    high: ArrayLike | None = None
    name: str = ""


@dataclass(frozen=True)
class Points:
    """A scatter of `values`, of shape (n, 2) or (n, 3)."""

    values: ArrayLike
    name: str = ""


@dataclass(frozen=True)
class HeatMap:
    values: ArrayLike
    rows: Sequence[str] = ()
    columns: Sequence[str] = ()
    name: str = ""


@dataclass(frozen=True)
class Images:
    """Grey images of shape (n, height, width), from 0 (black) to 1."""

    values: ArrayLike
    name: str = ""


Layer = Line | Points | HeatMap | Images


@dataclass(frozen=True)
class Figure:
    """Lines share one panel; every other layer gets a panel of its own."""

    title: str
    layers: Sequence[Layer]
    x_label: str = ""
    y_label: str = ""
    overlay: bool = False
    """Draw this figure once for the whole run, with the lines of all fits together."""
