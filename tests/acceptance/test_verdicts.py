"""The verdicts on real PPLs: bundled programs, planted faults, and a published posterior."""

import json
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pplbench.cli.init import starter_entries
from pplbench.registry.discovery import discover
from tests.support import SUPPORT

pytestmark = [pytest.mark.slow, pytest.mark.ppl]

SAMPLERS = SUPPORT / "wrong_samplers.py"
MODELS = [
    "logistic_regression", "robust_regression", "n_schools", "crowd_sourced_annotation",
    "noisy_or_topic", "pfc",
]  # fmt: skip
TRACERS = ("numpyro", "pymc", "pyro")


def entry(ppl, method="nuts"):
    return {"name": ppl, "inference": {"class": method}}


def own(name):
    return entry("numpyro", f"{SAMPLERS}:{name}")


def verdicts(result):
    """The cells that follow each label in the table."""
    print(result.out)
    lines = [line.split() for line in result.out.splitlines() if line[:1].isalpha()]
    return {words[0].partition("-")[0]: words[1:] for words in lines}


@pytest.mark.parametrize("model", MODELS)
def test_check_passes_every_bundled_program(cli, model):
    catalogue = discover()
    info = catalogue.model(model)
    entries = starter_entries(info, catalogue)
    ppls = {ppl.name for ppl in catalogue.ppls if catalogue.programs(model, ppl.name)}
    # Away from 1, a scale differs from its square and from its inverse.
    args = {k: 1.5 if k.endswith("_scale") else v for k, v in info.example.items()}
    for item in entries:
        item["legend"] = {"name": item["name"]}
    result = cli("check", {"model": {"class": model, "args": args}, "ppls": entries})
    found = verdicts(result)
    assert result.status == 0
    relaxed = {"stan", "pyro"} if model == "noisy_or_topic" else set()
    for ppl in (item["name"] for item in entries):
        assert found[ppl][0] == ("declared" if ppl in relaxed else "same")
    if missing := ppls - {item["name"] for item in entries}:
        pytest.skip(f"not installed: {missing}")


def planted(model, sources):
    """Write programs, and a plugin that puts them in place of the bundled ones."""
    for ppl, source in sources.items():
        Path(f"planted_{ppl}.py").write_text(source)
    programs = ", ".join(f"Program({model!r}, {ppl!r}, 'planted_{ppl}.py')" for ppl in sources)
    Path("planted.py").write_text(
        "from pplbench import Program, hookimpl\n"
        f"@hookimpl\ndef pplbench_programs():\n    return [{programs}]\n"
    )
    return {"plugins": ["planted.py"]}


def replaced(source, old, new):
    assert old in source
    return source.replace(old, new)


def wrong_prior_scale(source, ppl):
    scale = 'data[f"scale_{group}"]'
    return replaced(source, scale, scale + ' * (2 if group == "type" else 1)')


def variance_as_sd(source, ppl):
    return replaced(source, 'data["sigma"]', 'data["sigma"] ** 2')


def dropped_row(source, ppl):
    return source + (
        "def prepare(data, original=prepare):\n"
        "    data = {**data, **original(data)}\n"
        "    return {k: v[:-1] for k, v in data.items() if k in ('Y', 'sigma') or '_idx' in k}\n"
    )


def shifted_index(source, ppl):
    return source + (
        "def prepare(data, original=prepare):\n"
        "    return {**original(data), 'type_idx': (data['type_idx'] + 1) % data['num_types']}\n"
    )


LOG_SCALE = {
    "numpyro": 'u = numpyro.sample(f"u_{group}", dist.Normal().mask(False)); sigma = 2.0**u; '
    'numpyro.factor(group, dist.HalfCauchy(data[f"scale_{group}"]).log_prob(sigma) + JACOBIAN)',
    "pyro": 'u = pyro.sample(f"u_{group}", dist.Normal(0.0, 1.0).mask(False)); sigma = 2.0**u; '
    'pyro.factor(group, dist.HalfCauchy(data[f"scale_{group}"]).log_prob(sigma) + JACOBIAN)',
    "pymc": 'u = pm.Flat(f"u_{group}"); sigma = 2.0**u; pm.Potential(group, '
    'pm.logp(pm.HalfCauchy.dist(data[f"scale_{group}"]), sigma) + JACOBIAN)',
}


def missing_jacobian(source, ppl, jacobian="0"):
    """Each scale is sampled as its logarithm, under the prior that belongs to the scale."""
    line = next(line.strip() for line in source.splitlines() if "HalfCauchy" in line)
    return replaced(source, line, LOG_SCALE[ppl].replace("JACOBIAN", jacobian)) + (
        "import numpy as np\n"
        "def parameters(values, data, original=parameters):\n"
        "    values, log_jacobian = original(values, data)\n"
        "    u = {f'u_{g}': np.log2(values[f'sigma_{g}']) for g in shapes(data)}\n"
        "    return values | u, log_jacobian - np.log(2) * sum(u.values())\n"
    )


def with_jacobian(source, ppl):
    return missing_jacobian(source, ppl, "u * float(np.log(2))")


