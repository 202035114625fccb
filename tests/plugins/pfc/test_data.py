import gzip
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

from pplbench import InputError, get_model
from pplbench_pfc.data.curves import CURVES
from tests.plugins.pfc.published import CEILING

# The generator's mean log density on the authors' own rows.
ON_THEIR_ROWS = dict(zip(CEILING, [-0.167, -2.983, -2.199, -0.106, -2.129, -2.141], strict=True))


def load(path, args=None, **source):
    source = {"path": str(path), "standardize": True} | source
    return get_model("pfc", **args or {}).load(source, seed=0)


def splits(problem):
    return problem.train["X"].values, problem.train["X_validation"].values, problem.test["X"].values


def table(count, columns):
    return np.random.default_rng(0).normal(3, 2, (count, columns))


@pytest.mark.parametrize("name", CURVES)
def test_a_3d_set_is_the_papers(name, shared):
    parts = splits(get_model("pfc", dataset=name).generate(1))
    assert [len(part) for part in parts] == [10_000, 5000, 5000]
    assert len(np.unique(np.vstack(parts), axis=0)) == 20_000
    ours = parts[2][:2000]
    theirs = np.loadtxt(shared / "data" / "toy3d" / f"{name}.csv", delimiter=",", skiprows=1)
    assert CURVES[name].log_density(theirs).mean() == pytest.approx(ON_THEIR_ROWS[name], abs=0.002)
    logs = CURVES[name].log_density(ours)
    assert logs.mean() == pytest.approx(CEILING[name], abs=4 * stats.sem(logs))
    assert stats.ks_2samp(ours, theirs).pvalue.min() > 1e-4


@pytest.mark.parametrize("args", [{"dataset": "helix"}, {"true_leaf": "spline"}])
def test_leaves_can_share_one_data_set(args):
    first, second = (
        get_model("pfc", n=50, leaf=leaf, **args).generate(1) for leaf in ("gaussian", "spline")
    )
    assert first.train.identical(second.train) and first.test.identical(second.test)
    assert not first.truth


def test_prior_data_come_from_the_true_circuit():
    model = get_model("pfc", leaf="gaussian", num_vars=1, num_units=1, num_replicas=1, train_frac=1)
    problem = model.generate(3)
    mean, spread = problem.truth["leaf"].values.ravel()
    exact = stats.norm(mean, np.sqrt(1e-4 + (10 - 1e-4) * expit(spread)))
    x = problem.train["X"].values[:, 0]
    assert len(x) == 2000 and not problem.has_test
    assert stats.kstest(x, exact.cdf).pvalue > 1e-3
    logs = model.log_likelihood(problem.truth.expand_dims("draw"), problem.train)
    assert logs.values[0] == pytest.approx(exact.logpdf(x))
    assert (
        stats.kstest(get_model("pfc").generate(3).truth["leaf"].values.ravel(), "norm").pvalue
        > 1e-3
    )


def test_power_follows_mafs_recipe(tmp_path):
    raw = table(1000, 8)
    (tmp_path / "power").mkdir()
    np.save(tmp_path / "power" / "data.npy", raw)
    rng, x = np.random.RandomState(42), raw.copy()
    rng.shuffle(x)
    voltage, active, meters = 0.01 * rng.rand(1000, 1), 0.001 * rng.rand(1000, 1), rng.rand(1000, 3)
    x = x[:, [0, 2, 4, 5, 6, 7]] + np.hstack([active, voltage, meters, np.zeros((1000, 1))])
    problem = load(tmp_path, {"dataset": "power"})
    assert [len(part) for part in splits(problem)] == [810, 90, 100]
    expected = (x - x[:900].mean(0)) / x[:900].std(0)
    assert np.vstack(splits(problem)) == pytest.approx(expected, abs=1e-6)
    assert "do not compare with published" in problem.notes[0]


@pytest.mark.parametrize("protocol", [0, 2, None], ids=["pickle0", "pickle2", "csv"])
def test_gas_drops_the_leftmost_correlated_columns(tmp_path, protocol):
    raw = table(200, 8)
    raw[:, 6], raw[:, 7] = 2 * raw[:, 3], -raw[:, 4]  # Only the first pair counts: signs matter.
    frame = pd.DataFrame(raw, columns=pd.Index(["Time", "Meth", "Eth", *"abcde"], dtype=object))
    if protocol is None:
        frame.to_csv(tmp_path / "ethylene_CO.csv", index=False)
    else:
        (tmp_path / "ethylene_CO.pickle").write_bytes(pickle.dumps(frame, protocol))
    found = np.vstack(splits(load(tmp_path, {"dataset": "gas"})))
    assert found == pytest.approx(stats.zscore(raw[:, 4:], ddof=1), abs=1e-6)


