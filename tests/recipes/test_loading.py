"""A recipe hands a program what a worker would, or else there is none. No PPL runs here."""

import gzip
import json

import numpy as np
import pytest

from pplbench import read_named
from pplbench.plan.recipe_loading import Loading
from tests.recipes.running import DATA, FOLDER, recipe, run

pytestmark = pytest.mark.usefixtures("folder")

_PLUGIN = """
from pplbench import PPL, Language, Method, hookimpl

def recipe(request):
    return f"{request.loading}\\ndata = program(**data)"

@hookimpl
def pplbench_ppls():
    language = Language([".py"], "unused:read", "unused:Inspection")
    methods = [Method("echo", "unused:Echo")]
    return [PPL("echo", methods, language=language, recipe="echo.py:recipe")]
"""


@pytest.fixture
def received(tmp_path, folder):
    """What the function `f` in this source returns, when a local plugin's recipe calls it."""
    (folder / "echo.py").write_text(_PLUGIN)

    def call(source, **keys):
        (folder / "my model.py").write_text(source)
        entry = {"name": "echo", "program": "my model.py:f"}
        script = recipe(tmp_path, "stan", {}, entry=entry, plugins=["echo.py"], **keys)
        return run(script, tmp_path, "data")

    return call


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("def f(y, other=1, *, w=None): return locals()", ["y", "other", "w"]),
        ("def f(data): return data", DATA),
        ("def f(y, **others): return {'y': y, **others}", DATA),
        ("f = lambda w, y: locals()", ["w", "y"]),
        ("f = lambda data: data", DATA),
        ("f = lambda **all: all", DATA),
    ],
)
def test_a_function_gets_the_names_that_it_takes(received, source, names):
    assert set(received(source)) == set(names)


@pytest.mark.parametrize("file", ["odd.json", "odd.npz"])
def test_values_arrive_as_pplbench_reads_them(received, folder, file):
    odd = {"n": 2, "x": 0.5, "far": "-Inf", "gaps": [1, None, "NA", "Inf"], "empty": [], "a'b": 1}
    odd |= {"flags": [True, False], "labels": ["a", "b"], "ragged": [[1], [2, 3]]}
    (folder / "odd.json").write_text(json.dumps(odd), encoding="utf-16")
    np.savez(folder / "odd.npz", n=2, small=np.float32([0.1]), bytes=np.uint8([1]), labels=["a"])
    got, wanted = received("def f(data): return data", data=file), read_named(folder / file)
    np.testing.assert_equal(got, wanted)
    for name, value in wanted.items():
        assert isinstance(got[name], type(value))
        assert not isinstance(value, np.ndarray) or got[name].dtype == value.dtype


@pytest.mark.parametrize("line", ["import priors", "from . import priors"])
def test_siblings_and_files_are_found(received, line):
    source = f"{line}\nimport json\ndef f(): return json.load(open('data.json'))"
    assert received(source + " | {'mean': priors.PRIOR_MEAN}", data=None) == DATA | {"mean": 0.5}


def test_an_entrys_own_data_win(tmp_path, folder):
    (folder / "port.json").write_text('{"w": 7}')
    assert "port.json" in recipe(tmp_path, "numpyro", {}, entry={"data": "port.json"})


def test_paths_are_relative_only_under_the_working_folder(tmp_path, folder):
    def path_from(working):
        return Loading(folder / "model.stan", "", {}, folder / "data.json", working).json_path

    assert path_from(folder) == "data.json"
    assert path_from(tmp_path) == f"{FOLDER}/data.json"
    assert path_from(tmp_path / "elsewhere") == str(folder / "data.json")


@pytest.mark.parametrize(
    ("ppl", "inference", "keys"),
    [
        ("stan", {"class": "mine.py:nutpie"}, {}),
        ("stan", {"class": "blackjax_nuts", "backend": "stanli"}, {"num_warmup": 0}),
        ("stan", {"compile_args": {"extra_compile_args": ["-O1"]}}, {}),
        ("stan", {"backend": "stanli"}, {"data": "data.json.gz"}),
        ("pymc", {"infer_args": {"init_radius": 1}}, {}),
        ("numpyro", {}, {"dtype": "float32"}),
        ("numpyro", {}, {"entry": {"program": "mine.py:nutpie"}}),
        ("pyro", {"class": "map"}, {}),
    ],
)
def test_no_recipe_is_better_than_another_fits(tmp_path, folder, ppl, inference, keys):
    (folder / "mine.py").write_text("def nutpie(y): plate('rows', 9, subsample_size=3)")
    (folder / "data.json.gz").write_bytes(gzip.compress(json.dumps(DATA).encode()))
    assert recipe(tmp_path, ppl, inference, **keys) is None


@pytest.mark.parametrize(
    ("ppl", "inference", "words"),
    [
        ("stan", {"backend": "pystan", "infer_args": {"adapt_delta": 0.97}}, ["delta=0.97"]),
        ("stan", {"backend": "stanli", "infer_args": {"metric": "dense_e"}}, ["metric='dense_e'"]),
        ("pymc", {"compile_args": {"mode": "numba"}}, ["mode = 'NUMBA'", "nuts_sampler='pymc'"]),
        ("pymc", {"class": "nutpie", "infer_args": {"adaptation": "low_rank"}}, ["low_rank"]),
        ("numpyro", {"class": "mclmc"}, ["enable_x64", "num_steps=5200", "[7::8]"]),
        ("pyro", {"infer_args": {"full_mass": True}}, ["float64", "full_mass=True"]),
    ],
)
def test_settings_that_no_draw_would_betray(tmp_path, ppl, inference, words):
    script = recipe(tmp_path, ppl, inference)
    assert [word for word in words if word not in script] == []
