"""Run folders that are damaged, are not ours, or lie on a full disk."""

import contextlib
import random
import resource
import shutil
import subprocess
from pathlib import Path

import pytest

import pplbench
from tests.support.harness import (
    assert_same_draws,
    spec_of,
    trial_files,
)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    return pplbench.run(spec_of({"good": {}, "stuck": {}}), tmp_path_factory.mktemp("undisturbed"))


def test_truncated_files_cost_only_the_trial_that_they_held(cli, undisturbed):
    spec = undisturbed.spec
    shutil.copytree(undisturbed.folder, "run")
    kept = trial_files("run")
    cut = next(file for file in kept if file.name == "trial-1.npz")
    del kept[cut]
    for file in Path("run").rglob("*"):
        if file.is_file() and file not in kept:
            file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    with pytest.raises(pplbench.InputError, match=r"run\.json"):
        pplbench.load("run")
    result = cli(spec, "--out", "run")
    assert result.status == 0
    assert f"{cut} is damaged" in result.err
    assert kept.items() <= trial_files("run").items()
    assert_same_draws(pplbench.load("run"), undisturbed)


def test_no_damaged_trial_is_ever_read_as_draws(tmp_path, undisturbed):
    shutil.copytree(undisturbed.folder, tmp_path / "run")
    run, rng = pplbench.load(tmp_path / "run"), random.Random(0)
    [file], expected = run.folder.glob("fits/good-*/trial-0.npz"), undisturbed.posterior("good")
    whole, refused = file.read_bytes(), 0
    for _ in range(60):
        at = rng.randrange(len(whole))
        flipped = whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :]
        file.write_bytes(rng.choice([whole[:at], flipped]))
        try:
            assert run.posterior("good").identical(expected)
        except pplbench.InputError as error:
            refused += "damaged" in str(error)
    assert refused > 30


@pytest.mark.parametrize("name", ["summary.csv", "config.json", ".hidden", "fits/notes.txt"])
def test_a_folder_that_is_not_ours_is_left_alone(cli, name):
    (file := Path("theirs", name)).parent.mkdir(parents=True)
    file.write_text("precious")
    before = list(Path("theirs").rglob("*"))
    for out in ("theirs", file):
        result = cli(spec_of(), "--out", out)
        assert result.status == 2
        assert "Choose a" in result.err
    assert (list(Path("theirs").rglob("*")), file.read_text()) == (before, "precious")


@pytest.fixture
def small_disk(tmp_path):
    """A folder, and a context in which only so many more bytes can be written there.

    It is a real file system of 32 MB, in a namespace of its own. Where that cannot be mounted, a
    limit on the size of each file stands in.
    """
    (folder := tmp_path / "disk").mkdir()
    mount = 'mount -t tmpfs -o size=32m none "$1" && echo mounted && cat'
    command = ["sh", "-c", 'exec unshare -Urm sh -c "$1" - "$2"', "-", mount, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        disk = Path(f"/proc/{holder.pid}/root{folder}")

        @contextlib.contextmanager
        def filled(room):
            (disk / "filler").write_bytes(bytes(max(0, shutil.disk_usage(disk).free - room)))
            yield
            (disk / "filler").unlink()

        yield (disk, filled) if holder.stdout.readline() else (folder, _limited_files)


@contextlib.contextmanager
def _limited_files(room):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room // 8, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_disk_that_fills_at_any_stage_loses_nothing(cli, small_disk, undisturbed):
    disk, filled = small_disk
    out, spec = disk / "run", undisturbed.spec
    assert cli(spec, "--only", "good", "--out", out).status == 0
    # As room grows, the run fails later: in starting, in a trial, or in scoring.
    for room in (0, *(2**power for power in range(13, 31))):
        kept = trial_files(out)
        (out / "report.html").unlink(missing_ok=True)  # The run would free its megabytes.
        with filled(room):
            result = cli("spec.json", "--out", out)
        assert kept.items() <= trial_files(out).items()
        assert pplbench.load(out).rows[0]["status"] == "ok"
        if room and result.status == 0:
            break
        assert result.status == 1
        said = " ".join((result.out + result.err).split())
        assert "No space left on device" in said or "File too large" in said
        assert "resume" in said
        assert not list(out.rglob(".partial-*"))
    assert result.status == 0
    assert_same_draws(pplbench.load(out), undisturbed)


def test_a_disk_that_fills_inside_a_netcdf_file_does_not_crash_the_run(
    cli, small_disk, undisturbed
):
    disk, filled = small_disk
    for name in ("fits", "data"):
        shutil.copytree(undisturbed.folder / name, disk / "run" / name)
    (disk / "run/.pplbench").touch()
    with filled(9 * 2**12):
        result = cli(undisturbed.spec, "--out", disk / "run")
    assert result.status == 1
    assert "Finished trials are kept" in result.err
    assert not (disk / "run/metrics.nc").exists()


@pytest.mark.parametrize("name", ["scores.npz", "trial-1.npz"])
def test_the_report_command_names_a_damaged_file(cli, undisturbed, name):
    shutil.copytree(undisturbed.folder, "run")
    assert cli("report", "run").err == ""
    cut = next(Path("run").rglob(name))
    cut.write_bytes(cut.read_bytes()[:100])
    assert f"{cut} is missing or damaged" in cli("report", "run").err
