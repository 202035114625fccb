"""Every flag that a result can carry: when it is raised, what it means, and what it costs."""

from collections.abc import Callable
from dataclasses import dataclass

from pplbench.records.result import Result
from pplbench.stats.accuracy import is_bias
from pplbench.stats.diagnostics import ESS_NEEDED, Diagnostics


@dataclass(frozen=True)
class Signs:
    """What flags are raised on."""

    result: Result
    diagnostics: Diagnostics
    finite: bool
    """Whether all draws and their likelihoods are."""


@dataclass(frozen=True)
class Flag:
    raised: Callable[[Signs], object]
    meaning: str
    unranked_as: str | None = None
    """If it costs a fit its rank, how the verdict says so."""


# The gravest first, since a verdict names only one.
FLAGS = {
    "different_model": Flag(
        lambda signs: signs.result.same_model.status == "different",
        "the program does not define the model",
        "a different model",
    ),
    "non_finite": Flag(
        lambda signs: not signs.finite,
        "draws or their likelihoods are NaN or infinite",
        "draws not finite",
    ),
    "stuck": Flag(lambda signs: signs.diagnostics.stuck, "a chain never moved", "stuck"),
    "duplicate_chains": Flag(
        lambda signs: signs.diagnostics.duplicate_chains,
        "chains repeat one another",
        "duplicate chains",
    ),
    "biased": Flag(
        lambda signs: is_bias(signs.result.accuracy.p_value),
        "the draws differ from the reference by more than chance",
        "biased",
    ),
    "wrong_shape": Flag(
        lambda signs: is_bias(signs.result.shape.p_value),
        "a tail, a mode or another region has too many or too few draws",
        "wrong shape",
    ),
    "not_converged": Flag(
        lambda signs: not signs.diagnostics.converged,
        f"the chains disagree beyond chance, or an ESS is under {ESS_NEEDED}",
        "not converged",
    ),
    "divergences": Flag(
        lambda signs: signs.result.divergences, "the sampler diverged after warm-up"
    ),
}
DISQUALIFYING = [name for name, flag in FLAGS.items() if flag.unranked_as]


def disqualifying(result: Result) -> list[str]:
    """Its flags that cost it a rank. A bias does not, if it is shown to be small."""
    harmless = ["biased"] * shown_accurate(result)
    return [flag for flag in DISQUALIFYING if flag in result.flags and flag not in harmless]


def shown_accurate(result: Result) -> bool:
    most, threshold = result.accuracy.most_error, result.accuracy.threshold
    return most is not None and threshold is not None and most < threshold


def raised_flags(signs: Signs) -> list[str]:
    """In a row's order: by name, with `different_model` last."""
    names = (name for name, flag in FLAGS.items() if flag.raised(signs))
    return sorted(names, key=lambda name: (name == "different_model", name))
