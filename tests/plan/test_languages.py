import pytest

from pplbench import InputError
from pplbench.plan.languages import identify
from pplbench.registry.discovery import discover

PYMC = "import pymc as pm\n"
NUMPYRO = "from numpyro import sample as draw\n"


@pytest.fixture
def told(tmp_path):
    def tell(text, file="m.py", name=""):
        (tmp_path / file).write_bytes(text.encode() if isinstance(text, str) else text)
        source = identify(file + name, discover([]).ppls, tmp_path)
        return source.ppl.name, source.program

    return tell


@pytest.mark.parametrize(
    ("text", "ppl", "name"),
    [
        (PYMC + "def build(y):\n  with pm.Model() as m: pass\n  return m\n", "pymc", "build"),
        (PYMC + "with pm.Model() as radon: pass\nidata = pm.sample(model=radon)", "pymc", "radon"),
        (PYMC + "m = pm.Model()\nwith m: pm.Normal('x')\n", "pymc", "m"),
        (NUMPYRO + "def prior(): draw('a')\ndef m(): prior(); draw('y')\n", "numpyro", "m"),
        (NUMPYRO + "def m(): draw('a')\ndef main(): run(m)\n", "numpyro", "m"),
        ("import pyro\ndef m(): pyro.sample('a')\ndef guide(): pyro.sample('a')\n", "pyro", "m"),
        ("\ufeffimport pyro.infer\r\ndef m():\r\n  pyro.sample('é')\r\n", "pyro", "m"),
    ],
)
def test_a_python_file_gives_away_its_ppl_and_model(told, text, ppl, name):
    assert told(text) == (ppl, f"m.py:{name}")


def test_other_files_go_by_their_ending(told):
    assert told("", "a b.STAN") == ("stan", "a b.STAN") and told("", "x.bug")[0] == "jags"


def test_a_name_picks_among_models_of_two_ppls(told):
    text = PYMC + NUMPYRO + "def a(): pm.Model()\ndef b(): draw('x')\nc = wrap(b)\n"
    assert [told(text, name=f":{name}")[0] for name in "abc"] == ["pymc", "numpyro", "numpyro"]
    with pytest.raises(InputError, match=r"several models.*m\.py:a m\.py:b"):
        told(text)


@pytest.mark.parametrize(
    ("text", "file", "name", "said"),
    [
        ("x = 1", "m.py", "", "no model was found"),
        ("def m(): pass", "m.py", ":m", "not clear which"),
        ("def m(:", "m.py", "", "m.py, line 1"),
        (b"\0\1", "m.py", "", "Correct it"),
        ("{}", "data.json", "", "after --data"),
        ("", "model.stan", "x", "Did you mean 'model.stan'"),
    ],
)
def test_bad_input_names_the_cause(told, text, file, name, said):
    with pytest.raises(InputError, match=said):
        told(text, file, name)
