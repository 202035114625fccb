import pytest

from pplbench.execution import cores


@pytest.fixture
def eight_hyperthreads(tmp_path, monkeypatch):
    for cpu in range(8):
        (topology := tmp_path / f"cpu{cpu}/topology").mkdir(parents=True)
        (topology / "thread_siblings_list").write_text(f"{cpu % 4},{cpu % 4 + 4}\n")
    monkeypatch.setattr(cores, "_CPUS", tmp_path)
    monkeypatch.setattr(cores, "_CGROUP", tmp_path)
    monkeypatch.setattr(cores, "_allowed", lambda: list(range(8)))


def test_shares_are_disjoint_and_keep_hyperthreads_together(eight_hyperthreads):
    assert cores.divide(2, 1) == [[0, 4, 1, 5], [2, 6, 3, 7]]
    assert cores.divide(3, 1) == [[0, 4], [1, 5], [2, 6]]
    for jobs in range(1, 9):
        for threads in range(1, 8 // jobs + 1):
            shares = cores.divide(jobs, threads)
            assert len(shares) == jobs
            assert min(map(len, shares)) >= threads
            assert len(set().union(*shares)) == sum(map(len, shares))


@pytest.mark.parametrize(("quota", "expected"), [("max 100000", 8), ("300000 100000", 3)])
def test_a_containers_quota_counts(eight_hyperthreads, tmp_path, quota, expected):
    (tmp_path / "cpu.max").write_text(quota)
    assert cores.capacity() == expected
