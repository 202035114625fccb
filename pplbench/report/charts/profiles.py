"""Performance profiles: how often each entry is within some factor of the cheapest."""

from collections.abc import Iterator

import numpy as np

from pplbench.report.parts import Axis, Chart, Series
from pplbench.report.study import Study
from pplbench.stats.leaderboard import gradients, pays_in_gradients, profile, seconds

_NOTE = (
    "At the left, a curve's height is the share of targets on which its entry is cheapest. At the "
    "right, it is the share that the entry solved."
)


def profiles(study: Study) -> Iterator[Chart]:
    counting = {fit.label for fit in study.fits if pays_in_gradients(fit)}
    cases = [fits for _, fits in study.cases]
    for unit, cost, labels in (
        ("gradients", gradients, counting),
        ("seconds", seconds, study.labels),
    ):
        ratios = {k: x for k, x in profile(cases, cost).items() if k in labels}
        end = 2 * max((x[np.isfinite(x)].max(initial=1) for x in ratios.values()), default=1)
        series = []
        for label, own in ratios.items():
            steps = np.sort(own[np.isfinite(own)])
            heights = np.arange(steps.size + 1) / own.size
            x = np.concatenate([[1], np.repeat(steps, 2), [end]])
            series.append(Series("line", x, np.repeat(heights, 2), entry=label))
        yield Chart(
            f"profile-{unit}",
            f"Performance profile, by {unit}",
            _NOTE,
            series=series,
            x=Axis(f"{unit}, as a multiple of the cheapest", log=True),
            y=Axis("share of targets solved within that", view=(-0.02, 1.02)),
        )
