"""How long a race's fits can be, from how fast shorter ones were."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pplbench.plan.references import CHAINS, WARMUP, ReferenceQuality
from pplbench.records.result import Result

TRIALS = 4
_WARMUPS, _MOST_DRAWS = (1000, 500, 250, 150), 16_000
_SMALLER_STEPS, _SPARE = 1.5, 1.25  # Of a reference


@dataclass(frozen=True)
class Speed:
    """Of one trial."""

    num_warmup: int
    warmup_s: float
    draw_s: float
    ess_per_draw: float

    @classmethod
    def of(cls, fit: Result, times: np.ndarray) -> "Speed":
        """`times` is when each iteration was ready, over (trial, iteration)."""
        warm, end = times.mean(axis=0)[[max(fit.num_warmup - 1, 0), -1]]
        ess = max(fit.least_ess or 0, 1) / (fit.trials * fit.num_draws)
        return cls(fit.num_warmup, warm, max(end - warm, 1e-9) / fit.num_draws, ess)

    def seconds(self, num_warmup: int, num_draws: int) -> float:
        """A shorter warm-up saves little, since its first iterations cost the most."""
        further = num_warmup - self.num_warmup if self.num_warmup else 0
        warm = max(self.warmup_s + further * self.draw_s, self.warmup_s / 2)
        return warm + num_draws * self.draw_s


def lengths(speeds: Sequence[Speed], seconds: float, ess: float) -> tuple[int, int]:
    """Warm-up and draws that all these afford together, and that give a typical one this ESS."""
    # One that affords no length will be dropped, and must not shorten the others.
    least = _WARMUPS[-1]
    if speeds := [s for s in speeds if TRIALS * s.seconds(least, least) < 1.25 * seconds]:
        wanted = ess / TRIALS / statistics.median(speed.ess_per_draw for speed in speeds)
        for warmup in _WARMUPS:
            left = seconds / TRIALS - sum(speed.seconds(warmup, 0) for speed in speeds)
            if (afforded := left / sum(speed.draw_s for speed in speeds)) >= warmup:
                return warmup, max(warmup, int(min(afforded, wanted, _MOST_DRAWS) // 500) * 500)
    return least, least


def reference_draws(speed: Speed, seconds: float) -> int | None:
    """The most that a reference's chains afford. None if that would not be enough."""
    left = seconds / CHAINS / _SMALLER_STEPS - speed.seconds(WARMUP, 0)
    afforded = int(left / speed.draw_s // 100) * 100
    needed = _SPARE * ReferenceQuality().ess / CHAINS / min(speed.ess_per_draw, 1)
    return afforded if afforded >= min(needed, ReferenceQuality().draws) else None
