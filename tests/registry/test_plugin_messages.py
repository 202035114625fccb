"""A faulty or conflicting plugin gets a message that names its package."""

import pytest

from pplbench.registry.discovery import discover

PLUGIN = """
from pplbench import PPL, Method, ModelInfo, Program, hookimpl
PPLBENCH_API = 1
@hookimpl
def pplbench_models():
    return [ModelInfo("tides", "nowhere:Tides")]
"""


@pytest.fixture
def plugin(package):
    def install(name, source):
        return package(name, source, entry_points_txt=f"[pplbench]\nx = {name.replace('-', '_')}\n")

    return install


def spec(model, ppl="pymc"):
    return {"model": {"class": model}, "ppls": [{"name": ppl, "inference": {"class": "nuts"}}]}


def test_the_list_shows_sound_plugins_and_the_problems_of_others(plugin, cli):
    plugin("acme-tides", PLUGIN)
    plugin("acme-future", PLUGIN.replace("API = 1", "API = 2"))
    plugin("acme-rival", PLUGIN.replace('"tides"', '"n_schools"'))
    result = cli("list")
    listed, problems = result.out.split("Plugin problems")
    assert result.status == 0 and "tides" in listed and "acme-tides" not in problems
    assert "(package acme-future) is broken" in problems and "(package acme-rival)" in problems


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("API = 1", "API = 2", "needs plugin API 2, and this pplbench has API 1"),
        ("pplbench_models", "pplbench_modles", "not a hook. Did you mean 'pplbench_models'?"),
        ("pplbench_models", "ppl_bench_models", "Did you mean 'pplbench_models'?"),
        ("@hookimpl", "", "lacks the decorator @pplbench.hookimpl"),
        ("@hookimpl\ndef pplbench_models", "def models", "it has no hook"),
        ("models()", "models(config)", "config"),
        ('[ModelInfo("tides", "nowhere:Tides")]', '["tides"]', "a list of pplbench.ModelInfo"),
        ('return [ModelInfo("tides", "nowhere:Tides")]', "pass", "a list of pplbench.ModelInfo"),
    ],
)  # fmt: skip
def test_a_fault_names_the_package(plugin, cli, old, new, cause):
    plugin("acme-tides", PLUGIN.replace(old, new))
    chosen = cli(spec("tides"))
    assert chosen.status == 2
    assert "package acme-tides" in chosen.err and cause in chosen.err


@pytest.mark.parametrize(
    ("hook", "record", "claim"),
    [
        ("models", 'ModelInfo("n_schools", "a:B")', "the model 'n_schools'"),
        ("ppls", 'PPL("pymc", [Method("nuts", "a:B")])', "the PPL 'pymc'"),
        ("ppls", 'PPL("mine", [Method("nuts", "a:B")], aliases=["pymc"])', "the PPL 'pymc'"),
        ("programs", 'Program("n_schools", "pymc", "a")', "a pymc program for n_schools"),
    ],
)
def test_two_claims_to_one_name_name_both_packages(plugin, cli, hook, record, claim):
    source = PLUGIN.replace("_models", f"_{hook}")
    plugin("acme-rival", source.replace('ModelInfo("tides", "nowhere:Tides")', record))
    chosen = cli(spec("n_schools"))
    assert chosen.status == 2
    for text in (*discover().conflicts()[:1], chosen.err):
        assert "(package acme-rival)" in text and "(package pplbench)" in text and claim in text


def test_a_misspelt_hook_in_a_local_file_never_leaves_the_bundled_program_running(cli, tmp_path):
    source = PLUGIN.replace("_models", "_program").replace("ModelInfo(", 'Program("n_schools", ')
    (tmp_path / "mine.py").write_text(source)
    result = cli(spec("n_schools") | {"plugins": ["mine.py"]})
    assert result.status == 2
    assert "mine.py" in result.err and "Did you mean 'pplbench_programs'?" in result.err
