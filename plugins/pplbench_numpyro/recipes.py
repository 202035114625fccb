"""Scripts that run a user's NumPyro model without pplbench."""

from pplbench import RecipeRequest

_GUIDES = {"meanfield": "AutoDiagonalNormal", "fullrank": "AutoMultivariateNormal"}
_FLAT = """\
from jax.flatten_util import ravel_pytree
from numpyro.infer.util import constrain_fn, initialize_model
first, potential, *_ = initialize_model(jax.random.key(1), program, model_kwargs=data)
valid, unravel = ravel_pytree(first.z)
jax_log_density = lambda x: -potential(unravel(x))"""
_CENTRE = "import numpy as np\ncentre = np.zeros(valid.size)"
_GRADIENT = """\
both = jax.jit(jax.value_and_grad(jax_log_density))
log_density_and_gradient = lambda x: tuple(map(np.array, both(x)))"""
_CONSTRAIN = """
constrain = lambda x: constrain_fn(program, (), data, unravel(x), return_deterministic=True)
draws = jax.vmap(jax.vmap(constrain))(points)"""


def recipe(request: RecipeRequest) -> str | None:
    # pplbench gives a subsampled plate all its rows, and NumPyro would not.
    if any("subsample_size" in source for source in request.sources.values()):
        return None
    run = _run(request)
    return run and f"import jax\nimport numpyro\nnumpyro.enable_x64()\n{request.loading}\n{run}"


def _run(request: RecipeRequest) -> str | None:
    sampling, args = request.sampling, request.infer_args
    if lines := sampling.get("jax_log_density"):
        return "\n".join([_FLAT, _CENTRE, lines, _CONSTRAIN])
    if lines := sampling.get("log_density_and_gradient"):
        return "\n".join([_FLAT, _CENTRE, _GRADIENT, lines, _CONSTRAIN])
    if request.method == "pathfinder":
        return f"""{_FLAT}
from blackjax.vi import pathfinder
normal, _ = pathfinder.approximate(jax.random.key(2), jax_log_density, valid\
{request.keywords(elbo_draws="num_samples")})
points = pathfinder.sample(jax.random.key(3), normal, {request.num_draws})[0][None]
{_CONSTRAIN}"""
    if request.method in _GUIDES:
        return f"""\
from numpyro.infer import SVI, Trace_ELBO, autoguide
guide = autoguide.{_GUIDES[request.method]}(program)
rate = lambda step: {args["lr"]} * (1 + jax.numpy.cos(jax.numpy.pi * step / {args["steps"]})) / 2
svi = SVI(program, guide, numpyro.optim.Adam(rate, b2={args["b2"]}), \
Trace_ELBO({args["num_particles"]}))
fit = svi.run(jax.random.key(1), {args["steps"]}, progress_bar=False, stable_update=True, **data)
draws = guide.sample_posterior(jax.random.key(2), fit.params, \
sample_shape=(1, {request.num_draws}), **data)"""
    return _mcmc(request) if request.method in ("nuts", "gibbs") else None


def _mcmc(request: RecipeRequest) -> str:
    args, settings = request.infer_args, request.keywords(thinning=None, init_radius=None)
    if "init_radius" in args:
        settings += f", init_strategy=numpyro.infer.init_to_uniform(radius={args['init_radius']})"
    thinning = int(args["thinning"])
    warmup, draws = request.num_warmup * thinning, request.num_draws * thinning
    options = f"num_warmup={warmup}, num_samples={draws}, num_chains={request.chains}"
    options += f", thinning={thinning}" * (thinning > 1)
    if request.method == "gibbs":
        kernel = f"kernel = numpyro.infer.DiscreteHMCGibbs(NUTS(program){settings})"
    else:  # NumPyro's own map back misses some of the supports that depend on other parameters.
        kernel = f"""\
from numpyro.infer.util import constrain_fn
kernel = NUTS(program{settings})
constrain = lambda z: constrain_fn(program, (), data, z, return_deterministic=True)"""
        options += ", postprocess_fn=constrain"
    return f"""\
from numpyro.infer import MCMC, NUTS
{kernel}
mcmc = MCMC(kernel, {options}, chain_method='sequential', progress_bar=False)
mcmc.run(jax.random.key(1), **data)
draws = mcmc.get_samples(group_by_chain=True)"""
