from pathlib import Path

import pytest

from pplbench import InputError
from pplbench.testing import check_model
from tests.support import SUPPORT

ROOT = Path(__file__).parents[2]


def spec(model, **args):
    plugin = SUPPORT / "planted" / "models.py"
    return {"plugins": [str(plugin)], "model": {"class": model, "args": args}}


def test_sound_models_pass():
    check_model(spec("mixture", n=10_000))
    check_model(spec("mixture", n=3))
    check_model(spec("regression"), outcome="Y")
    check_model(ROOT / "examples" / "local_model" / "spec.json")


@pytest.mark.parametrize("n", [10_000, 200])
@pytest.mark.parametrize("fault", ["one_per_batch", "one_for_all"])
def test_a_mixture_component_shared_by_all_items_is_rejected(fault, n):
    with pytest.raises(AssertionError, match="draw every latent value afresh for each unit"):
        check_model(spec("mixture", n=n, fault=fault))


def test_a_likelihood_without_its_constant_is_rejected():
    with pytest.raises(AssertionError, match=r"sums to 2\.[45]"):
        check_model(spec("mixture", fault="no_constant"))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("unseeded", "two different results"),
        ("one_seed", "same data for every seed"),
        ("copied_test", "a copy of the training data"),
        ("partial_truth", "lacks the variable 'sd'"),
        ("wrong_size", r"'beta' has dims \{'feature': 2\}, but .* \{'feature': 3\}"),
        ("wrong_support", "'beta' lies outside its declared support"),
        ("unlabelled", "Return a DataArray"),
        ("by_position", "order of axes"),
        ("mixes_draws", "alone and among others"),
        ("mixes_rows", "does not add up over slices of 'item'"),
        ("other_joint", "log_joint and log_likelihood disagree"),
        ("variance_as_sd", "likelier with sd moved"),
        ("heavy_tails", "likelier with sd moved"),
        ("flipped_sign", "likelier with beta times -1"),
        ("averaged_sums", "likelihood_sums disagrees"),
        ("swapped", "generate and log_likelihood disagree"),
    ],
)
def test_a_planted_fault_is_rejected(fault, message):
    with pytest.raises(AssertionError, match=message):
        check_model(spec("regression", fault=fault))


def test_an_unknown_outcome_is_refused():
    with pytest.raises(InputError, match="Did you mean 'Y'"):
        check_model(spec("regression", n=2), outcome="y")
