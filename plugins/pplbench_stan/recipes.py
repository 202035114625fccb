"""Scripts that run a user's Stan file without pplbench."""

import re

from pplbench import RecipeRequest
from pplbench_stan.names import CMDSTANPY_NAMES, PYSTAN_NAMES, STANLI_NAMES
from pplbench_stan.toolchain import cmdstan_make, make_can_name

_NUTPIE = """\
import json
import nutpie
from nutpie.compile_stan import CompiledStanModel
library = nutpie._lib.StanLibrary(bridgestan_model.lib_path)
nutpie_model = CompiledStanModel(dims=None, _coords=None, code='', data=None, library=library, \
model=None).with_data(**json.loads(bridgestan_model.data))"""
_TARGET = """\
import numpy as np
import stanio
centre = np.zeros(bridgestan_model.param_unc_num())

def log_density_and_gradient(x):
    try:
        return bridgestan_model.log_density_gradient(np.array(x))
    except RuntimeError:  # The program rejects this point.
        return -np.inf, np.zeros(centre.size)
"""
_CONSTRAIN = """
blocks = dict(include_tp=True, include_gq=True)
stan_rng = bridgestan_model.new_rng(1)
rows = np.apply_along_axis(bridgestan_model.param_constrain, -1, points, rng=stan_rng, **blocks)
header = stanio.parse_header(','.join(bridgestan_model.param_names(**blocks)))
draws = stanio.stan_variables(header, rows)"""


def recipe(request: RecipeRequest) -> str | None:
    if any(request.compile_args.values()):
        return None
    if request.sampling:
        return _under_sampler(request)
    return {"stanli": _stanli, "pystan": _pystan, "cmdstan": _cmdstan}[str(request.backend)](
        request
    )


def _stanli(request: RecipeRequest) -> str:
    loading, data = _data(request)
    return f"""\
import stanli
{loading}
model = stanli.Model({request.path!r}, data={data})
fit = model.sample(chains={request.chains}, warmup={request.num_warmup}, \
samples={request.num_draws}, seed=1{request.keywords(**STANLI_NAMES)})
draws = {{name: fit.draws(name) for name in fit.variables}}"""


def _pystan(request: RecipeRequest) -> str | None:
    if len(request.sources) > 1:  # PyStan cannot #include.
        return None
    return f"""\
from pathlib import Path
import numpy as np
import stan
{request.loading}
code = Path({request.path!r}).read_text('utf-8-sig', 'replace')
model = stan.build(code, data, random_seed=1)
fit = model.sample(num_chains={request.chains}, num_warmup={request.num_warmup}, \
num_samples={request.num_draws}{request.keywords(metric=None, **PYSTAN_NAMES)})
# PyStan puts the draws last, with the chains in turn.
draws = {{name: np.moveaxis(fit[name].reshape(*dims, {request.num_draws}, {request.chains}), \
(-1, -2), (0, 1)) for name, dims in zip(fit.param_names, fit.dims)}}"""


def _cmdstan(request: RecipeRequest) -> str | None:
    loading, data = _data(request)
    lines, file, compiler = ["import cmdstanpy", loading], repr(request.path), ""
    if home := request.tools.get("cmdstan"):
        make, variables = cmdstan_make(home)
        lines += [f"cmdstanpy.set_cmdstan_path({str(home)!r})"]
        lines += [f"cmdstanpy.set_make_env({make!r})"] * (make != "make")
        compiler = f", cpp_options={variables!r}" if variables else ""
    if not make_can_name(str(request.file)):
        if len(request.sources) > 1:
            return None
        lines += ["import shutil", "import tempfile", "# make cannot name the file where it lies."]
        lines += [f"file = shutil.copy({file}, tempfile.mkdtemp() + '/model.stan')"]
        file = "file"
    lines += [f"model = cmdstanpy.CmdStanModel(stan_file={file}{compiler})"]
    return "\n".join([*lines, _by_cmdstan(request, f"data={data}, seed=1")])


def _by_cmdstan(request: RecipeRequest, common: str) -> str:
    method, count, args = request.method, request.num_draws, request.infer_args
    settings = request.keywords(init_radius="inits", **CMDSTANPY_NAMES)
    chains, variables = 1, "fit.stan_variables()"
    if method == "nuts":
        chains, warmup = request.chains, request.num_warmup
        if not warmup:
            settings = re.sub(r", adapt_\w+=[^,]+", "", settings) + ", adapt_engaged=False"
        sizes = f"chains={chains}, iter_warmup={warmup}, iter_sampling={count}"
        run = f"fit = model.sample({common}, {sizes}{settings})"
    elif method == "pathfinder":
        resamples = args["psis_resample"] and args["num_paths"] > 1
        each = max(count, 1000) if resamples else -(-count // args["num_paths"])
        sizes = f"draws={count}, " * resamples + f"num_single_draws={each}"
        run = f"fit = model.pathfinder({common}, {sizes}{settings})"
    elif method == "laplace":
        # CmdStanPy names files by the second, so both steps could claim the same one.
        run = f"""\
mode = model.optimize({common}, jacobian=True{settings})
fit = model.laplace_sample({common}, mode=mode, draws={count}, jacobian=True, time_fmt='laplace')"""
    else:
        run = f"fit = model.variational({common}, algorithm={method!r}, draws={count}{settings})"
        variables = "fit.stan_variables(mean=False)"
    return f"""{run}
draws = {{name: array.reshape({chains}, len(array) // {chains}, *array.shape[1:]) \
for name, array in {variables}.items()}}"""


def _under_sampler(request: RecipeRequest) -> str | None:
    """stanli offers BridgeStan's interface, with no download and no compiler."""
    (loading, data), sampling = _data(request), request.sampling
    lines = ["import stanli", loading]
    if request.backend != "stanli":
        lines += ["# Compiled Stan was timed. stanli interprets the program, at its own speed."]
    lines += [f"bridgestan_model = stanli.bridgestan_model({request.path!r}, data={data})"]
    if "bridgestan_model" in sampling:
        return "\n".join([*lines, sampling["bridgestan_model"]])
    if "nutpie_model" in sampling:
        return "\n".join([*lines, _NUTPIE, sampling["nutpie_model"]])
    general = sampling.get("log_density_and_gradient")
    return general and "\n".join([*lines, _TARGET, general, _CONSTRAIN])


def _data(request: RecipeRequest) -> tuple[str, str]:
    """The lines that load the data, if the library cannot, and the argument that passes them."""
    if request.json_path and not request.json_path.lstrip().startswith(
        "{"
    ):  # Or it is taken as JSON.
        return "", repr(request.json_path)
    return request.loading, "data"
