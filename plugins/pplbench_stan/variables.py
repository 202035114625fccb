"""The environment variables that change how a Stan program is compiled."""

import os
from fnmatch import fnmatchcase

BUILD_VARIABLES = (
    "CC", "CXX", "CFLAGS", "CXXFLAGS*", "CPPFLAGS*", "LDFLAGS*", "LDLIBS", "STAN_*", "STANC*",
)  # fmt: skip


def build_variables() -> dict[str, str]:
    return {
        name: value
        for name, value in sorted(os.environ.items())
        if any(fnmatchcase(name, pattern) for pattern in BUILD_VARIABLES)
        and name != "STAN_NUM_THREADS"  # CmdStanPy sets it for each run.
    }
