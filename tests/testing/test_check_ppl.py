import pytest

from pplbench.testing import check_ppl, check_program
from pplbench.worker import Unavailable

SLOW = pytest.mark.slow
EXACT = {"class": "exact"}
EAGER = """
import heavy
from pplbench import PPL, Method, hookimpl
@hookimpl
def pplbench_ppls():
    return [PPL("eager", [Method("exact", "nowhere:Exact")], packages=["heavy"])]
"""


def test_a_sound_method_passes(planted_spec):
    check_ppl(planted_spec(mine=("right", EXACT)))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("transposes", r"shape \(3, 500\), not \(500, 3\)"),
        ("ignores_seed", "two seeds gave the same draws"),
        pytest.param("keeps_state", "different draws in two trials", marks=SLOW),
        pytest.param("differs_by_process", "different draws in two workers", marks=SLOW),
        pytest.param("ignores_bind", "stayed the same after `bind`", marks=SLOW),
        ("caches", "A cache of results"),
        pytest.param("compiles_late", "Finish all compilation", marks=SLOW),
        ("fills_later", r"\['mu'\] changed after the timer's stop"),
        ("works_on", "worked on for .* after the timer's stop"),
    ],
)
def test_a_planted_fault_is_rejected(planted_spec, fault, message):
    with pytest.raises(AssertionError, match=f"^mine: .*{message}"):
        check_ppl(planted_spec(mine=("right", EXACT | {"infer_args": {"fault": fault}})))


def test_a_plugin_that_imports_its_library_is_rejected(planted_spec, package):
    package("heavy", "")
    package("eager", EAGER, entry_points_txt="[pplbench]\neager = eager\n")
    with pytest.raises(AssertionError, match="registering the plugins imports heavy"):
        check_ppl(planted_spec(mine=("eager", EXACT)))


@pytest.mark.parametrize("check", [check_ppl, check_program])
def test_what_cannot_run_does_not_pass(toy_spec, check):
    with pytest.raises(Unavailable, match="no-such-package"):
        check(toy_spec(method="absent"))


def test_sound_programs_and_a_declared_difference_pass(planted_spec):
    check_program(planted_spec(**{p: (p, EXACT) for p in ("right", "right_unseen", "declared")}))


@pytest.mark.parametrize("ppl", ["wrong", "wrong_unseen"])
def test_a_program_with_the_wrong_prior_is_rejected(planted_spec, ppl):
    with pytest.raises(AssertionError, match=r"^mine: .*\bmu\b"):
        check_program(planted_spec(good=("right", EXACT), mine=(ppl, EXACT)))
