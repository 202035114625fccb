"""Registers the suites of bundled targets."""

from typing import Any

from pplbench import Suite, hookimpl

PPLBENCH_API = 1

_QUICK = (
    "gaussian", "ill_conditioned_gaussian", "funnel", "student_t", "mixture", "german_credit",
)  # fmt: skip
_QUICK_BUDGET_S, _QUICK_TIMEOUT_S = 10, 180

# Seconds of inference per fit. Where NUTS can solve a target at all, this is a few times its need.
_HARD = {
    "gaussian": 10,
    "ill_conditioned_gaussian": 10,
    "correlated_gaussian": 30,
    "funnel": 10,
    "banana": 10,
    "rosenbrock": 20,
    "student_t": 10,
    "mixture": 10,
    "dirichlet": 10,
    "linear_regression": 20,
    "flow_circuit": 40,
    "german_credit": 10,
    "sparse_logistic_regression": 40,
    "stochastic_volatility": 40,
    "item_response": 40,
    "eight_schools": 10,
}
_HARD_TIMEOUT_S = 600


@hookimpl
def pplbench_suites() -> list[Suite]:
    return [
        Suite("quick", 1, f"{__name__}:quick", f"{len(_QUICK)} targets, for a first answer"),
        Suite("hard", 1, f"{__name__}:hard", f"All {len(_HARD)} targets, with longer budgets"),
    ]


def quick(path: None) -> list[dict[str, Any]]:
    return [_target(name, _QUICK_BUDGET_S, _QUICK_TIMEOUT_S) for name in _QUICK]


def hard(path: None) -> list[dict[str, Any]]:
    return [_target(name, budget, _HARD_TIMEOUT_S) for name, budget in _HARD.items()]


def _target(name: str, budget: float, timeout: float) -> dict[str, Any]:
    return {"class": name, "budget": budget, "timeout": timeout}
