"""Each sampler's lines for a recipe, by the name that a PPL's lines must define for them.

`log_density_and_gradient`, `jax_log_density`
    With `centre`, the vector around which chains start. The lines leave `points`.
`nutpie_model`, `bridgestan_model`
    What the library takes natively. The lines leave `draws`.
"""

from pathlib import Path
from textwrap import indent

from pplbench import RecipeRequest
from pplbench_samplers.thinning import thinning_of

_NUMPY, _JAX = "log_density_and_gradient", "jax_log_density"
_SLOWER = "# Each gradient passes through Python, so a small model is slower than was timed."
_FROM_JAX = f"""
{_SLOWER}
@jax.custom_vjp
def jax_log_density(x):
    return forward(x)[0]

def forward(x):
    return jax.pure_callback(log_density_and_gradient, (x.sum(), x), x)

jax_log_density.defvjp(forward, lambda gradient, weight: (weight * gradient,))
"""
# The words of the last nutpie for Python 3.11. Later ones take them too.
_MASS_MATRIX = {
    "low_rank": ", low_rank_modified_mass_matrix=True",
    "draw_diag": ", use_grad_based_mass_matrix=False",
}


def nutpie(request: RecipeRequest) -> dict[str, str]:
    args = request.infer_args
    low_rank = "low_rank" if args.get("low_rank_modified_mass_matrix") else ""
    settings = request.keywords(adaptation=None, low_rank_modified_mass_matrix=None)
    settings += _MASS_MATRIX.get(args.get("adaptation", low_rank), "")
    sizes = f"tune={request.num_warmup}, draws={request.num_draws}, chains={request.chains}"
    sample = f"import nutpie\ntrace = nutpie.sample(nutpie_model, {sizes}, seed=1{settings}"
    native = f"""{sample})
draws = {{name: array.values for name, array in trace.posterior.items()}}"""
    general = f"""
{_SLOWER}
import numpy as np
from nutpie.compiled_pyfunc import from_pyfunc
nutpie_model = from_pyfunc(centre.size, lambda: log_density_and_gradient, \
lambda *seeds: lambda x: {{'x': x}}, [np.dtype(float)], [centre.shape], ['x'], \
make_initial_point_fn=lambda seed: np.random.default_rng(seed).uniform(centre - 2, centre + 2))
{sample}, cores=1)
points = trace.posterior['x'].values"""
    return {"nutpie_model": native, _NUMPY: general}


def walnuts(request: RecipeRequest) -> dict[str, str]:
    warmup, draws = request.num_warmup, request.num_draws
    settings = f"""\
import numpy as np
import walnutpie
# Equal bounds, or it would stop when it thinks fit.
settings = dict(num_chains=1, min_warmup_iter={warmup}, max_warmup_iter={warmup}, \
min_sampling_iter={draws}, max_sampling_iter={draws}{request.keywords()})"""
    native = f"""{settings}
chains = [walnutpie.walnuts_stan(bridgestan_model, seed=seed, **settings)[0] \
for seed in range({request.chains})]
draws = {{name: np.array([chain[name] for chain in chains]) for name in chains[0].parameters}}"""
    general = f"""
{_starts(request, f"{_NUMPY}(x)[0]")}
{settings}
{_SLOWER}
points = np.concatenate([walnutpie.walnuts_pyfunc(log_density_and_gradient, inits=start, \
seed=seed, **settings) for seed, start in enumerate(starts)])"""
    return {"bridgestan_model": native, _NUMPY: general}


def blackjax_nuts(request: RecipeRequest) -> dict[str, str]:
    args, steps = request.infer_args, _tuning_steps(request)
    if not steps:
        return {}
    tuning = f"""\
warmup = blackjax.window_adaptation(blackjax.nuts, jax_log_density, \
is_mass_matrix_diagonal={not args["dense_mass"]}, initial_step_size={float(args["step_size"])}, \
target_acceptance_rate={args["target_accept_prob"]}, max_num_doublings={args["max_tree_depth"]})
(state, tuned), _ = warmup.run(keys[0], start, {steps})
sampler = blackjax.nuts(jax_log_density, tuned['step_size'], tuned['inverse_mass_matrix'], \
max_num_doublings={args["max_tree_depth"]})"""
    return _blackjax(request, tuning)


def mclmc(request: RecipeRequest) -> dict[str, str]:
    share = "0.3" if request.infer_args["diagonal_preconditioning"] else "1 / 3"
    tuning = f"""\
state, tuned, _ = blackjax.mclmc_find_L_and_step_size(\
mclmc_kernel=blackjax.mcmc.mclmc.build_kernel(), logdensity_fn=jax_log_density, \
num_steps={_tuning_steps(request)}, rng_key=keys[0], \
state=blackjax.mcmc.mclmc.init(start, jax_log_density, keys[1]), \
frac_tune1={share}, frac_tune2={share}, frac_tune3={share}{request.keywords(thinning=None)})
sampler = blackjax.mclmc(jax_log_density, **tuned._asdict())"""
    return _blackjax(request, tuning)


