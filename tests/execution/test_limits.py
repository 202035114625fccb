import time

import psutil
import pytest

import pplbench


def has_ended(pid):
    deadline = time.monotonic() + 10
    while time.monotonic() < deadline:
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.05)
    return False


@pytest.mark.parametrize(
    ("fault", "limit", "status"),
    [("hang", {"timeout": 6}, "timeout"), ("hog", {"memory_limit_mb": 300}, "out_of_memory")],
)
def test_a_limit_ends_the_worker_and_its_child_and_nothing_else(
    toy_spec, tmp_path, fault, limit, status
):
    pids = tmp_path / "pids"
    spec = toy_spec(bad={"fault": fault, "pids": str(pids)}, good={})
    spec["ppls"][0] |= limit
    bad, good = pplbench.run(spec, tmp_path / "run").rows
    assert (bad["status"], good["status"]) == (status, "ok")
    assert next(iter(limit)) in bad["message"]
    assert [has_ended(int(pid)) for pid in pids.read_text().split()] == [True, True]


def test_the_clock_waits_for_lazy_arrays(toy_spec, run_spec):
    (row,) = run_spec(toy_spec(lazy={"fault": "lazy"}) | {"trials": 1}).rows
    assert row["infer_s"] >= 1
