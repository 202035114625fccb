"""Does a model keep to its interface?"""

from collections.abc import Mapping

import numpy as np
import xarray as xr

from pplbench.models.base import Model
from pplbench.plan.cases import ModelChoice
from pplbench.plan.models import build_model
from pplbench.plan.plan import SpecSource, read_source
from pplbench.records.models import Problem, Variable
from pplbench.records.trees import problem_to_tree
from pplbench.registry.discovery import discover
from pplbench.scoring.predictive import own_sums
from pplbench.spec.schema import SPEC
from pplbench.spec.validation import validated
from pplbench.stats.support import in_support
from pplbench.testing.faults import require
from pplbench.testing.outcomes import check_outcomes
from pplbench.testing.rivals import check_rivals
from pplbench.testing.samples import Sample
from pplbench.worker.files import digest

_DATA_SETS = 20


def check_model(spec: SpecSource, outcome: str | None = None) -> None:
    """Check the spec's model: its seeds, its dims, and its generator against its likelihood.

    `outcome` names the data variable of which `log_likelihood` is the density, and adds checks
    that change the data. It is found unaided where the data hold nothing else.
    """
    model = _model(spec)
    problems = [model.generate(seed) for seed in range(_DATA_SETS)]
    _check_seeds(model, problems)
    samples = [Sample(model, problem, _variables(model, problem)) for problem in problems]
    _check_likelihood(samples[0])
    if model.row_dim:
        _check_rows(samples[0], model.row_dim)
    check_rivals(samples)
    check_outcomes(samples, outcome)


def _model(spec: SpecSource) -> Model:
    written, folder = read_source(spec)
    full = validated(written, SPEC | {"required": ["model"]}, folder=folder)
    catalogue = discover(full["plugins"])
    choice = ModelChoice.read(full["model"], catalogue, folder)
    return build_model(catalogue, choice.info, choice.args)


def _check_seeds(model: Model, problems: list[Problem]) -> None:
    require(
        digest(problem_to_tree(model.generate(0))) == digest(problem_to_tree(problems[0])),
        "generate(0) gave two different results. Draw only from numpy.random.default_rng(seed).",
    )
    require(
        not all(problem.train.equals(problems[0].train) for problem in problems),
        "generate gives the same data for every seed. Draw from numpy.random.default_rng(seed).",
    )
    require(
        all(problem.has_test for problem in problems),
        "generate gave no test data, which this check needs. Choose arguments that give some.",
    )
    require(
        not all(problem.train.equals(problem.test) for problem in problems),
        "The test data are a copy of the training data. Draw them afresh.",
    )


def _variables(model: Model, problem: Problem) -> Mapping[str, Variable]:
    variables = model.variables(problem.train)
    for name, variable in variables.items():
        require(name in problem.truth, f"The truth lacks the variable {name!r}. Return all of Z₁.")
        true, declared = problem.truth[name], dict(zip(variable.dims, variable.shape, strict=True))
        require(
            dict(true.sizes) == declared,
            f"The true {name!r} has dims {dict(true.sizes)}, but `variables` declares {declared}.",
        )
        value = true.transpose(*declared).to_numpy()
        require(
            in_support(value, variable.support),
            f"The true {name!r} lies outside its declared support, {variable.support}.",
        )
        require(
            variable.fixed is None or np.all(variable.free | (value == variable.fixed)),
            f"The true {name!r} differs from the constants that `fixed` declares.",
        )
    return variables


def _check_likelihood(sample: Sample) -> None:
    points, test = _spread(sample), sample.problem.test
    draws = sample.draws(points)
    together = sample.model.log_likelihood(draws, test)
    require(
        isinstance(together, xr.DataArray) and together.sizes.get("draw") == len(points),
        f"log_likelihood gave {getattr(together, 'sizes', type(together).__name__)} for "
        f"{len(points)} draws. Return a DataArray over (draw, test unit).",
    )
    apart = np.concatenate([sample.log_likelihood([point], test) for point in points])
    require(
        np.isfinite(apart[0]).all(),
        "log_likelihood is not finite at the truth, for data that generate drew from it.",
    )
    require(
        _close(sample.log_likelihood(points, test), apart),
        "log_likelihood scores a draw differently alone and among others. Keep `draw` apart.",
    )
    try:
        turned = sample.model.log_likelihood(draws.transpose(), test.transpose())
        same = _close(turned.transpose(*together.dims), together)
    except (ValueError, IndexError):
        same = False
    require(same, "log_likelihood depends on the order of axes. Match arrays by dim name.")
    if (sums := own_sums(sample.model, draws, test)) is not None:
        require(
            _close(sums[0], apart.sum(axis=1)) and _close(sums[1], np.logaddexp.reduce(apart)),
            "likelihood_sums disagrees with log_likelihood. Fix it, or let it return None.",
        )


def _check_rows(sample: Sample, dim: str) -> None:
    """The likelihood must add up over `row_dim`, and the log joint must hold that likelihood."""
    points, train = _spread(sample), sample.problem.train
    require(dim in train.sizes, f"row_dim is {dim!r}, but the data's dims are {list(train.sizes)}.")
    if (half := train.sizes[dim] // 2) == 0:
        return
    first, second = train.isel({dim: slice(half)}), train.isel({dim: slice(half, None)})
    totals = [sample.log_likelihood(points, rows).sum(axis=1) for rows in (train, first, second)]
    require(
        _close(totals[0], totals[1] + totals[2]),
        f"log_likelihood does not add up over slices of {dim!r}. Remove row_dim, or fix that.",
    )
    joints = [[sample.model.log_joint(point, rows) for point in points] for rows in (train, first)]
    if None in joints[0] or any(dim in variable.dims for variable in sample.variables.values()):
        return
    gained = np.array(joints[0], float) - np.array(joints[1], float)
    require(
        _close(gained - gained[0] + totals[2][0], totals[2]),
        "log_joint and log_likelihood disagree about what more rows add. Give both one likelihood.",
    )


def _spread(sample: Sample) -> list[dict[str, np.ndarray]]:
    """The truth, and a point beside it for each variable."""
    moved = (sample.moved(name, 0.3, ...) for name in sample.variables)
    return [sample.truth, *moved]


def _close(one: np.ndarray | xr.DataArray, other: np.ndarray | xr.DataArray) -> bool:
    return one.shape == other.shape and np.allclose(one, other, 1e-6, 1e-6, equal_nan=True)
