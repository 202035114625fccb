"""Profiles compilation and inference, with the standard library alone."""

import cProfile
import pstats
import sys
import threading
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

_INTERVAL_S = 0.005


def profiled(options: Mapping[str, Any] | None, folder: Path) -> AbstractContextManager[None]:
    """Write `profile.txt` and the profiler's raw data into `folder`, if `options` ask for it."""
    if not options:
        return nullcontext()
    profiler = _deterministic if options["type"] == "deterministic" else _statistical
    return profiler(folder, options["count"], options["strip"])


@contextmanager
def _deterministic(folder: Path, count: int, strip: bool) -> Iterator[None]:
    with cProfile.Profile() as profile:
        yield
    profile.dump_stats(folder / "profile.pstats")
    with (folder / "profile.txt").open("w", encoding="utf-8") as text:
        stats = pstats.Stats(profile, stream=text)
        if strip:
            stats.strip_dirs()
        for order in ("tottime", "cumulative"):
            stats.sort_stats(order).print_stats(count)


@contextmanager
def _statistical(folder: Path, count: int, strip: bool) -> Iterator[None]:
    stacks: Counter[tuple[str, ...]] = Counter()
    finished = threading.Event()
    profiled_thread = threading.get_ident()

    def sample() -> None:
        while not finished.wait(_INTERVAL_S):
            frame: Any = sys._current_frames()[profiled_thread]
            stack = []
            while frame:
                code, frame = frame.f_code, frame.f_back
                file = Path(code.co_filename).name if strip else code.co_filename
                stack.append(f"{file}:{code.co_firstlineno}({code.co_name})")
            stacks[tuple(reversed(stack))] += 1

    sampler = threading.Thread(target=sample, daemon=True)
    sampler.start()
    try:
        yield
    finally:
        finished.set()
        sampler.join()
    innermost = Counter(stack[-1] for stack in stacks.elements())
    top = [f"{n / stacks.total():7.1%}  {name}\n" for name, n in innermost.most_common(count)]
    header = f"Share of {stacks.total()} samples, by the function that was running\n"
    (folder / "profile.txt").write_text(header + "".join(top), encoding="utf-8")
    folded = [f"{';'.join(stack)} {n}\n" for stack, n in stacks.items()]
    (folder / "profile.folded").write_text("".join(folded), encoding="utf-8")
