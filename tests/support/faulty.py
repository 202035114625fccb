"""A NumPy-only PPL for logistic regression, whose trials are noise and fail on request."""

import ctypes
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from pplbench import PPL, Method, Program, hookimpl
from pplbench.worker import Draws, Inference


@hookimpl
def pplbench_ppls():
    noise = f"{__name__}:Noise"
    methods = [Method("noise", noise), Method("absent", noise, packages=["no-such"])]
    return [PPL("faulty", methods, environment=["FAULTY_*"])]


@hookimpl
def pplbench_programs():
    return [Program("logistic_regression", "faulty", __name__)]


class Noise(Inference):
    """`fault` strikes after `after` trials of a worker, unless the file `cure` exists."""

    def compile(self, data):
        self.centre, self.calls = data["X"].mean(), 0

    def infer(self, seed, clock):
        args = self.settings.infer_args
        self.calls += 1
        if "ledger" in args:
            with Path(args["ledger"]).open("a") as ledger:
                ledger.write(json.dumps({"pid": os.getpid(), "seed": seed}) + "\n")
        started = time.time()
        cured = "cure" in args and Path(args["cure"]).exists()
        if "fault" in args and self.calls > args.get("after", 0) and not cured:
            globals()[args["fault"]](args)
        rng, count = np.random.default_rng(seed), self.settings.num_draws
        shapes = self.settings.shapes
        values = {k: rng.normal(self.centre, 1, (count, *shape)) for k, shape in shapes.items()}
        extras = {
            "cores": sorted(os.sched_getaffinity(0)),
            "span": [started, time.time()],
            "parent": os.getppid(),
            "environment": {name: os.getenv(name) for name in args.get("report", [])},
            "launch": Path(sys.orig_argv[-1]).read_text(),
            "oom_score_adj": int(Path("/proc/self/oom_score_adj").read_text()),
        }
        return Draws(values, extras=extras)


def segfault(args):
    ctypes.string_at(0)


def killed(args):
    """What Linux does when memory runs out."""
    os.kill(os.getpid(), signal.SIGKILL)


def terminated(args):
    """What a batch system does when a job's time is up."""
    os.kill(os.getpid(), signal.SIGTERM)


def hang(args):
    """In native code that holds the interpreter, deaf to polite signals, and with a child."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    child = subprocess.Popen(["sleep", "600"])
    with Path(args["pids"]).open("a") as pids:
        pids.write(f"{os.getpid()}\n{child.pid}\n")
    ctypes.PyDLL(None).sleep(600)


def hog(args):
    held = bytearray(b"x") * (300 << 20)
    time.sleep(600)
    return held


def flood(args):
    print("the first line")
    for _ in range(3000):
        os.write(1, b"\xff\x1b[2J" * 2000)
    print("\nthe last line")


def rant(args):
    raise RuntimeError("x" * 10**7)


def meet(args):
    """Wait until as many workers have been here."""
    (Path(args["place"]) / str(os.getpid())).touch()
    while len(list(Path(args["place"]).iterdir())) < args["count"]:
        time.sleep(0.05)


def kill_parent(args):
    """For a test's own Dask worker."""
    os.kill(os.getppid(), signal.SIGKILL)
    time.sleep(600)


def nap(args):
    time.sleep(args["seconds"])


def orphan(args):
    """A process in a session of its own, whose parent has gone."""
    command = ["sh", "-c", 'sleep 600 > /dev/null 2>&1 & echo $! >> "$0"', args["pids"]]
    subprocess.run(command, start_new_session=True, env={} if args.get("bare") else None)
    if args.get("crash"):
        killed(args)
