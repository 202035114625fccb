import numpy as np
import pytest
import xarray as xr

from pplbench import InputError, Variable
from pplbench.plan.moments_file import read_moments
from tests.plan.test_moments_file import SCHOOLS, TRUTH, model, normal

DRAWS = normal(TRUTH, model(), seed=0)
# Stan lists a matrix column by column.
HEADER = "lp__,divergent__,mu,theta.1,theta.2,theta.3,m.1.1,m.2.1,m.1.2,m.2.2,m.1.3,m.2.3,y_rep"


def stan_csv(chain, warmup=0, method="sample"):
    mu, theta, m = (DRAWS[name][chain].values for name in ("mu", "theta", "m"))
    table = np.column_stack([mu, 0 * mu, mu, theta, m.reshape(-1, 6, order="F"), mu])
    rows = [",".join(f"{x:.6g}" for x in row) for row in table]
    start = [f"# method = {method} (Default)", f"#     save_warmup = {int(warmup > 0)}", HEADER]
    far = [",".join(["99"] * 13)] * warmup
    return "\n".join([*start, *far, "# Adaptation terminated", *rows, "# ", "#  Elapsed Time", ""])


def assert_near_truth(reference, count):
    for name, (mean, sd) in TRUTH.items():
        found = reference.moments[name]
        assert found.sel(moment="mean").values == pytest.approx(mean, abs=4 * sd / count**0.5)
        assert found.sel(moment="sd").values == pytest.approx(sd, rel=3 / count**0.5)
        assert found.sel(moment="mean_ess").values == pytest.approx(count, rel=0.5)
    assert reference.source == "file"
    assert "may be wrong" not in " ".join(reference.notes)


@pytest.mark.parametrize(("name", "count"), [("out-*.csv", 4000), ("out-1.csv", 1000)])
@pytest.mark.parametrize("warmup", [0, 50])
def test_cmdstans_draws_make_a_reference(tmp_path, name, count, warmup):
    for chain in range(4):
        (tmp_path / f"out-{chain}.csv").write_text(stan_csv(chain, warmup))
    assert_near_truth(read_moments({"path": tmp_path / name}, model(0, SCHOOLS)), count)


@pytest.mark.parametrize("variables", [model(0), model(1), model(0, SCHOOLS)])
@pytest.mark.parametrize("labelled", [False, True])
def test_arvizs_draws_make_a_reference(tmp_path, variables, labelled):
    draws = normal(TRUTH, variables, 0).transpose("draw", "column", ...)
    draws = (
        draws if labelled else DRAWS.rename(school="theta_dim_0", row="m_dim_0", column="m_dim_1")
    )
    xr.DataTree.from_dict({"posterior": draws}).to_netcdf(tmp_path / "fit.nc", engine="h5netcdf")
    assert_near_truth(read_moments({"path": tmp_path / "fit.nc"}, variables), 4000)


def test_chains_that_disagree_get_a_note(tmp_path):
    apart = DRAWS + xr.DataArray([0, 0, 0, 2], dims="chain")
    xr.DataTree.from_dict({"posterior": apart}).to_netcdf(tmp_path / "fit.nc", engine="h5netcdf")
    assert "may be wrong" in " ".join(read_moments({"path": tmp_path / "fit.nc"}, model()).notes)


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ([stan_csv(0, method="variational")], "not exact"),
        ([stan_csv(0)[:-60]], "cut short"),
        (["# num_samples = 2000\n" + stan_csv(0)], "cut short"),
        ([stan_csv(0).replace("y_rep", "log_g__")], "not exact"),
        ([stan_csv(0).replace("y_rep", "p_mu").replace("divergent__", "g_mu")], "diagnostic file"),
        ([stan_csv(0)] * 2, "copies"),
        ([stan_csv(0).replace("theta.3", "theta.4")], r"'theta\[4\]' is outside"),
        ([stan_csv(0), stan_csv(1).replace("y_rep", "z")], "other columns"),
        ([], "no file matches"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_draws_that_cannot_judge_are_refused(tmp_path, texts, message):
    for number, text in enumerate(texts):
        (tmp_path / f"{number}.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_moments({"path": tmp_path / "*.csv"}, model())


def test_draws_outside_the_support_are_refused(tmp_path):
    (tmp_path / "out.csv").write_text(stan_csv(0))
    with pytest.raises(InputError, match="mu lie outside its support"):
        read_moments({"path": tmp_path / "out.csv"}, {"mu": Variable(support="positive")})
