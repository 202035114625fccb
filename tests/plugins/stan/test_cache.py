import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from pplbench_stan.cache import compile_flags, compiled
from pplbench_stan.program import stan_code
from pplbench_stan.toolchain import cmdstan_make
from tests.plugins.stan import direct


def test_concurrent_workers_build_once_and_never_see_half_a_file(tmp_path):
    together, builds = threading.Barrier(6), []

    def build(target):
        builds.append(target)
        target.write_text("half")
        threading.Event().wait(0.2)
        target.write_text("whole")

    def work(_):
        together.wait()
        path, cached = compiled(tmp_path, ["code"], build)
        return path.read_text(), cached

    with ThreadPoolExecutor(6) as pool:
        results = sorted(pool.map(work, range(6)))
    assert len(builds) == 1
    assert results == [("whole", False), *[("whole", True)] * 5]


def test_a_failed_build_is_not_served_and_other_code_is_built_apart(tmp_path):
    def fail(target):
        target.write_text("half")
        raise OSError

    with pytest.raises(OSError):
        compiled(tmp_path, ["a"], fail)
    for code in "ab":
        path, cached = compiled(tmp_path, [code], lambda target, code=code: target.write_text(code))
        assert (path.read_text(), cached) == (code, False)


def test_includes_are_part_of_the_code(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "main.stan").write_text("one\n#include parts/a.stan\n// #include none.stan")
    (tmp_path / "parts/a.stan").write_text('#include "b c.stan"')
    (tmp_path / "parts/b c.stan").write_text("two")
    program = SimpleNamespace(source=tmp_path / "main.stan")
    assert stan_code(program, {}) == "one\ntwo\n// #include none.stan"
    (tmp_path / "parts/b c.stan").write_text("#include <a.stan>")
    with pytest.raises(ValueError, match="includes itself"):
        stan_code(program, {})


def test_compile_args_are_checked(tmp_path):
    def flags(**given):
        return compile_flags(direct.settings(tmp_path, compile_args=given), ["extra_compile_args"])

    assert flags(verbose=True, extra_compile_args=["-O2"]) == {"extra_compile_args": ["-O2"]}
    with pytest.raises(ValueError, match="Choose from: extra_compile_args"):
        flags(extra=["-O2"])
    with pytest.raises(ValueError, match="list of strings"):
        flags(extra_compile_args="-O2")


def test_cpp_options_become_makes_variables(tmp_path):
    def flags(options):
        given = direct.settings(tmp_path, compile_args={"cpp_options": options})
        return compile_flags(given, ["cpp_options"])

    assert flags({}) == {}
    assignments = flags({"STAN_THREADS": False, "O": 1, "STAN_CPP_OPTIMS": True})["cpp_options"]
    assert assignments == ["O=1", "STAN_CPP_OPTIMS=true", "STAN_THREADS="]
    assert cmdstan_make(tmp_path, ["CXX=g++ -std=c++20"])[1] == {"CXX": "g++ -std=c++20"}
    for bad in (["O=1"], {"stan_threads": True}, {"O": [1]}):
        with pytest.raises(ValueError, match="in capitals"):
            flags(bad)
    with pytest.raises(ValueError, match=r"Use compile_args\.stanc_options"):
        flags({"STANCFLAGS": "--O1"})


@pytest.mark.parametrize(
    "name", ["CXX", "CXXFLAGS", "CXXFLAGS_OPTIM", "STAN_THREADS", "STANCFLAGS"]
)
def test_the_compilers_variables_are_part_of_the_key(tmp_path, monkeypatch, name):
    def is_cached():
        return compiled(tmp_path, ["code"], lambda target: target.touch())[1]

    assert not is_cached()
    monkeypatch.setenv("STAN_NUM_THREADS", "1")
    assert is_cached()
    monkeypatch.setenv(name, "other")
    assert [is_cached(), is_cached()] == [False, True]
