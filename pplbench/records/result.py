"""A fit's result. docs/run-folder.md says what each field means. None stands for undefined."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

import msgspec

from pplbench.records.plugins import Kind

Basis = Literal["time_to_accuracy_s", "ess_per_s", "lpd"]
TIME: Basis = "time_to_accuracy_s"
ESS: Basis = "ess_per_s"
LPD: Basis = "lpd"


@dataclass(frozen=True)
class Spread:
    """Over a model's scalars."""

    min: float | None = None
    median: float | None = None
    max: float | None = None


@dataclass(frozen=True)
class Accuracy:
    floor: float | None = None
    mean_error: float | None = None
    worst: str | None = None
    p_value: float | None = None
    threshold: float | None = None
    low_s: float | None = None
    high_s: float | None = None
    least_error: float | None = None
    most_error: float | None = None
    """Between these lies the error that endless draws would leave."""
    provable_error: float | None = None
    low_gradients: float | None = None
    high_gradients: float | None = None


@dataclass(frozen=True)
class Share:
    """Of the draws in which an event happened, beside its exact probability."""

    event: str
    share: float
    probability: float


@dataclass(frozen=True)
class Shape:
    """How the model's events of known probability fared."""

    p_value: float | None = None
    worst: Share | None = None
    shown: Sequence[Share] = ()


@dataclass(frozen=True)
class Convergence:
    """Why a fit has not converged. All None if it has."""

    cause: Literal["too_short", "chains_disagree"] | None = None
    figure: str | None = None
    parameter: str | None = None
    value: float | None = None
    iterations: int | None = None
    """About how many would do."""


@dataclass(frozen=True)
class Attempt:
    """A fit at one of the lengths that its budget led to."""

    num_warmup: int
    num_draws: int
    infer_s: float = 0.0


@dataclass(frozen=True)
class Budget:
    seconds: float | None = None
    attempts: int | None = None
    settled: bool | None = None
    allowance: float = 1.0
    """The factor by which stopping an attempt sooner or later could have moved its cost."""


@dataclass(frozen=True)
class ReferenceUsed:
    source: str | None = None
    id: str | None = None
    refusal: str | None = None
    caveats: Sequence[str] = ()


@dataclass(frozen=True)
class Standing:
    """A rank, and the figure behind it with its 95% interval."""

    rank: int
    by: Basis
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class LeaveOneOut:
    lpd: float | None = None
    se: float | None = None
    units: int | None = None
    khat_max: float | None = None
    unreliable: int | None = None


class Coverage(msgspec.Struct, frozen=True, rename={"within_50": "50", "within_90": "90"}):
    within_50: float | None = None
    within_90: float | None = None
    scalars: int | None = None


@dataclass(frozen=True)
class SameModel:
    status: Literal["same", "different", "not_checked"] | None = None
    variable: str | None = None
    """The one on which the two densities disagree most."""
    discrepancy: float | None = None
    """How far their difference is from constant, in nats."""
    message: str | None = None


