import pytest

from pplbench import InputError, Translation
from pplbench.worker import Unavailable
from pplbench_stan.configure import configure
from pplbench_stan.locate import locate
from pplbench_stan.original import translate
from tests.plugins.stan import direct


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("MCMC", {}, Translation("nuts", {})),
        (
            "MCMC",
            {"algorithm": "NUTS", "control": {"adapt_delta": 0.9}, "init": 0, "n_jobs": 1},
            Translation("nuts", {"adapt_delta": 0.9, "init_radius": 0}),
        ),
        ("MCMC", {"max_depth": 5, "thin": 1}, Translation("nuts", {"max_treedepth": 5})),
        ("VI", {}, Translation("meanfield", {}, warmup=False)),
        ("VI", {"algorithm": "fullrank"}, Translation("fullrank", {}, warmup=False)),
    ],
)
def test_original_classes_translate(name, given, expected):
    assert translate(name, given) == expected


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("NMC", {}, "inference.MCMC"),
        ("MCMC", {"algorithm": "HMC"}, "NUTS"),
        ("MCMC", {"thin": 2}, "thin"),
        ("MCMC", {"control": 0.9}, "object"),
        ("MCMC", {"control": {"adapt_engaged": False}}, "adapt_engaged"),
        ("MCMC", {"init": [{"alpha": 1}]}, "initial"),
        ("VI", {"algorithm": "NUTS"}, "meanfield, fullrank"),
    ],
)
def test_what_cannot_be_honoured_is_refused(name, given, message):
    with pytest.raises(InputError, match=message):
        translate(name, given)


def test_the_newest_usable_cmdstan_on_the_machine_is_found(tmp_path, monkeypatch):
    def install(home, version):
        (home / "bin").mkdir(parents=True)
        (home / "bin/stanc").touch()
        (home / "makefile").write_text(f"CMDSTAN_VERSION := {version}\n")

    for name in ("CMDSTAN", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("HOME", str(tmp_path))
    prefix = tmp_path / "prefix"
    install(tmp_path / ".cmdstan/cmdstan-2.9.0", "2.9.0")
    assert locate(prefix) is None
    for version in ("2.38.0", "2.100.0"):
        install(tmp_path / f".cmdstan/cmdstan-{version}", version)
    assert locate(prefix).version == "2.100.0"
    install(prefix / "bin/cmdstan", "2.39.0")
    assert locate(prefix).version == "2.39.0"
    monkeypatch.setenv("CMDSTAN", str(tmp_path / ".cmdstan/cmdstan-2.38.0"))
    assert locate(prefix).version == "2.38.0"


@pytest.mark.parametrize("change", [{"dtype": "float32"}, {"device": "cuda"}])
def test_settings_that_stan_cannot_honour_are_refused(tmp_path, change):
    with pytest.raises(Unavailable, match="float64"):
        configure(direct.settings(tmp_path, **change))