@pytest.mark.parametrize(
    ("fault", "verdict", "variable"),
    [
        (wrong_prior_scale, "different", "sigma_type"),
        (variance_as_sd, "different", "beta_"),
        (dropped_row, "different", "beta_"),
        (shifted_index, "different", "beta_"),
        (missing_jacobian, "different", "sigma_"),
        (with_jacobian, "same", ""),
    ],
)
def test_check_rejects_planted_faults(cli, fault, verdict, variable):
    programs = files("pplbench_n_schools") / "programs"
    sources = {ppl: fault((programs / f"{ppl}.py").read_text(), ppl) for ppl in TRACERS}
    model = {"class": "n_schools", "args": discover().model("n_schools").example}
    spec = planted("n_schools", sources) | {"model": model, "ppls": list(map(entry, TRACERS))}
    result = cli("check", spec)
    found = verdicts(result)
    assert result.status == (verdict == "different")
    for ppl in TRACERS:
        assert found[ppl][:2] == [verdict, "density"] and found[ppl][2].startswith(variable)


def test_check_rejects_a_variance_given_to_jags_as_an_sd(cli):
    programs, name = files("pplbench_logistic_regression") / "programs", "logistic_regression"
    code = replaced((programs / "model.bug").read_text(), "1 / beta_scale^2", "1 / beta_scale")
    Path("model.bug").write_text(code)
    args = discover().model(name).example | {"alpha_scale": 1.5, "beta_scale": 1.5}
    spec = {"model": {"class": name, "args": args}, "ppls": [entry("jags", "gibbs")]}
    result = cli("check", spec | planted(name, {"jags": (programs / "jags.py").read_text()}))
    if (found := verdicts(result)["jags"])[0] == "unavailable":
        pytest.skip("JAGS is not installed")
    assert result.status == 1 and found[:3] == ["different", "moments", "beta"]


@pytest.mark.parametrize("ppl", ["beanmachine", "beanmachine.graph"])
def test_german_credit_ranks_bean_machines_nuts(run_spec, german_credit, ppl):
    sizes = {"iterations": 800, "num_warmup": 300}
    (row,) = run_spec(german_credit | sizes | {"ppls": [entry(ppl)]}).rows
    assert row["rank"] and not row["flags"] and row["error"] is not None


@pytest.mark.parametrize("ppl", ["stan", "pyro"])
def test_german_credit_flags_the_other_mean_field_methods(run_spec, german_credit, ppl):
    (row,) = run_spec(german_credit | {"ppls": [entry(ppl, "meanfield")]}).rows
    assert "biased" in row["flags"] and not row["rank"]


def test_german_credit_against_its_published_posterior(run_spec, german_credit):
    ppls, wrong = ("stan", *TRACERS), ("constant", "repeated", "narrow")
    approximations = (entry(ppl, "meanfield") for ppl in ("numpyro", "pymc"))
    run = run_spec(german_credit | {"ppls": [*map(entry, ppls), *approximations, *map(own, wrong)]})
    rows = {row["label"]: row for row in run.rows}
    reference = pd.read_csv(german_credit["reference"]["path"], index_col="parameter")
    print(run.summary()[["label", "rank", "flags", "error", "accuracy.floor", "khat", "loo.lpd"]])
    for label in (f"{ppl}-nuts" for ppl in ppls):
        draws = run.posterior(label)
        scalars = {f"beta[{f}]": draws["beta"].sel(feature=f) for f in draws["feature"].values}
        x = np.array([(scalars | {"alpha": draws["alpha"]})[name] for name in reference.index])
        shift = np.abs((x.mean(axis=(1, 2)) - reference["mean"]) / reference["sd"]).max()
        stretch = np.abs(x.std(axis=(1, 2)) / reference["sd"] - 1).max()
        print(f"{label}: worst mean {shift:.3f} sd, worst sd {stretch:.1%}")
        assert x.shape == (25, 4, 1000) and shift < 0.15 and stretch < 0.12
        row = rows[label]
        assert row["rank"] and not row["flags"] and row["time_to_accuracy_s"]
        assert row["same_model"]["status"] == "same" and row["loo"]["unreliable"] == 0
    for label, flag in {
        "numpyro-meanfield": "biased",
        "pymc-meanfield": "biased",
        "numpyro-constant": "stuck",
        "numpyro-repeated": "duplicate_chains",
        "numpyro-narrow": "biased",
    }.items():
        assert flag in rows[label]["flags"] and rows[label]["rank"] is None


def test_calibrate_passes_nuts_and_fails_the_prior_and_a_narrow_sampler(cli):
    args = {"n": 100, "k": 3, "alpha_scale": 1, "beta_scale": 1, "rho": 0.3}
    spec = {
        "model": {"class": "logistic_regression", "args": args},
        "iterations": 600,
        "ppls": [entry("numpyro"), own("prior"), own("narrow")],
    }
    result = cli("calibrate", spec, "--simulations", 100, "--out", "out")
    print(result.out)
    results = json.loads(Path("out/calibration.json").read_text())["results"]
    assert [row["status"] for row in results] == ["passed", "failed", "failed"]
    assert result.status == 1
