import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

import pplbench
from pplbench.cli.main import main
from tests.support import PPLS, SUPPORT

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data, which is not ours to distribute."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip(f"the reference data is not in {folder}")
    return folder


@pytest.fixture(scope="session")
def run_spec(tmp_path_factory):
    """Run a spec in a new folder, and insist that every fit is ok. Skips if one is unavailable."""

    def run(spec):
        result = pplbench.run(
            {"figures": {"generate_pll": False}} | spec, out=tmp_path_factory.mktemp("run")
        )
        for row in result.rows:
            if row["status"] == "unavailable":
                pytest.skip(row["message"])
            assert row["status"] == "ok", f"{row['label']}: {row['message']}"
        return result

    return run


@pytest.fixture(scope="session")
def toy_spec():
    """Make a spec for the plugin in `toy/`. Each keyword's dict is one entry's `infer_args`."""

    def make(*, method="exact", **entries):
        return {
            "plugins": [str(SUPPORT / "toy" / "plugin.py")],
            "model": {"class": "means"},
            "iterations": 1000,
            "figures": {"generate_pll": False},
            "ppls": [
                {
                    "name": "toy",
                    "inference": {"class": method, "infer_args": args},
                    "legend": {"name": label},
                }
                for label, args in (entries or {"good": {}}).items()
            ],
        }

    return make


@pytest.fixture(scope="session")
def planted_spec(toy_spec):
    """Make a spec for the toy model and the PPLs in `planted/`, from (ppl, inference) by label."""

    def make(**entries):
        spec = toy_spec()
        spec["plugins"].append(str(SUPPORT / "planted" / "ppl.py"))
        spec["ppls"] = [
            {"name": ppl, "inference": inference, "legend": {"name": label}}
            for label, (ppl, inference) in entries.items()
        ]
        return spec

    return make


@pytest.fixture(scope="session")
def lab_spec():
    """Make a spec for the plugin in `lab/`. An entry is a PPL's name, or `nuts` in lab, spoilt."""

    def make(*ppls, args=None, **spoilt):
        entries = [{"name": ppl, "inference": {"class": "nuts"}} for ppl in ppls]
        entries += [
            {"name": "lab", "inference": {"class": "nuts", "infer_args": a}, "legend": {"name": k}}
            for k, a in spoilt.items()
        ]
        return {
            "plugins": [str(SUPPORT / "lab" / "plugin.py")],
            "model": {"class": "lab_means", "args": args or {}},
            "figures": {"generate_pll": False},
            "ppls": entries,
        }

    return make


@pytest.fixture
def fresh_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PPLBENCH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def package(tmp_path, monkeypatch):
    """Lay out a distribution, as pip would, where this process and its workers find it."""
    site = tmp_path / "site-packages"
    site.mkdir()
    monkeypatch.setenv("PYTHONPATH", str(site))

    def install(name, source, **metadata):
        """Each keyword is a file of its metadata, with `_` for the dot."""
        module = name.replace("-", "_")
        (site / f"{module}.py").write_text(source)
        (info := site / f"{module}-1.0.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: {name}\nVersion: 1.0\n")
        for file, text in metadata.items():
            (info / ".".join(file.rsplit("_", 1))).write_text(text)
        monkeypatch.syspath_prepend(site)
        monkeypatch.setitem(sys.modules, module, None)  # So that it is forgotten afterwards.
        del sys.modules[module]
        return site / f"{module}.py"

    return install


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run the command in a new folder. A dict among the arguments is written as `spec.json`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")

    def call(*arguments):
        for argument in arguments:
            if isinstance(argument, dict):
                Path("spec.json").write_text(json.dumps(argument))
        status = main(["spec.json" if isinstance(a, dict) else str(a) for a in arguments])
        return SimpleNamespace(status=status, **capsys.readouterr()._asdict())

    return call


@pytest.fixture(autouse=True)
def _no_unmarked_ppl(pytestconfig):
    before = PPLS & sys.modules.keys()
    yield
    if pytestconfig.getoption("no_ppl") and (new := PPLS & sys.modules.keys() - before):
        pytest.fail(f"This test imports {sorted(new)}, so mark it `ppl`.")


def pytest_addoption(parser):
    parser.addoption("--no-ppl", action="store_true", help="leave out the tests marked `ppl`")


def pytest_collection_modifyitems(config, items):
    def deselect(marker, unless):
        marked = [item for item in items if item.get_closest_marker(marker)]
        if marked and not unless():
            config.hook.pytest_deselected(items=marked)
            items[:] = [item for item in items if item not in marked]

    deselect("ppl", unless=lambda: not config.getoption("no_ppl"))
    deselect("gpu", unless=_has_gpu)


def _has_gpu():
    try:
        import torch
    except ImportError:
        return False
    return torch.cuda.is_available()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _forbid_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _forbid_skip_in_ci((yield))


def _forbid_skip_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"A skip fails in CI: {report.longrepr}"
    return report
