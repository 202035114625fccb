"""Runs one request in a fresh interpreter, within its limits."""

import errno
import os
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from pplbench.execution.cache import cache_folder, foreign_environment, writable_cache
from pplbench.execution.home import edited_code, with_texts
from pplbench.execution.log import LogWriter
from pplbench.execution.processes import MARK, ProcessTree
from pplbench.execution.runtime import Runtime, describe_machine
from pplbench.execution.variables import for_worker
from pplbench.records.request import Outcome, Request, Resources, Watcher
from pplbench.registry.code import module_of, origin_of
from pplbench.store.names import slug
from pplbench.worker.files import read_json, write_json
from pplbench.worker.protocol import Conditions, Failure, Launch, Progress

_BOOT = Path(__file__).parents[1] / "worker" / "boot.py"
_POLL_S = 0.1
_LONGEST_MESSAGE = 4000


def supervise(
    request: Request, inputs: Path, results: Path, runtime: Runtime, watch: Watcher, jobs: int
) -> Outcome:
    """Serve a request into `results`. No process outlives this call.

    The worker inherits this thread's cores. `jobs` is how many fits may be running on this host.
    """
    if file := edited_code(request):
        message = f"{file} was edited after the run began. Run again, and leave it so meanwhile."
        return Outcome("failed", message)
    with tempfile.TemporaryDirectory(prefix="pplbench-", ignore_cleanup_errors=True) as temporary:
        control = Path(temporary)
        launch = _launch(request, inputs, results, control, runtime, jobs)
        write_json(control / "launch.json", launch, durable=False)
        scratch = launch.settings["scratch"]
        worker = subprocess.Popen(
            [runtime.python, str(_BOOT), str(control / "launch.json")],
            stdin=subprocess.PIPE,  # The worker dies when this closes, even if we are killed.
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            cwd=(request.home and request.home.working) or scratch,
            env=_environment(request, runtime, scratch),
            start_new_session=True,
        )
        assert worker.stdin and worker.stdout
        tree, log = ProcessTree(worker.pid, scratch), LogWriter(worker.stdout, results / "log.txt")
        try:
            log.start()
            failure, peak_mb = _poll(worker, tree, log, request.resources, control, watch)
        finally:
            tree.kill()
            worker.wait()
            worker.stdin.close()
            last_line = log.finish()
        if not failure and (reported := read_json(control / "failure.json")):
            failure = Failure(**reported)
    if not (failure := failure or _crash(worker.returncode, last_line)):
        return Outcome("ok", peak_mb=peak_mb)
    terminated = worker.returncode == -signal.SIGTERM
    return Outcome(failure.status, _worded(failure.message), peak_mb, terminated)


def _launch(
    request: Request, inputs: Path, results: Path, control: Path, runtime: Runtime, jobs: int
) -> Launch:
    loose, mounts = {}, {"pplbench": origin_of("pplbench")}
    for code in request.code.values():
        module = module_of(code.name)
        if code.loose_file:
            if code.name != code.loose_file:
                loose[module] = code.loose_file
        elif code.mounted:
            package = module.partition(".")[0]
            mounts[package] = origin_of(package)
    folders = {
        "cache": writable_cache("compiled", slug(request.ppl)),
        "scratch": control / "scratch",
    }
    folders["scratch"].mkdir()
    here = {"tools": runtime.tools} | {name: str(folder) for name, folder in folders.items()}
    infer_args = with_texts(request.settings["infer_args"], lambda t: request.paths.get(t, t))
    return Launch(
        code={role: code.name for role, code in request.code.items()},
        mounts={name: str(file) for name, file in mounts.items() if file},
        loose=loose,
        home=request.home,
        settings={**request.settings, **here, "infer_args": infer_args},
        seeds=list(request.seeds.items()),
        loglevels=request.loglevels,
        profile=request.profile,
        conditions=Conditions(**describe_machine(), versions=runtime.versions, jobs=jobs),
        inputs=str(inputs.absolute()),
        results=str(results.absolute()),
        control=str(control),
        in_turns=request.in_turns,
    )


def _environment(request: Request, runtime: Runtime, scratch: str) -> dict[str, str]:
    environment = dict(os.environ) if runtime.python == sys.executable else foreign_environment()
    if paths := environment.get("PYTHONPATH"):  # The worker starts in another folder.
        folders = [str(Path(path).absolute()) for path in paths.split(os.pathsep)]
        environment["PYTHONPATH"] = os.pathsep.join(folders)
    # Hash order can decide the order of a PPL's variables, and so its draws.
    fixed = {"PYTHONHASHSEED": "0", "PYTHONUNBUFFERED": "1", "TMPDIR": scratch}
    swaying = request.environment, request.swayed_by, request.resources.threads
    return for_worker(environment, *swaying) | fixed | {MARK: scratch}


def _poll(
    worker: "subprocess.Popen[bytes]",
    tree: ProcessTree,
    log: LogWriter,
    limits: Resources,
    control: Path,
    watch: Watcher,
) -> tuple[Failure | None, float]:
    """Wait for the worker. Returns the limit that it broke, if any, and its peak memory."""
    started, peak_mb = time.monotonic(), 0.0
    timeout, memory_limit = limits.timeout, limits.memory_limit_mb
    while True:
        log.join(_POLL_S)  # Its output ends when it does, so this wakes at once.
        try:
            worker.wait(0 if log.is_alive() else _POLL_S)
        except subprocess.TimeoutExpired:
            pass
        else:
            return None, peak_mb
        progress = Progress(**read_json(control / "progress.json") or {"phase": "starting"})
        phase, resident = progress.phase, tree.resident_mb()
        if phase == "waiting" and tree.stopped():
            stopped = time.monotonic()
            watch(replace(progress, stopped_mb=max(peak_mb, resident)))
            started += time.monotonic() - stopped
            tree.wake()
        else:
            watch(progress)
        if phase == "sampling":
            peak_mb = max(peak_mb, resident)
        if memory_limit and resident > memory_limit:
            other = ", or use less data" * (phase not in ("starting", "importing"))
            message = (
                f"It held {resident:,.0f} MB while {phase}, over the limit of {memory_limit:,.0f} "
                f"MB. Raise `memory_limit_mb`{other}."
            )
            return Failure("out_of_memory", message), peak_mb
        if timeout and time.monotonic() - started > timeout:
            other = ", or lower `iterations`" * (phase == "sampling")
            message = f"Still {phase} after {timeout:,g} s. Raise `timeout`{other}."
            return Failure("timeout", message), peak_mb


def _worded(message: str) -> str:
    if len(message) > _LONGEST_MESSAGE:
        message = f"{message[:_LONGEST_MESSAGE]} ... The log has the rest."
    if any(os.strerror(code) in message for code in (errno.ENOSPC, errno.EDQUOT)):
        message += (
            f". Free some space for the run folder, {tempfile.gettempdir()} and {cache_folder()}, "
            "then resume with the same --out."
        )
    return message


def _crash(code: int, last_line: str) -> Failure | None:
    if code == 0:
        return None
    if code > 0:
        cause = f"exited with status {code}: {last_line}"
    else:
        cause = f"was ended by signal {-code} ({signal.strsignal(-code)})."
        if -code == signal.SIGKILL:
            cause += " The system may have run out of memory: `memory_limit_mb` would tell."
        elif last_line:
            cause += " The fit's log shows where."
    return Failure("failed", f"The worker {cause}")
