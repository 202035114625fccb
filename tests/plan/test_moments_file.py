"""Summaries by Stan and ArviZ as references. The files in `summaries/` are the tools' own."""

import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

from pplbench import InputError, Variable
from pplbench.plan.moments_file import read_moments
from pplbench.records.models import labelled
from pplbench.stats.accuracy import measure

SUMMARIES = Path(__file__).parent / "summaries"
SCHOOLS = ["Choate", "St. Paul's", "Mt, Hermon"]
# They summarise 4 x 1,000 independent normal draws with these means and sds, and other variables.
TRUTH = {
    "mu": (np.array(4.4), 3.3),
    "theta": (np.array([1.0, 2, 3]), 1.0),
    "m": (np.array([[11.0, 12, 13], [21, 22, 23]]), 0.5),
}
ARVIZ = ",mean,sd,mcse_mean\n"
STAN = "name,Mean,MCSE,StdDev\n"


def model(start=0, schools=None):
    def count(size):
        return np.arange(start, start + size)

    return {
        "mu": Variable(),
        "theta": Variable({"school": schools or count(3)}),
        "m": Variable({"row": count(2), "column": count(3)}),
    }


def normal(truth, variables, seed, draws=1000, shift=0.0):
    rng = np.random.default_rng(seed)
    arrays = {
        name: mean + sd * rng.normal(shift, size=(4, draws, *mean.shape))
        for name, (mean, sd) in truth.items()
    }
    return labelled(arrays, variables)


def summary(draws, **options):
    with warnings.catch_warnings(action="ignore"):
        import arviz

        return arviz.summary(draws, **options).to_csv()


@pytest.fixture
def read(tmp_path):
    def call(text, variables):
        (path := tmp_path / "moments.csv").write_text(text)
        return read_moments({"path": str(path)}, variables)

    return call


def rows(*names):
    """In ArviZ's form. The means count the rows."""
    return ARVIZ + "".join(f'"{name}",{i}.001,1.001,0.011\n' for i, name in enumerate(names))


@pytest.mark.parametrize(
    ("name", "variables"),
    [
        ("stansummary-2.39", model(0)),
        ("stansummary-2.39", model(1)),
        ("stansummary-2.39", model(0, SCHOOLS)),
        ("stansummary-2.39", model(0, [3, 1, 2])),
        ("arviz-0.23", model(0, SCHOOLS)),
        ("arviz-1.3", model(1, SCHOOLS)),
    ],
)
def test_real_summaries_judge_draws(name, variables):
    reference = read_moments({"path": str(SUMMARIES / f"{name}.csv")}, variables)
    for variable, (mean, sd) in TRUTH.items():
        found = reference.moments[variable]
        np.testing.assert_allclose(found.sel(moment="mean"), mean, atol=4 * sd / 4000**0.5)
        np.testing.assert_allclose(found.sel(moment="mean_ess"), 4000, rtol=0.15)
    assert "big, small, gq, which are not compared" in reference.notes[1]
    assert not measure(normal(TRUTH, variables, 1, 10_000), reference, variables).biased
    assert measure(normal(TRUTH, variables, 1, 10_000, 0.1), reference, variables).biased


@pytest.mark.parametrize("start", [0, 1])
@pytest.mark.parametrize("theirs", [0, 1])
@pytest.mark.parametrize("schools", [None, SCHOOLS, [2010, 2020, 2015]])
def test_whole_axes_may_count_from_0_or_1(read, start, theirs, schools):
    reference = read(summary(normal(TRUTH, model(theirs), 0)), model(start, schools))
    for name, (mean, _) in TRUTH.items():
        np.testing.assert_allclose(reference.moments[name][0], mean, atol=0.2)


@pytest.mark.parametrize(
    ("labels", "names", "means"),
    [
        ([0, 1, 2], ["x[1]"], [np.nan, 0, np.nan]),
        ([1, 2, 3], ["x[0]", "x[2]"], [0, np.nan, 1]),
        ([1, 2, 3], ["x[2]", "x[3]"], [np.nan, 0, 1]),
        ([2, 0, 1], ["x[2]", "x[0]", "x[1]"], [0, 1, 2]),
        (["a", "b"], ["x[b]", "x[a]"], [1, 0]),
        ([0.5, 1.0], ["x[1.0]", "x[0.5]"], [1, 0]),
        (["2020-01-01", "2020-01-02"], ["x[2020-01-02T00:00:00.000000000]"], [np.nan, 0]),
        (["2020-01-01 10:30:00", "b"], ["x[2020-01-01T10:30:00.000000000]"], [0, np.nan]),
    ],
)
def test_arviz_rows_are_placed_by_their_coordinates(read, labels, names, means):
    reference = read(rows(*names), {"x": Variable({"d": labels})})
    np.testing.assert_allclose(reference.moments["x"][0], means, atol=0.01)


def test_names_and_labels_that_look_like_something_else(read):
    variables = dict.fromkeys(["L", "l", "total"], Variable())
    variables["x"] = Variable({"a": ["p, q", "r"], "b": 1})
    reference = read(rows("L", "l", "x[p, q, 0]", "x[r, 0]", "total"), variables)
    means = np.hstack([array[0].to_numpy().ravel() for array in reference.moments.values()])
    np.testing.assert_allclose(means, range(5), atol=0.01)