def adjusted_mclmc(request: RecipeRequest) -> dict[str, str]:
    args = request.infer_args
    if args["integration_steps"] != "auto":
        return _adjusted_mclmc_with_given_steps(request)
    tuning = f"""\
state, tuning, _ = warm_up(jax_log_density, start, keys[0], {_tuning_steps(request)}, \
{args["target_accept_prob"]}, {args["diagonal_preconditioning"]})
sampler = blackjax.base.SamplingAlgorithm(None, \
lambda key, state: transition(jax_log_density, tuning, key, state))"""
    # Read, since importing it would bring JAX into the main process.
    source = Path(__file__).with_name("microcanonical.py").read_text("utf-8")
    tuner = source.split('"""', 2)[2]  # After its docstring
    return {need: f"{tuner}\n{lines}" for need, lines in _blackjax(request, tuning).items()}


def _adjusted_mclmc_with_given_steps(request: RecipeRequest) -> dict[str, str]:
    args = request.infer_args
    mean = float(args["integration_steps"])
    tuning = f"""\
length = dynamic.make_random_trajectory_length_fn(True)
steps = lambda key, mean: length(key, jax.numpy.fmin(mean, {32 * mean}))
state, tuned, _ = blackjax.adjusted_mclmc_find_L_and_step_size(\
mclmc_kernel=dynamic.build_kernel(integration_steps_fn=steps), logdensity_fn=jax_log_density, \
num_steps={_tuning_steps(request)}, rng_key=keys[0], \
state=dynamic.init(start, jax_log_density, keys[1]), target={args["target_accept_prob"]}, \
frac_tune1=1 / 3, frac_tune2=1 / 3, target_num_integration_steps={mean}, \
diagonal_preconditioning={args["diagonal_preconditioning"]})
sampler = dynamic.as_top_level_api(jax_log_density, tuned.step_size, \
inverse_mass_matrix=tuned.inverse_mass_matrix, integration_steps_fn=steps, \
integration_steps_params=({mean},))"""
    imports = "from blackjax.mcmc import adjusted_mclmc_dynamic as dynamic"
    return {need: f"{imports}\n{lines}" for need, lines in _blackjax(request, tuning).items()}


def emcee(request: RecipeRequest) -> dict[str, str]:
    args = request.infer_args
    move = {"stretch": "StretchMove", "differential_evolution": "DEMove"}[args["move"]]
    lines = f"""
import emcee
def log_density(x):
    value = log_density_and_gradient(x)[0]
    return value if np.isfinite(value) else -np.inf

def first_walker(start):  # The walkers of one ensemble are not independent chains.
    walkers = max(8, {args["walkers_per_dim"]} * start.size)
    ensemble = emcee.EnsembleSampler(walkers, start.size, log_density, moves=emcee.moves.{move}())
    ensemble.run_mcmc(np.random.normal(start, {args["spread"]}, (walkers, start.size)), \
{request.num_warmup + request.num_draws}, thin_by={args["thinning"]})
    return ensemble.get_chain(discard={request.num_warmup})[:, 0]

np.random.seed(1)
{_starts(request, "log_density(x)")}
points = np.array([first_walker(start) for start in starts])"""
    return {_NUMPY: lines}


def _blackjax(request: RecipeRequest, tuning: str) -> dict[str, str]:
    """`tuning` goes from `start` and two `keys` to `state` and `sampler`."""
    thinning = thinning_of(request.infer_args)
    kept = f"[{thinning - 1}::{thinning}]" if thinning > 1 else ""
    lines = f"""
import blackjax
import jax
from blackjax.util import run_inference_algorithm
@jax.jit
def chain(seed, start):
    keys = jax.random.split(jax.random.key(seed), 3)
{indent(tuning, "    ")}
    _, path = run_inference_algorithm(keys[2], sampler, {request.num_draws * thinning}, state, \
transform=lambda state, info: state.position)
    return path{kept}

{_starts(request, f"{_JAX}(x)")}
points = np.array([chain(seed, start) for seed, start in enumerate(starts)])"""
    return {_JAX: lines, _NUMPY: f"jax.config.update('jax_enable_x64', True)\n{_FROM_JAX}{lines}"}


def _tuning_steps(request: RecipeRequest) -> int:
    return request.num_warmup * thinning_of(request.infer_args)


def _starts(request: RecipeRequest, density_at_x: str) -> str:
    """Like Stan, it tries up to 100 points for each chain."""
    chains = request.chains
    return f"""\
import numpy as np
rng = np.random.default_rng(1)
tries = (rng.uniform(centre - 2, centre + 2) for _ in range({100 * chains}))
starts = [next(x for x in tries if np.isfinite({density_at_x})) for _ in range({chains})]"""
