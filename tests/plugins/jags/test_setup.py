import pytest

from pplbench import InputError, Translation
from pplbench_jags.plugin import pplbench_ppls


def test_the_original_class_translates():
    translate, infer_args = pplbench_ppls()[0].translate, {"RNG_name": "base::Wichmann-Hill"}
    assert translate("MCMC", infer_args) == Translation("gibbs", infer_args)
    with pytest.raises(InputError, match=r"inference\.MCMC"):
        translate("VI", {})
