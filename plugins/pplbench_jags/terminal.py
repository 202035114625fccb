"""A running JAGS that takes one command at a time, so that each can be timed on its own."""

import os
import pty
import re
import subprocess
import termios
from pathlib import Path

# JAGS ends after any other error.
_FAILED_BUT_RUNNING = re.compile(r"^(Failed to |Unable to |Loading module: \S+: (?!ok$))", re.M)
_CHATTER = re.compile(
    r"^(   |Compiling|Initializing|Reading|Adapting|Updating|Dumping|Deleting|Exiting).*", re.M
)


class JagsError(RuntimeError):
    """JAGS refused a command. The message is its own."""

    @property
    def reason(self) -> str:
        return str(self).partition("`: ")[2]


class Terminal:
    def __init__(self, program: Path, folder: Path) -> None:
        # From a pipe JAGS would wait for a full buffer; from a terminal it reads line by line.
        self._keyboard, line = pty.openpty()
        modes = termios.tcgetattr(line)
        modes[3] &= ~termios.ECHO
        termios.tcsetattr(line, termios.TCSANOW, modes)
        # Named as its script, so that JAGS ends at an error instead of prompting again.
        self._process = subprocess.Popen(
            [program, "/dev/stdin"],
            stdin=line,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=folder,
            bufsize=0,
        )
        os.close(line)
        self._end = os.fsencode(folder.resolve()) + b"\n"

    def run(self, command: str) -> str:
        """Wait until JAGS has done it, and return what it said."""
        assert self._process.stdout
        # A script has no prompt, so the answer to `pwd` marks the end.
        os.write(self._keyboard, f"{command}\npwd\n".encode())
        output = b""
        while not output.endswith(self._end) and (more := self._process.stdout.read(2**16)):
            output += more
        said = output.removesuffix(self._end).decode(errors="replace")
        if not output.endswith(self._end) or _FAILED_BUT_RUNNING.search(said):
            reason = " ".join(_CHATTER.sub("", said).split()) or "It ended without a reason."
            raise JagsError(f"JAGS gave up at `{command}`: {reason}")
        return said

    def close(self) -> None:
        # Quicker than `exit`, which frees the graph node by node.
        with self._process:
            self._process.kill()
        os.close(self._keyboard)
