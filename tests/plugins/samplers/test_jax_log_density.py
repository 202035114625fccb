import jax
import jax.numpy as jnp
import numpy as np
import pytest

from pplbench.worker.own_sampler import OwnSampler
from tests.plugins.ppl_contract import trial
from tests.plugins.samplers.stand_in import DATA, PRECISION, InC, InPython, settings_of

POINTS = np.random.default_rng(0).normal(size=(4, 5, 3))
SLOPES = (DATA["mean"] - POINTS) @ PRECISION
VALUES = np.sum(SLOPES * (POINTS - DATA["mean"]), axis=-1) / 2


def _log_density(mean, x):
    return -(x - mean) @ PRECISION @ (x - mean) / 2


class InJax(InPython):
    def jax_log_density(self):
        jax.config.update("jax_enable_x64", True)
        return jax.tree_util.Partial(_log_density, self.state[:3])


def used(posterior, use):
    """What `use` makes of the function, and the densities and gradients that were counted."""
    found = []

    def sample(target, *, num_warmup, num_draws, seed):
        found.append(jax.device_get(use(target.jax_log_density)))
        return target.initial_point[None]

    sampler = OwnSampler(None, settings_of(), posterior, sample)
    sampler.compile(DATA)
    result = trial(sampler, DATA, 1)
    return found[-1], (result["extras"]["density_calls"], result["gradients"])


def _looped(f):
    def climb(carry):
        return carry[0] + 1, carry[1] + 0.1 * jax.grad(f)(carry[1])

    return jax.lax.while_loop(lambda carry: carry[0] < 7, climb, (0, POINTS[0, 0]))[1]


def _climbed():
    x = POINTS[0, 0]
    for _ in range(7):
        x = x + 0.1 * PRECISION @ (DATA["mean"] - x)
    return x


USES = {
    "plain": (lambda f: f(POINTS[0, 0]), VALUES[0, 0], (1, None)),
    "jit": (lambda f: jax.jit(f)(POINTS[0, 0]), VALUES[0, 0], (1, None)),
    "grad": (lambda f: jax.grad(f)(POINTS[0, 0]), SLOPES[0, 0], (0, 1)),
    "forward": (lambda f: jax.jacfwd(f)(POINTS[0, 0]), SLOPES[0, 0], (0, 1)),
    "vmap twice": (lambda f: jax.jit(jax.vmap(jax.vmap(f)))(POINTS), VALUES, (20, None)),
    "vmap of columns": (lambda f: jax.vmap(f, 1)(POINTS[0].T), VALUES[0], (5, None)),
    "vmap of grad": (lambda f: jax.jit(jax.vmap(jax.grad(f)))(POINTS[0]), SLOPES[0], (0, 5)),
    "grad of vmap": (
        lambda f: jax.grad(lambda xs: 2 * jax.vmap(jax.jit(f))(xs).sum())(POINTS[0]),
        2 * SLOPES[0],
        (0, 5),
    ),
    "grad of scan": (
        lambda f: jax.grad(lambda xs: jax.lax.map(f, xs).sum())(POINTS[0]),
        SLOPES[0],
        (0, 5),
    ),
    "loop": (_looped, _climbed(), (0, 7)),
    "both": (
        lambda f: jax.jit(lambda x, y: f(x) * jax.grad(f)(y))(*POINTS[0, :2]),
        VALUES[0, 0] * SLOPES[0, 1],
        (1, 1),
    ),
    "branch": (
        lambda f: jax.jit(lambda go, x: jax.lax.cond(go, f, jnp.sum, x))(False, POINTS[0, 0]),
        POINTS[0, 0].sum(),
        (0, None),
    ),
}


@pytest.mark.parametrize("posterior", [InC, InPython, InJax])
@pytest.mark.parametrize("how", USES)
def test_values_and_counts(posterior, how):
    use, expected, counts = USES[how]
    found, counted = used(posterior, use)
    np.testing.assert_allclose(found, expected, rtol=1e-12)
    assert counted == counts


@pytest.mark.parametrize("posterior", [InC, InJax])
def test_what_cannot_be_counted_or_read_is_refused(posterior):
    with pytest.raises(ValueError, match=r"shape \(2,\), not \(3,\)"):
        used(posterior, lambda f: f(np.zeros(2)))
    with pytest.raises(ValueError, match="cannot be differentiated"):
        used(posterior, lambda f: jax.hessian(f)(np.zeros(3)))


def test_the_first_trial_is_in_double_precision_like_the_rest():
    def sample(target, *, num_warmup, num_draws, seed):
        x = jax.random.normal(jax.random.key(seed), (3,))
        return jax.jit(jax.grad(lambda x: target.jax_log_density(x)))(x)[None]

    jax.config.update("jax_enable_x64", False)
    sampler = OwnSampler(None, settings_of(), InC, sample)
    sampler.compile(DATA)
    first, again = (trial(sampler, DATA, 1) for _ in range(2))
    np.testing.assert_array_equal(first["values"]["x"], again["values"]["x"])
    assert first["gradients"] == again["gradients"] == 1
