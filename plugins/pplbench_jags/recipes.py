"""A script that runs a user's BUGS file through JAGS's command line, without pplbench."""

from pplbench import RecipeRequest
from pplbench_jags.graph import COMMAND_WORDS


def recipe(request: RecipeRequest) -> str | None:
    if any(map(COMMAND_WORDS.fullmatch, request.shapes)):
        return None
    args, has_data = request.infer_args, request.loading != "data = {}"
    commands = [
        *(f"load {module}" for module in args.get("modules", ())),
        "model in model.bug",
        *["data in data.R"] * has_data,
        "compile",
        "parameters in start.R",
        "initialize",
        *[f"forceadapt {request.num_warmup}"] * bool(request.num_warmup),
        *(f"monitor {name}" for name in request.shapes),
        f"update {request.num_draws}",
        "coda *",
    ]
    start = f'".RNG.name" <- "{args["RNG_name"]}"\n".RNG.seed" <- '
    sizes = f"{request.chains}, {request.num_draws}"
    return rf"""
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
import numpy as np
{request.loading}

def dump(name, value):  # R's format, which JAGS reads.
    value = np.atleast_1d(value).astype(float)
    numbers = ','.join(map(repr, value.ravel('F').tolist()))
    numbers = numbers.replace('nan', 'NA').replace('inf', '1e+999')
    shape = ','.join(map(str, value.shape))
    return '"%s" <- structure(c(%s), .Dim = c(%s))\n' % (name, numbers, shape)

folder = Path(tempfile.mkdtemp())
(folder / 'model.bug').write_text(Path({request.path!r}).read_text('utf-8-sig', 'replace'))
(folder / 'data.R').write_text(''.join(dump(*item) for item in data.items() if np.size(item[1])))
commands = {commands!r}
(folder / 'script').write_text('\n'.join(commands) + '\n')
shapes = {dict(request.shapes)!r}
draws = {{name: np.full(({sizes}, *shape), np.nan) for name, shape in shapes.items()}}
for chain in range({request.chains}):
    (folder / 'start.R').write_text({start!r} + str(chain + 1))
    subprocess.run([{str(request.tools.get("jags", "jags"))!r}, 'script'], cwd=folder, check=True)
    elements = (folder / 'CODAindex.txt').read_text().split()[::3]
    series = np.loadtxt(folder / 'CODAchain1.txt', usecols=1).reshape(len(elements), -1)
    for element, values in zip(elements, series):
        name, *index = re.findall(r'[\w.]+', element)
        np.moveaxis(draws[name][chain], 0, -1)[tuple(int(i) - 1 for i in index)] = values
shutil.rmtree(folder)"""
