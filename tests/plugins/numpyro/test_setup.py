import pytest

import pplbench
from pplbench.registry.discovery import discover


def test_the_originals_class_keeps_the_options_that_change_draws():
    translate = discover().ppl("numpyro").translate
    meaning = translate("MCMC", {"algorithm": "NUTS", "progress_bar": False, "thinning": 2})
    assert (meaning.method, meaning.infer_args) == ("nuts", {"thinning": 2})
    for name, args in (("VI", {}), ("MCMC", {"algorithm": "HMC"})):
        with pytest.raises(pplbench.InputError, match="Use"):
            translate(name, args)
