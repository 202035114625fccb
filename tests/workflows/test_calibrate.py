import json
from pathlib import Path


def test_the_command_passes_exact_draws_and_fails_wrong_ones(cli, lab_spec):
    spec = lab_spec(good={}, prior={"prior": True}, narrow={"spread": 0.3}, nan={"nan": True})
    result = cli("calibrate", spec | {"iterations": 200}, "--simulations", 30, "--out", "out")
    good, prior, narrow, nan = json.loads(Path("out/calibration.json").read_text())["results"]
    assert result.status == 1 and max(map(len, result.out.splitlines())) <= 80
    assert [r["status"] for r in (good, prior, narrow)] == ["passed", "failed", "failed"]
    assert nan["status"] == "unfinished" and "not finite" in nan["message"]
    # Only the log likelihood can tell the prior from the posterior.
    assert "1 of 4 quantities. Worst: log likelihood" in prior["message"]
    log = Path("out", good["plot"]).with_suffix(".txt")
    assert Path("out", good["plot"]).exists() and log.read_text().count("compiling") == 1
    assert (
        cli("calibrate", spec, "--simulations", 20, "--entry", "good", "--out", "out").status == 0
    )


def test_bad_input(cli, lab_spec, toy_spec):
    Path("own.csv").write_text("x,y\n1,0\n2,1\n3,0\n4,1\n")
    Path("calibration.json").write_text('{"mine": 1}')
    own = {
        "model": {"class": "logistic_regression", "data": {"path": "own.csv", "target": "y"}},
        "ppls": [{"name": "pymc", "inference": {"class": "nuts"}}],
    }
    for arguments, message in [
        ([own], "simulates its own data"),
        ([toy_spec(method="mode")], "no posterior"),
        ([lab_spec("lab"), "--entry", "lab-nut"], "Did you mean 'lab-nuts'?"),
        ([lab_spec("lab"), "--simulations", 3], "out of range"),
        ([lab_spec("lab"), "--out", "own.csv"], "Cannot write"),
        ([lab_spec("lab"), "--out", "."], "left alone"),
    ]:
        result = cli("calibrate", *arguments)
        assert result.status == 2 and message in result.err
    assert not Path("outputs").exists()
