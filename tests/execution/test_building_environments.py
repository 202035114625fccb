"""An environment is built once, under a lock, and is never offered half-made."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from pplbench.execution.cache import build_once, is_built
from pplbench.worker import Unavailable


@pytest.fixture
def prefix(tmp_path):
    return tmp_path / "my env"


def shell(prefix, script):
    return [["sh", "-c", f'mkdir -p "$0" && cd "$0" && {script}', str(prefix)]]


def build(prefix, script, stamp=""):
    refresh = shell(prefix, "echo refreshed >> log")
    build_once(prefix, shell(prefix, script), prefix.exists, stamp, refresh)
    return (prefix / "log").read_text().split()


def test_builders_wait_for_the_first_and_reuse_its_work(prefix):
    script = "echo built >> ../builds; sleep 0.3; echo done >> log"
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(build, [prefix] * 4, [script] * 4)) == [["done"]] * 4
    assert (prefix.parent / "builds").read_text() == "built\n"


def test_a_new_stamp_refreshes_once(prefix):
    logs = [build(prefix, "echo built >> log", stamp) for stamp in "aabb"]
    assert logs == [["built"]] * 2 + [["built", "refreshed"]] * 2


def test_a_failure_is_reported_and_leaves_nothing(prefix):
    with pytest.raises(Unavailable, match="no such version"):
        build(prefix, "echo half >> log; echo no such version >&2; exit 1")
    assert not prefix.exists()
    assert build(prefix, "echo whole >> log") == ["whole"]


def test_a_killed_builders_installer_cannot_spoil_the_next_build(prefix):
    commands = shell(prefix, 'touch started; sleep 1; echo stray >> "$0/log"; touch ../ended')
    code = (
        "import pathlib, pplbench.execution.cache as cache\n"
        f"cache.build_once(pathlib.Path({str(prefix)!r}), {commands!r}, bool)"
    )
    with subprocess.Popen([sys.executable, "-c", code]) as builder:
        while not (prefix / "started").exists() and builder.poll() is None:
            time.sleep(0.02)
        builder.kill()
    assert not is_built(prefix)
    assert build(prefix, "test -e ../ended && echo whole >> log") == ["whole"]
