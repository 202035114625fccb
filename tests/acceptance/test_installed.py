"""pplbench as a stranger has it: from a wheel, in a clean environment, outside the checkout.

The tests share one environment, which starts as a plain install. uv builds it where it is on PATH,
being quicker; every install that is under test uses pip.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LITTER = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist", "outputs")

pytestmark = [pytest.mark.slow, pytest.mark.ppl]


class Environment:
    def __init__(self, home):
        self.home, self.source = home, home / "source"
        shutil.copytree(ROOT, self.source, ignore=LITTER)  # Building litters the tree.
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "PYTEST"))}
        self.variables = inherited | {
            "PATH": f"{home}/env/bin:{os.environ['PATH']}",
            "VIRTUAL_ENV": f"{home}/env",
            "PPLBENCH_CACHE": f"{home}/cache",
            "COLUMNS": "120",
        }
        python = shlex.quote(sys.executable)
        self.run(f"{python} -m venv env && {python} -m pip wheel --no-deps ./source", home)
        (wheel,) = home.glob("pplbench-*.whl")
        self.wheel = shlex.quote(str(wheel))
        self.add(f"{self.wheel} pytest")

    def add(self, requirements):
        pip = "uv pip" if shutil.which("uv") else "python -m pip"
        pins = "-c source/constraints.txt" if (self.source / "constraints.txt").exists() else ""
        self.run(f"{pip} install {pins} {requirements}", self.home)

    def run(self, script, folder):
        done = subprocess.run(
            ["bash", "-ec", script],
            cwd=folder,
            env=self.variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode == 0, done.stdout[-6000:]
        return done.stdout


@pytest.fixture(scope="session")
def clean(tmp_path_factory):
    return Environment(tmp_path_factory.mktemp("clean"))


@pytest.fixture(scope="session")
def with_jax(clean):
    clean.add(f"{clean.wheel}'[jax]'")
    return clean


def sound_rows(folder):
    rows = json.loads((folder / "summary.json").read_text())["results"]
    for row in rows:
        assert (row["status"], row["flags"]) == ("ok", []), row
    return {row["ppl"]: row for row in rows}


def assert_the_starter_spec_runs(clean, folder):
    where = clean.run("python -c 'import pplbench; print(pplbench.__file__)'", folder)
    assert where.startswith(f"{clean.home}/env/")
    clean.run("pplbench init && pplbench logistic_regression.json --out run", folder)
    assert sound_rows(folder / "run")["pymc"]["same_model"]["status"] == "same"


def test_init_and_its_spec_run_from_the_wheel(clean, tmp_path):
    assert_the_starter_spec_runs(clean, tmp_path)


def test_init_and_its_spec_run_from_a_git_url(clean, tmp_path):
    shutil.copytree(clean.source, tmp_path / "repository", ignore=LITTER)
    identity = "-c user.name=test -c user.email=test@example.com -c commit.gpgsign=false"
    clean.run(f"git init -q; git add .; git {identity} commit -qm Test", tmp_path / "repository")
    url = shlex.quote(f"pplbench @ git+file://localhost{tmp_path}/repository")
    try:
        clean.run(f"pip uninstall -y pplbench && pip install {url}", tmp_path)
        assert "git+file" in clean.run("pip freeze | grep pplbench", tmp_path)
        assert_the_starter_spec_runs(clean, tmp_path)
    finally:
        clean.run(f"pip install --force-reinstall --no-deps {clean.wheel}", tmp_path)


@pytest.mark.parametrize(
    ("example", "name", "ppls", "metrics"),
    [
        ("emcee", "emcee", ["emcee", "pymc"], []),
        ("poisson", "poisson_regression", ["pymc", "numpyro"], ["count_rmse"]),
    ],
)
def test_an_example_plugin_installs_runs_and_uninstalls(with_jax, example, name, ppls, metrics):
    folder = with_jax.source / "examples" / f"{example}_plugin"
    listing = re.compile(rf"^{name} ", re.M)  # Elsewhere in a line, emcee is the bundled sampler.
    assert listing.search(with_jax.run("pip install -q . && pplbench list", folder))
    shutil.rmtree(folder / f"pplbench_{example}")  # Only the installed copy can run.
    try:
        with_jax.run("pplbench spec.json --out run && pytest --rootdir . -c pyproject.toml", folder)
    finally:
        listed = with_jax.run(f"pip uninstall -qy pplbench-{example} && pplbench list", folder)
    assert not listing.search(listed)
    rows = sound_rows(folder / "run")
    assert list(rows) == ppls
    for row in rows.values():
        assert row["same_model"]["status"] == "same" and list(row["metrics"]) == metrics
        assert row["lpd"] == pytest.approx(rows["pymc"]["lpd"], abs=0.01)


def script_of(page):
    """A tutorial's commands, and the files that it has its reader write, in order."""
    blocks = re.findall(r'^```(sh|\w+ title="(.+?)")\n(.*?)^```', page, re.M | re.S)
    return "".join(
        f"cat > {file} <<'END'\n{text}END\n" if file else text for _, file, text in blocks
    )


@pytest.mark.parametrize(
    ("kind", "name", "expected"),
    [
        ("sampler", "walker", "biased"),
        ("model", "heights", "Programs: 2 same."),
        ("ppl", "tiny", r"tiny-metropolis +same"),
    ],
)
def test_a_tutorial_works_and_its_new_project_passes_untouched(
    with_jax, tmp_path, kind, name, expected
):
    script = script_of((ROOT / "docs" / "extending" / f"{kind}.md").read_text())
    assert f"new {kind} {name}\ncd {name}\npython -m pip install -e '.[test]'\npytest\n" in script
    try:
        output = with_jax.run(script, tmp_path)
    finally:
        with_jax.run(f"pip uninstall -y pplbench-{name}", tmp_path)
    assert re.search(r"= 2 passed in ", output) and re.search(expected, output), output
    (run,) = (tmp_path / name / "outputs").iterdir()
    assert sound_rows(run)


@pytest.mark.parametrize(("name", "chains"), [("mala", None), ("many", 64)])
def test_a_lone_sampler_gets_a_leaderboard_from_one_command(with_jax, tmp_path, name, chains):
    page = (ROOT / "docs" / "extending" / "sampler.md").read_text()
    sources = {
        "mala": (ROOT / "examples" / "sampler" / "mala.py").read_text(),
        "many": page.partition('title="many.py"\n')[2].partition("```")[0],
    }
    (tmp_path / f"{name}.py").write_text(sources[name])
    print(output := with_jax.run(f"time pplbench suite {name}.py:sample", tmp_path))
    summary = json.loads(next(tmp_path.glob("outputs/*/summary.json")).read_text())
    line = next(line for line in summary["leaderboard"] if line["label"] == "numpyro-sample")
    assert line["attempted"] == 6 and line["solved"] and line["relative_gradients"]["value"]
    assert summary["results"][1]["chains"] == chains and "numpyro-sample solves" in output
