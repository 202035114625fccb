import pytest

import pplbench
from pplbench.registry.discovery import discover

NAMES = [
    "logistic_regression",
    "robust_regression",
    "noisy_or_topic",
    "crowd_sourced_annotation",
    "n_schools",
]


@pytest.fixture(scope="session", params=NAMES)
def example(request):
    """Each model's name and its example arguments."""
    return request.param, dict(discover().model(request.param).example)


@pytest.fixture(scope="session")
def model(example):
    name, args = example
    return pplbench.get_model(name, **args)