def test_the_gas_pickle_runs_no_code(tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    (tmp_path / "ethylene_CO.pickle").write_bytes(pickle.dumps(Touch()))
    with pytest.raises(InputError, match="unknown layout"):
        load(tmp_path, {"dataset": "gas"})
    assert not (tmp_path / "touched").exists()


def test_hepmass_keeps_one_class_and_drops_features_with_a_repeated_minimum(tmp_path):
    train, test = table(200, 4), table(60, 5) + 1
    train[:, 0], test[:, 0] = np.arange(200) % 2, np.arange(60) % 2
    train[:12, 2], train[:40, 3] = -50, 50
    for name, rows in (("train", train), ("test", test)):
        pd.DataFrame(rows).to_csv(tmp_path / f"1000_{name}.csv", index=False)
    train, test = train[1::2, [1, 3]], test[1::2, [1, 3]]
    found = splits(load(tmp_path, {"dataset": "hepmass"}))
    assert [len(part) for part in found] == [90, 10, 30]
    expected = (np.vstack([train, test]) - train.mean(0)) / train.std(0, ddof=1)
    assert np.vstack(found) == pytest.approx(expected, abs=1e-6)


def test_miniboone_has_the_published_split_sizes(tmp_path):
    np.save(tmp_path / "data.npy", table(36_488, 43))
    problem = load(tmp_path, {"dataset": "miniboone"})
    assert [len(part) for part in splits(problem)] == [29_556, 3284, 3648]
    assert np.vstack(splits(problem)[:2]).std(0, dtype=float) == pytest.approx(1, abs=1e-6)
    assert not problem.notes


@pytest.mark.parametrize(("dataset", "alpha"), [("mnist", 1e-6), ("fashion_mnist", 0.05)])
def test_images_are_dequantised_into_logit_space(tmp_path, dataset, alpha):
    pixels = np.random.default_rng(0).integers(256, size=(70, 4, 6), dtype=np.uint8)
    for name, part in (("train", pixels[:60]), ("t10k", pixels[60:])):
        content = np.array([2051, *part.shape], ">u4").tobytes() + part.tobytes()
        (tmp_path / f"{name}-images-idx3-ubyte.gz").write_bytes(gzip.compress(content))
    found = splits(load(tmp_path, {"dataset": dataset}))
    assert [len(part) for part in found] == [50, 10, 10]
    noise = 256 * (expit(np.vstack(found).astype(float)) - alpha) / (1 - 2 * alpha)
    noise -= pixels.reshape(70, -1)
    assert noise.ravel() == pytest.approx(np.random.RandomState(42).rand(pixels.size), abs=1e-3)


@pytest.mark.parametrize(
    ("dataset", "hint"),
    [
        *((name, "Zenodo record 1161203") for name in ("power", "gas", "hepmass", "miniboone")),
        ("mnist", "train-images-idx3-ubyte.gz"),
        ("fashion_mnist", "dataset-fashion-mnist"),
    ],
)
def test_a_missing_data_set_says_where_to_get_it(tmp_path, dataset, hint):
    with pytest.raises(InputError, match=hint):
        get_model("pfc", dataset=dataset).generate(0)
    for folder in (tmp_path, tmp_path / "absent"):
        with pytest.raises(InputError, match=hint):
            load(folder, {"dataset": dataset})


def test_a_table_keeps_its_empty_cells_but_not_its_empty_rows(tmp_path):
    frame = pd.DataFrame(table(100, 2), columns=["a", "b"]).assign(c=np.arange(100) % 2, d="text")
    frame.loc[:9, "a"] = frame.loc[8:11, "b"] = np.nan
    frame.to_csv(tmp_path / "own.csv", index=False)
    problem = load(tmp_path / "own.csv", features=["b", "a"])
    assert np.isnan(np.vstack(splits(problem))).sum(0).tolist() == [2, 8]
    assert problem.notes == ["Left out 2 rows that hold no values."]
    assert problem.train.attrs["scale"] == pytest.approx(np.nanstd(splits(problem)[0], 0))
    assert "distinct values" in load(tmp_path / "own.csv", features=["a", "c"]).notes[0]
    with pytest.raises(InputError, match="not a number"):
        load(tmp_path / "own.csv")


def test_an_npz_file_can_bring_its_own_splits(tmp_path):
    x = table(60, 2)
    np.savez(tmp_path / "three.npz", train=x[:30], val=x[30:40], test=x[40:])
    np.savez(tmp_path / "two.npz", val=x[:40], test=x[40:])
    np.savez(tmp_path / "one.npz", rows=x, labels=x[:, 0])
    for name, sizes in (("three", [30, 10, 20]), ("two", [40, 0, 20]), ("one", [30, 15, 15])):
        found = splits(load(tmp_path / f"{name}.npz"))
        assert [len(part) for part in found] == sizes
        assert np.array_equal(np.vstack(found), x) == (name != "one")


@pytest.mark.parametrize(
    ("arrays", "args", "message"),
    [
        ({"a": table(9, 2), "b": table(9, 2)}, {}, "Name the one with the rows"),
        ({"a": np.ones((9, 2))}, {}, "does not vary"),
        ({"a": np.full((9, 2), np.inf)}, {}, "is infinite"),
        ({"a": np.full((9, 2), np.nan)}, {}, "hold no values"),
        ({"a": np.full((9, 2), "x")}, {}, "Give real numbers"),
        ({"a": np.full((9, 2), None)}, {}, "cannot be read"),
        ({"train": table(9, 2), "test": table(9, 3)}, {}, "the same columns"),
        ({"a": table(9, 2)}, {"train_frac": 0.01}, "leaves none"),
        ({"a": table(9, 2)}, {"dataset": "helix"}, "is generated"),
        ({"a": table(9, 2)}, {"dataset": "mnist"}, "from 0 to 255"),
    ],
)
def test_bad_data_are_refused_with_the_cause(tmp_path, arrays, args, message):
    np.savez(tmp_path / "own.npz", **arrays)
    with pytest.raises(InputError, match=message):
        load(tmp_path / "own.npz", args)
