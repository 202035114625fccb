import csv
import json
import os
import subprocess
import sys
from importlib.metadata import EntryPoint
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from pplbench.plan.plan import make_plan
from pplbench.registry import discovery
from tests.support import PPLS

ROOT = Path(__file__).parents[2]


def modules_after(code):
    script = f"import sys\ntry:\n  {code}\nfinally:\n  print(*sys.modules, file=sys.stderr)"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return {name.partition(".")[0] for name in result.stderr.split()}


@pytest.mark.parametrize("argument", ["--help", "list"])
def test_quick_commands_import_no_ppl(argument):
    imported = modules_after(f"from pplbench.cli.main import main; main([{argument!r}])")
    assert "pplbench" in imported
    assert not imported & (PPLS | {"xarray", "pandas", "matplotlib"})


def test_list_shows_what_is_there_and_what_is_missing(cli):
    result = cli("list", ROOT / "tests/support/toy/plugin.py")
    assert result.status == 0
    for words in ["logistic_regression", "meanfield", "(absent)", "pip install no-such-package"]:
        assert words in result.out


def test_one_broken_plugin_hides_no_other(cli, monkeypatch, tmp_path):
    (tmp_path / "faulty_plugin.py").write_text("raise ImportError('no module named wheels')")
    monkeypatch.syspath_prepend(tmp_path)
    points = [
        EntryPoint("logistic_regression", "pplbench_logistic_regression.plugin", "pplbench"),
        EntryPoint("middle", "faulty_plugin", "pplbench"),
        EntryPoint("pymc", "pplbench_pymc.plugin", "pplbench"),
    ]
    monkeypatch.setattr(discovery, "entry_points", lambda group: points)
    listed = cli("list").out
    assert all(
        words in listed for words in ["logistic_regression", "fullrank", "'middle'", "wheels"]
    )

    def spec(ppl):
        entry = {"name": ppl, "inference": {"class": "nuts"}}
        return {"model": {"class": "logistic_regression"}, "ppls": [entry]}

    assert make_plan(spec("pymc")).cases[0].entries[0].label == "pymc-nuts"
    refused = cli(spec("middle"))
    assert refused.status == 2 and "'middle'" in refused.err and "wheels" in refused.err


def test_schema_checks_model_arguments(cli):
    schema = json.loads(cli("schema").out)
    Draft202012Validator.check_schema(schema)
    validator = Draft202012Validator(schema)
    for file in (ROOT / "configs").rglob("*.json"):
        validator.validate(json.loads(file.read_text()))
    spec = json.loads((ROOT / "configs/quickstart.json").read_text())
    spec["model"]["args"]["train_frac"] = 1.5
    assert not validator.is_valid(spec)


@pytest.mark.parametrize("model", ["logistic_regression", "noisy_or_topic"])
def test_init_writes_one_valid_spec_and_never_overwrites(cli, model):
    assert cli("init", model).status == 0
    (file,) = Path().iterdir()
    methods = {entry.ppl.name: entry.method for entry in make_plan(file).cases[0].entries}
    assert methods["pymc"] == ("gibbs" if model == "noisy_or_topic" else "nuts")
    file.write_text("mine")
    assert cli("init", model).status == 2
    assert file.read_text() == "mine"


def test_a_run_ends_in_a_table_files_and_a_status(cli, toy_spec):
    long = "a label that is far too long for any column of a narrow terminal"
    spec = toy_spec(**{long: {}}, broken={"fault": "raise"}) | {"figures": {}}
    spec["ppls"].append({"name": "toy", "inference": {"class": "absent"}})
    result = cli(spec)
    assert result.status == 1
    assert max(map(len, result.out.splitlines())) <= 80
    assert "planted" in result.out and "no-such-package" in result.out
    assert "[2/3] broken: failed" in result.err
    (folder,) = Path("outputs").iterdir()
    summary = json.loads((folder / "summary.json").read_text(), parse_constant=pytest.fail)
    rows = summary["results"]
    assert summary["format"] == 1
    assert [row["status"] for row in rows] == ["ok", "failed", "unavailable"]
    assert rows[0].keys() == rows[1].keys() == rows[2].keys()
    assert f"{rows[0]['lpd']:.3f}" in cli(spec, "--out", folder, "--verbose").out
    with (folder / "summary.csv").open() as file:
        first = next(csv.DictReader(file))
    assert (first["label"], float(first["pll"])) == (long, rows[0]["pll"])
    assert (folder / "pll.png").read_bytes().startswith(b"\x89PNG")
    assert "Traceback" in (folder / "fits" / rows[1]["fit"] / "log.txt").read_text()


def test_loading_a_run_imports_no_plugin(cli, toy_spec):
    assert cli(toy_spec(), "--out", "run").status == 0
    imported = modules_after("import pplbench; pplbench.load('run').posterior('good')")
    assert not [name for name in imported if name.startswith("pplbench_") or name in PPLS]


def test_setup_says_what_to_install_without_an_installer(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("PPLBENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(tmp_path))
    for name in ("MAMBA_EXE", "CONDA_EXE"):
        monkeypatch.delenv(name, raising=False)
    result = cli("setup", "jags")
    assert result.status == 1 and "micromamba, mamba or conda" in result.err
    entry = {"name": "jags", "inference": {"class": "gibbs"}}
    result = cli({"model": {"class": "logistic_regression"}, "ppls": [entry]})
    assert result.status == 1
    assert "unavailable" in result.out and "pplbench setup jags" in " ".join(result.out.split())


@pytest.mark.slow
def test_setup_installs_into_an_empty_cache(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("PPLBENCH_CACHE", str(tmp_path / "cache"))
    result = cli("setup", "jags")
    if "none is on PATH" in result.err:
        pytest.skip(result.err)
    assert result.status == 0
    assert os.access(result.out.splitlines()[-1].partition(": ")[2], os.X_OK)
    assert "Installing" not in cli("setup", "jags").out
