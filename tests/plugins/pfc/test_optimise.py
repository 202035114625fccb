"""Pyro's `mle` and `map`, on a program whose optima have closed forms."""

from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyro
import pyro.distributions as dist
import pytest

from pplbench.worker import Settings, Unavailable
from pplbench_pyro.optimise import Map, Mle

Y = np.random.default_rng(0).normal(2, 1, 50)
CLOCK = SimpleNamespace(paused=nullcontext)


class Program:
    rows = ("y",)

    @staticmethod
    def model(data):
        mean = pyro.sample("mean", dist.Normal(0.0, 0.2))
        rate = pyro.sample("rate", dist.Gamma(11.0, 5.0))
        pyro.sample("y", dist.Normal(mean, 1.0).expand(data["y"].shape).to_event(1), obs=data["y"])
        pyro.factor("y2", dist.Exponential(rate).log_prob(data["y"].abs()).sum())


def fit(method, data, seed=1, **infer_args):
    args = {"epochs": 100, "batch_size": 20, "patience": None} | infer_args
    settings = Settings(0, 1, args, {}, {}, 1, "float32", "cpu", None, {}, Path(), Path())
    inference = method(Program, settings)
    inference.compile(data)
    return inference.infer(seed, CLOCK)


@pytest.mark.parametrize(
    ("method", "mean", "rate"),
    [(Mle, Y.mean(), 50 / abs(Y).sum()), (Map, Y.sum() / 75, 60 / (5 + abs(Y).sum()))],
)
def test_minibatches_reach_the_closed_form(method, mean, rate):
    draws = fit(method, {"y": Y})
    assert draws.values["mean"] == pytest.approx([mean], rel=0.01)
    assert draws.values["rate"] == pytest.approx([rate], rel=0.01)
    assert draws.gradients == 300


def test_patience_keeps_the_best_epoch_and_a_given_rate_is_constant():
    data = {"y": Y + 5, "y_validation": np.full(5, 1.0)}
    draws = fit(Mle, data, lr=0.1, batch_size=50, patience=3)
    curve, kept = draws.extras["validation_log_likelihood"], draws.extras["kept_epoch"]
    assert 0 < kept == curve.argmax() == len(curve) - 4
    shorter = fit(Mle, data, lr=0.1, batch_size=50, epochs=kept + 1)
    assert shorter.values["mean"] == draws.values["mean"]
    with pytest.raises(Unavailable, match="needs validation rows"):
        fit(Mle, {"y": Y}, patience=3)