@pytest.mark.parametrize(
    ("labels", "text", "message"),
    [
        ([1, 2, 3], rows("x[1]", "x[2]"), "in doubt: the model counts from 1"),
        ([2, 0, 1], rows("x[0]", "x[1]", "x[2]"), "in doubt: the model's labels are 2, 0, 1"),
        ([3, 1, 2], rows("x[1]", "x[2]", "x[3]"), "in doubt"),
        ([1, 2, 3], rows("x[3]", "x[1]", "x[2]"), r"row 3.*'x\[1\]' is out of order"),
        ([1, 2], rows("x[a]", "x[b]"), "that axis has 1, 2"),
        (["a", "b"], rows("x[a]", "x[c]"), r"'x\[c\]' has a label that the model lacks"),
        ([0, 1], rows("x[0]", "x[1]", "x[2]"), r"'x\[2\]' has a label"),
        ([1, 2], rows("x[0]", "x[1]", "x[2]"), r"'x\[2\]' has a label"),
        ([0, 1], rows("x[0, 0]"), r"shape, \(2,\)"),
        ([0, 1], rows("x"), r"shape, \(2,\)"),
        ([0, 1], rows("x[0]", "x[0]"), "listed twice"),
        ([0, 1], rows("y[0]"), r"none of the model's variables \(x\), only y"),
        ([0, 1], STAN + "x[0],0.123,0.011,1.011", "stansummary counts from 1"),
        ([0, 1], STAN + "x[3],0.123,0.011,1.011", "outside that variable's shape"),
        ([0, 1], STAN + "x[1],nan,nan,nan", "no finite mean"),
        ([0, 1], ARVIZ + "x[0],0.012,0.004,0.0", 'too coarsely.*round_to="none"'),
        ([0, 1], ARVIZ + "x[0],0.012,0.0,0.0", "too coarsely"),
        ([0, 1], ",mean,sd,hdi_3%,hdi_97%\nx[0],0.1,1.1,-2.1,2.1", 'kind="all"'),
        ([0, 1], ",mean,se_mean,sd\nx[1],0.1,0.01,1.1", "no column 'parameter'"),  # RStan's
        ([0, 1], "Inference for Stan model: x\n", "--csv_filename"),
    ],
)
def test_doubt_is_refused_with_its_cause(read, labels, text, message):
    with pytest.raises(InputError, match=message):
        read(text, {"x": Variable({"d": labels})})


def test_an_older_stansummary_keeps_two_digits_which_is_not_always_enough():
    source, variables = {"path": str(SUMMARIES / "stansummary-2.32.csv")}, model(1)
    with pytest.raises(InputError, match=r"'m\[1,1\]' is rounded .* 0.5, .* --sig_figs"):
        read_moments(source, {"m": variables["m"]})
    assert read_moments(source, {"mu": Variable()}).moments["mu"][0] == 4.35016


@pytest.mark.parametrize("seed", range(3))
def test_rounding_is_not_blamed_on_the_fits(read, seed):
    rng = np.random.default_rng(seed)
    truth, variables = {"x": (rng.normal(size=20), 0.0115)}, {"x": Variable({"d": 20})}
    text = summary(normal(truth, variables, seed + 10, 10_000), round_to=3)
    draws, reference = normal(truth, variables, seed + 20, 10_000), read(text, variables)
    assert not measure(draws, reference, variables).biased
    assert measure(draws + 0.002, reference, variables).biased
    as_own = read("parameter" + text, variables)  # Which takes each figure at its word
    assert measure(draws, as_own, variables).biased


def test_a_summary_that_did_not_converge_is_noted(read):
    variables = {"x": Variable()}
    draws = normal({"x": (np.array(0.0), 1.0)}, variables, 0) + xr.DataArray(range(4), dims="chain")
    assert "R-hat is over 1.01 in x" in read(summary(draws), variables).notes[-1]


@dataclass(frozen=True)
class Derived(Variable):
    derived: bool = True


@pytest.mark.parametrize("path", sorted(SUMMARIES.iterdir()), ids=lambda path: path.stem)
def test_only_a_parameter_must_vary(path):
    """The elements of `gq` are normal, 1, -inf and NaN."""
    source = {"path": str(path)}
    for gq in (Derived({"d": 4}), Variable({"d": 4}, fixed=np.array([np.nan, 1, 0, 0]))):
        covered = np.isfinite(read_moments(source, {"gq": gq}).moments["gq"][0])
        assert covered.to_numpy().tolist() == [True, False, False, False]
    with pytest.raises(InputError, match="with an sd of 0"):
        read_moments(source, {"gq": Variable({"d": 4})})


def test_cmdstanpy_drops_the_comments_and_a_column_name(read):
    text = ',Mean,MCSE,StdDev,N_Eff\nlp__,-7.1,0.02,0.7,900.1\n"x[2]",0.251,0.004,0.121,915.2\n'
    np.testing.assert_allclose(
        read(text, {"x": Variable({"d": 2})}).moments["x"][0], [np.nan, 0.251]
    )


@pytest.mark.parametrize(
    "heading", ["Mean Standard Error", "mean-standard-error", "MCSE", "se_mean"]
)
def test_the_standard_error_is_found_however_it_is_headed(read, heading):
    reference = read(f"Parameter,Mean,SD,{heading}\nmu,4,2,0.1\n", model())
    assert reference.moments["mu"].sel(moment="mean_ess") == pytest.approx(400)


def test_a_column_that_is_not_used_is_named(read):
    assert "'noise'" in " ".join(read("parameter,mean,sd,noise\nmu,4,2,0.1\n", model()).notes)