@dataclass(frozen=True, kw_only=True)
class Result:
    """The fields are in the order of a row's keys."""

    label: str
    ppl: str
    method: str
    kind: Kind
    case: Mapping[str, Any]
    repeat: int
    status: str = "ok"
    message: str | None = None
    flags: Sequence[str] = ()
    compile_s: float | None = None
    compile_cached: bool | None = None
    infer_s: float | None = None
    cpu_s: float | None = None
    peak_mb: float | None = None
    gradients: int | None = None
    divergences: int | None = None
    pll: float | None = None
    lpd: float | None = None
    lpd_se: float | None = None
    lpd_sd: float | None = None
    rhat_max: float | None = None
    ess_bulk: Spread = Spread()
    ess_tail: Spread = Spread()
    ess_per_s: Spread = Spread()
    ess_per_gradient: Spread = Spread()
    constants: int | None = None
    error: float | None = None
    time_to_accuracy_s: float | None = None
    times_measured: bool | None = None
    accuracy: Accuracy = Accuracy()
    reference: ReferenceUsed = ReferenceUsed()
    standing: Standing | None = None
    """Among the fits of its data set. A row spreads it over `rank` and `standing`."""
    why_unranked: str | None = None
    """A row's `standing.reason`."""
    overall: Standing | None = None
    """Of its entry, over all repeats."""
    khat: float | None = None
    khat_limit: float | None = None
    loo: LeaveOneOut = LeaveOneOut()
    coverage: Coverage = field(default_factory=Coverage)
    lpd_folds: Sequence[float | None] = ()
    metrics: Mapping[str, float | None] = field(default_factory=dict)
    same_model: SameModel = SameModel()
    trial_s: Sequence[float] = ()
    host: str | None = None
    hardware: str | None = None
    jobs: int | None = None
    versions: Mapping[str, str] = field(default_factory=dict)
    model: str
    backend: str | None = None
    trials: int
    num_warmup: int
    num_draws: int
    threads: int = 1
    dtype: str = "float64"
    device: str = "cpu"
    profiled: bool = False
    color: str | None = None
    fit: str
    data: str | None = None
    # The first release's rows end here. A new figure goes below, with a default for those rows.
    program: str | None = None
    why_no_lpd: str | None = None
    ess_variance: Spread = Spread()
    convergence: Convergence = Convergence()
    iterations: int | None = None
    spent_s: float | None = None
    budget: Budget = Budget()
    jit_s: float | None = None
    overhead_s: float | None = None
    trial_gradients: Sequence[int] = ()
    trial_started: Sequence[float] = ()
    chains: int | None = None
    rhat_nested: float | None = None
    gradients_to_accuracy: int | None = None
    gradients_to_accuracy_after_warmup: int | None = None
    gradients_measured: bool | None = None
    gradients_self_reported: bool | None = None
    shape: Shape = Shape()
    environment: Mapping[str, str] = field(default_factory=dict)

    @property
    def least_ess(self) -> float | None:
        """Of the worst scalar, in its bulk, tail or variance."""
        sizes = self.ess_bulk.min, self.ess_tail.min, self.ess_variance.min
        return min((size for size in sizes if size is not None), default=None)

    @property
    def least_ess_per_s(self) -> float | None:
        rate, least, bulk = self.ess_per_s.min, self.least_ess, self.ess_bulk.min
        return rate * least / bulk if rate and least and bulk else None

    @property
    def rank(self) -> int | None:
        return self.standing.rank if self.standing else None


R = TypeVar("R", bound=Result)
_T = TypeVar("_T")


def by_label(results: Iterable[R]) -> dict[str, list[R]]:
    return {own[0].label: own for own in grouped(results, lambda fit: fit.label)}


def grouped(results: Iterable[_T], key: Callable[[_T], Any]) -> list[list[_T]]:
    """By any JSON value, in the order of first appearance."""
    groups: dict[str, list[_T]] = {}
    for result in results:
        groups.setdefault(json.dumps(key(result), sort_keys=True), []).append(result)
    return list(groups.values())


def by_case(results: Iterable[R]) -> list[list[R]]:
    """By data set: by point of the sweep, and repeat."""
    return grouped(results, lambda result: [result.case, result.repeat])


def name_in(point: Mapping[str, Any]) -> str:
    """Which of a spec's `models` a case is of. Empty if the spec has one `model`."""
    return name if isinstance(name := point.get("model"), str) else ""


def swept_in(point: Mapping[str, Any]) -> dict[str, Any]:
    return {path: value for path, value in point.items() if path != "model" or not name_in(point)}


def shared_point(results: Sequence[Result]) -> dict[str, Any]:
    """The swept values that all these results have in common."""
    return {k: v for k, v in results[0].case.items() if all(r.case.get(k) == v for r in results)}
