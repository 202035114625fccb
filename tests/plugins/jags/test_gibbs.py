from contextlib import closing, contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import array_shapes

import pplbench
from pplbench.worker import Unavailable
from pplbench_jags.formats import coarsely_rounded
from pplbench_jags.gibbs import Gibbs
from pplbench_jags.locate import locate
from pplbench_jags.terminal import JagsError, Terminal
from pplbench_n_schools.programs import jags as schools
from tests.plugins.stan import direct

NORMAL = "model { x ~ dnorm(0, 1)\n y ~ dnorm(x, 1) }"
SLICED = "model { x ~ dt(0, 1, 3)\n y ~ dnorm(x, 1) }"


@pytest.fixture(scope="module")
def gibbs(tmp_path_factory):
    tools = {"jags": direct.tool_path("jags")}

    def make(program, infer_args=(), **changes):
        scratch = tmp_path_factory.mktemp("jags") / "my runs" / "é 1"
        scratch.mkdir(parents=True)
        infer_args = {"RNG_name": "base::Mersenne-Twister", **dict(infer_args)}
        changes = {"shapes": {"x": ()}, "tools": tools, "infer_args": infer_args} | changes
        program = SimpleNamespace(source=program) if isinstance(program, str) else program
        return closing(Gibbs(program, direct.settings(scratch, **changes)))

    return make


def test_a_trial_depends_on_its_seed_and_generator_alone(gibbs):
    with gibbs(SLICED) as method, gibbs(SLICED, {"RNG_name": "base::Super-Duper"}) as other:
        method.compile({"y": 1.0})
        other.compile({"y": 1.0})
        first, second, again = (direct.infer(method, s).values["x"] for s in (1, 2**31 - 1, 1))
        assert (first == again).all()
        assert (first != second).all()
        assert (first != direct.infer(other, 1).values["x"]).all()


def test_binding_rebuilds_the_graph(gibbs):
    with gibbs(NORMAL, num_warmup=0, num_draws=4001) as method:
        method.compile({"y": 2.0, "text": "unused"})
        method.bind({"y": -6.0})
        x = direct.infer(method, 1).values["x"]
    assert x.shape == (4001,)
    assert abs(x.mean() + 3) < 4 * np.sqrt(0.5 / 4001)


@pytest.mark.parametrize("source", [NORMAL, SLICED], ids=["conjugate", "adaptive"])
def test_only_initialising_and_iterating_are_timed(gibbs, monkeypatch, source):
    timed, untimed, ticks, run = [], [], [], Terminal.run
    logs = [untimed]

    @contextmanager
    def paused():
        logs.append(untimed)
        yield
        logs.pop()

    def recorded(terminal, command):
        logs[-1].append(command.split()[0])
        return run(terminal, command)

    monkeypatch.setattr(Terminal, "run", recorded)
    with gibbs(source, num_warmup=25, num_draws=33) as method:
        method.compile({"y": 1.0})
        logs.append(timed)
        for seed in (1, 2):
            method.infer(seed, SimpleNamespace(tick=ticks.append, paused=paused))
            # JAGS numbers each draw by its iteration, so the warm-up really ran.
            assert np.loadtxt(method.folder / "CODAchain1.txt")[0, 0] == 26
    assert set(timed) == {"initialize", "forceadapt", "monitor", "update"}
    assert (untimed.count("compile"), untimed.count("coda")) == (2, 2)
    assert 25 in ticks and ticks[-1] == 58


