"""Scripts that run a user's PyMC model without pplbench."""

import re

from pplbench import RecipeRequest

_STEPS = {
    "metropolis": "Metropolis",
    "slice": "Slice",
    "de_metropolis_z": "DEMetropolisZ",
    "binary_metropolis": "BinaryMetropolis",
    "categorical_gibbs": "CategoricalGibbsMetropolis",
}
_APPROXIMATIONS = {"meanfield": "advi", "fullrank": "fullrank_advi"}
_DRAWS = "draws = {name: array.values for name, array in trace.posterior.items()}"
_FLAT = """\
import numpy as np
from pymc.pytensorf import join_nonshared_inputs
point = model.initial_point()
centre = np.concatenate([value.ravel() for value in point.values()])
variables = model.free_RVs + model.deterministics
(logp, *values), flat = join_nonshared_inputs(point, \
[model.logp(), *model.replace_rvs_by_values(variables)], model.value_vars)"""
_TARGETS = {
    "jax_log_density": """\
from pymc.sampling.jax import get_jaxified_graph
graph = get_jaxified_graph([flat], [logp])
jax_log_density = lambda x: graph(x)[0]""",
    "log_density_and_gradient": """\
both = model.logp_dlogp_function(ravel_inputs=True)
log_density_and_gradient = lambda x: both([x], extra_vars={})""",
}
_CONSTRAIN = """
constrain = model.compile_fn(values, inputs=[flat], point_fn=False)
columns = zip(*[constrain(x) for x in np.concatenate(points)])
draws = {variable.name: np.reshape(column, points.shape[:2] + column[0].shape) \
for variable, column in zip(variables, columns)}"""


def recipe(request: RecipeRequest) -> str | None:
    if (run := _run(request)) is None:
        return None
    lines = ["import pymc as pm"]
    if mode := request.compile_args.get("mode", "").upper():
        # PyTensor's own mode "C" refuses any graph with a Python node.
        lines += ["import pytensor", f"pytensor.config.mode = {'CVM' if mode == 'C' else mode!r}"]
    model = "program if isinstance(program, pm.Model) else program(**data)"
    if re.search(rf"^def {request.attribute}\b", request.sources[request.file.name], re.M):
        model = "program(**data)"
    return "\n".join([*lines, request.loading, f"model = {model}", run])


def _run(request: RecipeRequest) -> str | None:
    if native := request.sampling.get("nutpie_model"):
        return f"nutpie_model = nutpie.compile_pymc_model(model)\n{native}"
    for need, target in _TARGETS.items():
        if need in request.sampling:
            return "\n".join([_FLAT, target, request.sampling[need], _CONSTRAIN])
    if request.method in _APPROXIMATIONS:
        return _fit(request)
    return _sample(request)


def _sample(request: RecipeRequest) -> str | None:
    method, args, before = request.method, request.infer_args, ""
    # `pm.sample` has no radius, and its steps take no lists for arrays.
    if "init_radius" in args or any(isinstance(args.get(k), list) for k in ("S", "scaling", "w")):
        return None
    options = {name: value for name, value in args.items() if name != "init"}
    keywords, init = request.keywords(init=None), args.get("init", "auto")
    if method == "nuts":
        step = ", nuts_sampler='pymc'" + f", init={init!r}" * (init != "auto")
        step += f", nuts={options!r}" if options else ""
    elif method == "gibbs":
        step = f", binary_gibbs_metropolis={options!r}" if options else ""
    elif method == "hmc":
        before = f"    starts, nuts = pm.init_nuts(init={init!r}, chains={request.chains}, \
tune={request.num_warmup}, random_seed=1)  # For its starts and its mass matrix.\n"
        step = f", initvals=starts, step=pm.HamiltonianMC(potential=nuts.potential{keywords})"
    elif method in _STEPS:
        step = f", step=pm.{_STEPS[method]}(model.free_RVs{keywords})"
    else:
        return None
    return f"""\
with model:
{before}\
    trace = pm.sample({request.num_draws}, tune={request.num_warmup}, chains={request.chains}, \
cores=1, random_seed=1{step})
{_DRAWS}"""


def _fit(request: RecipeRequest) -> str:
    args = request.infer_args
    particles = f", obj_n_mc={args['num_particles']}" if args["num_particles"] > 1 else ""
    return f"""\
import numpy as np
import pytensor
done = pytensor.shared(np.array(0.0))
rate = {args["lr"]} * (1 + pm.math.cos(np.pi * done / {args["steps"]})) / 2
with model:
    approximation = pm.fit({args["steps"]}, {_APPROXIMATIONS[request.method]!r}, random_seed=1, \
obj_optimizer=pm.adam(learning_rate=rate, beta2=0.99), more_updates={{done: done + 1}}{particles})
    trace = approximation.sample({request.num_draws}, random_seed=1)
{_DRAWS}"""
