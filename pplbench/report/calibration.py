"""How far the distribution of Z₁'s ranks is from uniform, inside the bands that chance allows."""

from pathlib import Path

from pplbench.report.image import draw
from pplbench.report.parts import Axis, Chart, Panels, Series
from pplbench.stats.calibration import GRID, Calibration

_PANELS = 9


def plot_calibration(path: Path, title: str, result: Calibration) -> None:
    """The first quantity, which is the log likelihood, and then the worst of the others."""
    charts, axes = [], (Axis("fractional rank"), Axis("ECDF less uniform"))
    for i in [0, *(i for i in result.p_values.argsort(kind="stable") if i)][:_PANELS]:
        ecdf, low, high = (curves[i] - GRID for curves in (result.ecdf, result.low, result.high))
        series = Series("line", GRID, ecdf, low, high, colour=int(i in result.failing))
        charts.append(Chart("", result.names[i][:32], "", "", [series], *axes))
    note = "Ranks are those of the true value among the draws. The band is what chance allows."
    note += " An orange curve leaves it." * bool(len(result.failing))
    draw(path, Panels("calibration", title, note, layers=charts), {})