@settings(max_examples=10)
@given(array_shapes(min_dims=0, max_dims=3, max_side=3))
def test_arrays_reach_jags_exactly_and_come_back_in_their_shape(gibbs, shape):
    rng = np.random.default_rng(len(shape))
    size = rng.choice([-1, 1], shape) * 10.0 ** rng.integers(-3, 30, shape)
    a = size * (1 + rng.uniform(1e-10, 1e-9, shape))
    elements = (str([i + 1 for i in index]) if shape else "" for index in np.ndindex(shape))
    relations = "".join(f"x{i} <- (a{i} - size{i}) / size{i}\n" for i in elements)
    source = f"model {{ {relations} z ~ dnorm(0, 1) }}"
    with gibbs(source, shapes={"x": shape}, num_warmup=0, num_draws=2) as method:
        method.compile({"a": a, "size": size})
        x = direct.infer(method, 1).values["x"]
    assert x.shape == (2, *shape)
    np.testing.assert_allclose(x[1], (a - size) / size, rtol=1e-5)


@pytest.mark.parametrize(
    ("source", "infer_args", "message"),
    [
        ("model { x ~ }", {}, "syntax error on line 1"),
        ("model { x ~ dnorm(mu, 1) }", {}, "Unknown variable mu"),
        ("model { z ~ dnorm(y, 1) }", {}, "monitor for x"),
        ("model { x ~ dunif(0, 1)\n y ~ dunif(0, x) }", {}, "inconsistent with parents"),
        (NORMAL, {"modules": ["absent"]}, "absent"),
    ],
)
def test_errors_come_in_jags_own_words(gibbs, source, infer_args, message):
    with gibbs(source, infer_args) as method, pytest.raises(JagsError, match=f": .*{message}"):
        method.compile({"y": 2.0})
        direct.infer(method, 1)


def test_indexes_are_shifted_in_a_copy_and_unshifted_ones_are_refused(gibbs):
    model = pplbench.get_model("n_schools", n=6, num_states=3)
    train = model.generate(0).train
    train.attrs["state_idx"] = np.array([0, 1, 2])
    data = model.inputs(train)
    assert schools.inputs(data)["state_idx"].tolist() == [1, 2, 3]
    assert data["state_idx"].tolist() == [0, 1, 2]
    unshifted = SimpleNamespace(source=schools.source, modules=schools.modules)
    with gibbs(unshifted) as method, pytest.raises(JagsError, match="out of range"):
        method.compile(data)


def test_modules_and_factories_choose_the_samplers(run_spec):
    entries = {"glm": {}, "plain": {"modules": []}}
    ppls = [
        {"name": "jags", "inference": {"class": "inference.MCMC", "infer_args": infer_args}}
        | {"legend": {"name": label}}
        for label, infer_args in entries.items()
    ]
    model = {"class": "logistic_regression", "args": {"n": 40, "k": 2}}
    run = run_spec({"model": model, "iterations": 40, "trials": 1, "ppls": ppls})
    assert run.extras("glm")[0]["samplers"] == {"glm::Generic": 3}
    assert run.extras("plain")[0]["samplers"] == {"base::RealSlicer": 3}


def test_draws_that_six_digits_cannot_hold_are_reported(gibbs, caplog):
    with gibbs("model { x ~ dnorm(y, 1) }") as method:
        method.compile({"y": 1e4 / 3})
        direct.infer(method, 1)
        assert not caplog.text
        method.bind({"y": 1e7 / 3})
        direct.infer(method, 1)
    assert "spread of x" in caplog.text
    assert not coarsely_rounded(np.array([[0.0, 1, 7], [0, 1, 7]]))


def test_single_precision_is_refused(gibbs):
    with pytest.raises(Unavailable, match="float64"):
        gibbs(NORMAL, dtype="float32")


def test_a_jags_on_path_is_found_past_an_old_one(tmp_path, monkeypatch):
    real = direct.tool_path("jags")
    (old := tmp_path / "jags").write_text("#!/bin/sh\necho Welcome to JAGS 3.4.0 on Monday\n")
    old.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert locate(tmp_path / "none") is None
    monkeypatch.setenv("PATH", f"{tmp_path}:{real.parent}")
    found = locate(tmp_path / "none")
    assert (found.path, found.version[:2]) == (real, "4.")
