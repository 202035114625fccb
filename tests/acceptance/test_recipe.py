"""The manual's GitHub Actions recipe, on a sampler that a pull request spoils or leaves alone."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

pytestmark = [pytest.mark.slow, pytest.mark.ppl]

ROOT = Path(__file__).parents[2]
RECIPE = (ROOT / "docs/compare.md").read_text().partition("## On GitHub Actions")[2]
SAMPLER = (ROOT / "examples/sampler/mala.py").read_text()
GRADIENT = "        logp_y, grad_y = target.log_density_and_gradient(y)\n"


def _block(language):
    return RECIPE.split(f"```{language}")[1].partition("```")[0]


@pytest.mark.parametrize(
    ("change", "status", "heading"),
    [(GRADIENT + "        # Tidied.\n", 0, "no regression"), (GRADIENT * 2, 1, "regressed")],
    ids=["harmless", "wasteful"],
)
def test_its_commands_decide(tmp_path, change, status, heading):
    assert GRADIENT in SAMPLER
    for checkout, code in {"base": SAMPLER, "new": SAMPLER.replace(GRADIENT, change)}.items():
        (tmp_path / checkout / "benchmark").mkdir(parents=True)
        (tmp_path / checkout / "benchmark/spec.json").write_text(_block("json"))
        (tmp_path / checkout / "sampler.py").write_text(code)
    steps = yaml.safe_load(_block("yaml"))["jobs"]["compare"]["steps"]
    # test_installed.py installs from a git URL.
    commands = [step["run"] for step in steps if "run" in step and step["name"] != "Install"]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    variables = os.environ | {"PATH": path, "GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md")}
    ended = [subprocess.run(["bash", "-ec", c], cwd=tmp_path, env=variables) for c in commands]
    print(summary := (tmp_path / "summary.md").read_text())
    assert [each.returncode for each in ended] == [0, status]
    assert heading in summary.splitlines()[0] and (tmp_path / steps[-1]["with"]["path"]).is_file()
