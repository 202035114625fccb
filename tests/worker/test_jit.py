"""What JAX compiles inside a sampler's own function is not inference."""

import pytest

pytestmark = pytest.mark.ppl

SAMPLERS = """
import time

import numpy as np

def draws(target, num_draws, seed):
    return np.random.default_rng(seed).normal(size=(num_draws, target.dim))

def traces_slowly(target, *, num_warmup, num_draws, seed):
    import jax

    @jax.jit
    def inner(x):
        time.sleep(0.25)
        return x + 1

    def outer(x):
        time.sleep(0.25)
        return inner(x)

    jax.jit(outer)(1.0)
    time.sleep(0.1)
    return draws(target, num_draws, seed)

def computes_while_it_compiles(target, *, num_warmup, num_draws, seed):
    import jax

    def slow(x):
        return jax.lax.fori_loop(0, 20_000_000, lambda i, x: jax.numpy.sin(x) + 1, x)

    def traced(x):
        time.sleep(1)
        return x

    compiled = jax.jit(slow).lower(np.ones(1)).compile()
    started = time.perf_counter()
    compiled(np.ones(1)).block_until_ready()
    alone = time.perf_counter() - started
    jax.jit(traced)(compiled(np.ones(1)))
    return draws(target, num_draws, seed), {"alone": np.full(num_draws, alone)}
"""


def _run(run_spec, tmp_path, name, trials):
    (tmp_path / "own.py").write_text(SAMPLERS)
    (tmp_path / "m.stan").write_text("parameters { vector[2] x; } model { x ~ std_normal(); }")
    inference = {"class": f"{tmp_path}/own.py:{name}", "backend": "stanli"}
    entry = {"name": "stan", "program": f"{tmp_path}/m.stan", "inference": inference}
    return run_spec({"model": {"class": "custom"}, "ppls": [entry], "trials": trials})


def test_tracing_moves_to_compile_s_and_counts_once(run_spec, tmp_path):
    run = _run(run_spec, tmp_path, "traces_slowly", 3)
    [row] = run.rows
    assert 3 * 0.5 <= row["jit_s"] < row["compile_s"] and min(row["trial_s"]) >= 0.1
    assert min(row["trial_s"]) < row["jit_s"] / 3


def test_work_in_the_background_is_still_timed(run_spec, tmp_path):
    run = _run(run_spec, tmp_path, "computes_while_it_compiles", 3)
    [row] = run.rows
    alone = run.to_arviz(row["label"])["sample_stats"]["alone"].to_numpy()[1:, 0]
    assert sum(row["trial_s"][1:]) > 1.3 * alone.sum()
