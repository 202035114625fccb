"""A test in a PPL's folder is marked `ppl`, unless its file is one of those that need none."""

from importlib.util import find_spec
from pathlib import Path

import pytest

from pplbench_stan.configure import start_stanli

pytest.register_assert_rewrite("tests.plugins.ppl_contract")

_HERE = Path(__file__).parent
_PPL_FOLDERS = {"beanmachine", "jags", "numpyro", "pfc", "pymc", "pyro", "samplers", "stan"}
_WITHOUT_PPL = ("test_setup.py", "stan/test_data.py", "stan/test_cache.py")


def _needs_ppl(path):
    in_folder = path.parent.parent == _HERE and path.parent.name in _PPL_FOLDERS
    return in_folder and path.match("test_*.py") and not any(map(path.match, _WITHOUT_PPL))


def pytest_configure(config):
    if find_spec("stanli") and not config.getoption("no_ppl"):
        start_stanli()  # Some tests use it in this process, after others have used JAX.


def pytest_itemcollected(item):
    if _needs_ppl(item.path):
        item.add_marker(pytest.mark.ppl)


def pytest_ignore_collect(collection_path, config):
    # Deselecting would come too late: some of these files import PyTorch.
    return (config.getoption("no_ppl") and _needs_ppl(collection_path)) or None
