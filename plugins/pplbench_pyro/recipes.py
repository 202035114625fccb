"""Scripts that run a user's Pyro model without pplbench."""

import ast
from collections.abc import Iterable, Iterator

from pplbench import RecipeRequest

_GUIDES = {"meanfield": "AutoDiagonalNormal", "fullrank": "AutoMultivariateNormal"}
_TARGET = """\
from pyro.infer.mcmc.util import initialize_model
first, potential, transforms, _ = initialize_model(program, model_kwargs=data{jit})
sizes = [site.numel() for site in first.values()]
centre = np.zeros(sum(sizes))

def unravel(x):
    parts = zip(first.items(), x.split(sizes, -1))
    return {{name: part.reshape(x.shape[:-1] + site.shape) for (name, site), part in parts}}

def log_density_and_gradient(x):
    x = torch.tensor(np.array(x), requires_grad=True)
    try:
        value = -potential(unravel(x))
    except torch.linalg.LinAlgError:
        return -np.inf, np.zeros(centre.size)
    return value.item(), torch.autograd.grad(value, x)[0].numpy()
"""
_CONSTRAIN = """
draws = {name: transforms[name].inv(site).numpy() \
for name, site in unravel(torch.tensor(points)).items()}"""


def recipe(request: RecipeRequest) -> str | None:
    # pplbench gives a subsampled plate all its rows, and Pyro would not.
    if any("subsample_size" in source for source in request.sources.values()):
        return None
    if (run := _run(request)) is None:
        return None
    indexes = sorted({k for k in _indexes(request.sources.values()) if repr(k) in request.loading})
    dtype = f"None if name in {indexes!r} else float" if indexes else "float"
    return f"""\
import numpy as np
import pyro
import torch
torch.set_default_dtype(torch.float64)
pyro.enable_validation(False)
pyro.set_rng_seed(1)
{request.loading}

def tensors(value, name=None):  # Only indexes stay whole: PyTorch would round what meets them.
    if isinstance(value, dict):
        return {{key: tensors(item, key) for key, item in value.items()}}
    if not isinstance(value, np.ndarray):
        return value
    return torch.tensor(value, dtype=bool if value.dtype == bool else {dtype})

data = tensors(data)
{run}"""


def _run(request: RecipeRequest) -> str | None:
    args, traced = request.infer_args, request.compile_args.get("jit")
    if lines := request.sampling.get("log_density_and_gradient"):
        jit = ", jit_compile=True, skip_jit_warnings=True" if traced else ""
        return "\n".join([_TARGET.format(jit=jit), lines, _CONSTRAIN])
    if request.method == "nuts":
        settings = request.keywords(init_radius=None)
        if "init_radius" in args:
            strategy = f"pyro.infer.autoguide.init_to_uniform(radius={args['init_radius']})"
            settings += f", init_strategy={strategy}"
        settings += ", jit_compile=True, ignore_jit_warnings=True" if traced else ""
        return f"""\
from pyro.infer import MCMC, NUTS
chains = []
for _ in range({request.chains}):
    mcmc = MCMC(NUTS(program{settings}), {request.num_draws}, warmup_steps={request.num_warmup})
    mcmc.run(**data)
    chains.append(mcmc.get_samples())
draws = {{name: np.array([chain[name].numpy() for chain in chains]) for name in chains[0]}}"""
    if request.method in _GUIDES:
        steps = args["steps"]
        return f"""\
from pyro.infer import SVI, Trace_ELBO, autoguide
guide = autoguide.{_GUIDES[request.method]}(program)
adam = pyro.optim.ClippedAdam({{'lr': {args["lr"]}, 'lrd': 0.003 ** (1 / {steps}), \
'betas': (0.9, 0.99), 'clip_norm': np.inf}})
svi = SVI(program, guide, adam, Trace_ELBO({args["num_particles"]}))
for _ in range({steps}):
    svi.step(**data)
with torch.no_grad():
    each = [guide(**data) for _ in range({request.num_draws})]
draws = {{name: np.array([[draw[name].numpy() for draw in each]]) for name in each[0]}}"""
    return None


def _indexes(sources: Iterable[str]) -> Iterator[str]:
    """The names that the code indexes with, as `group` in `a[group]` or `a[data["group"]]`."""
    for node in (node for source in sources for node in ast.walk(ast.parse(source))):
        if isinstance(node, ast.Subscript) and not isinstance(node.slice, ast.Constant):
            for part in ast.walk(node.slice):
                if isinstance(part, ast.Name):
                    yield part.id
                elif isinstance(part, ast.Constant) and isinstance(part.value, str):
                    yield part.value
