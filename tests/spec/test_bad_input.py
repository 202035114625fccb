"""Bad input gives a short message and exit status 2, before any work."""

from pathlib import Path

import pytest

NUTS = {"name": "pymc", "inference": {"class": "nuts"}}
GOOD = {"model": {"class": "logistic_regression"}, "ppls": [NUTS]}


def with_args(**args):
    return GOOD | {"model": {"class": "logistic_regression", "args": args}}


def with_entry(**keys):
    return GOOD | {"ppls": [NUTS | keys]}


def assert_refused(result, *expected):
    assert result.status == 2
    assert result.out == ""
    assert result.err.count("\n") == 1 and len(result.err) < 300
    for words in expected:
        assert words in result.err
    assert not Path("outputs").exists()


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        (GOOD | {"iteratons": 5}, ["'iteratons'", "'iterations'"]),
        (
            GOOD | {"model": {"class": "logistic_regresion"}},
            ["model.class", "'logistic_regression'"],
        ),
        (with_args(train_fraq=0.5), ["model.args", "'train_frac'"]),
        (with_args(train_frac=1.5), ["model.args.train_frac", "1.5", "at most 1"]),
        (with_args(n="many"), ["model.args.n", "integer"]),
        (with_entry(name="nympyro"), ["ppls[0].name", "'numpyro'"]),
        (with_entry(inference={"class": "nust"}), ["ppls[0].inference.class", "'nuts'"]),
        (with_entry(inference={"class": "meanfield", "num_warmup": 5}), ["no warm-up"]),
        (with_entry(inference={"class": "gone.py:sample"}), ["gone.py", "not found"]),
        (with_entry(inference={"class": "~old.py:sample"}), ["~old.py", "not found"]),
        (
            with_entry(inference={"class": "nuts", "compile_args": {"linker": "py"}}),
            ["ppls[0].inference.compile_args", "'linker'"],
        ),
        (with_entry(inference={"class": "nuts", "kind": "chains"}), ["kind", "your own sampler"]),
        (with_entry(legend={"color": "bleu"}), ["legend.color", "'blue'"]),
        (with_entry(package="mine.ppls"), ["docs/from-ppl-bench.md"]),
        (GOOD | {"ppls": [NUTS, NUTS]}, ["ppls[1]", "duplicate label 'pymc-nuts'"]),
        (GOOD | {"iterations": 10, "num_warmup": 10}, ["num_warmup", "no draws"]),
        (GOOD | {"seed": -1}, ["seed", "at least 0"]),
        (GOOD | {"sweep": {"model.args.n": [100, 1]}}, ["sweep", "model.args.n"]),
        (GOOD | {"sweep": {"model.args.nn": [100]}}, ["'nn'", "'n'"]),
        (GOOD | {"plugins": ["gone.py"]}, ["gone.py", "not found"]),
        ({"model": GOOD["model"]}, ["'ppls' is missing"]),
    ],
)
def test_spec_is_refused(cli, spec, expected):
    assert_refused(cli(spec), "spec.json", *expected)


def test_missing_spec_is_not_called_a_schema_error(cli):
    assert_refused(cli("nope.json"), "nope.json: file not found")


def test_missing_data_file(cli):
    model = {"class": "logistic_regression", "data": {"path": "gone.csv", "target": "y"}}
    assert_refused(cli(GOOD | {"model": model}), "gone.csv")


def test_a_sweep_over_the_size_of_a_table_is_refused(cli):
    Path("t.csv").write_text("x,y\n1,0\n2,1\n3,0\n4,1\n")
    spec = GOOD | {"model": GOOD["model"] | {"data": {"path": "t.csv", "target": "y"}}}
    assert_refused(cli(spec | {"sweep": {"model.args.n": [2, 4]}}), "model.args.n has no effect")
    assert cli(spec | {"sweep": {"model.args.train_frac": [0.5, 1]}}, "--dry-run").status == 0


def test_broken_json_names_line_and_column(cli):
    Path("broken.json").write_text('{\n  "trials": 4\n  "seed": 1\n}')
    assert_refused(cli("broken.json"), "line 3, column 3")


def test_misspelt_command(cli):
    assert_refused(cli("lsit"), "'list'")


def test_unknown_tool(cli):
    assert_refused(cli("setup", "jagz"), "'jags'")
