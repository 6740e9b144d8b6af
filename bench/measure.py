"""Time one whole process, and find the peak resident memory of its tree."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil

from .commands import PROGRAMS
from .inputs import files_in

HERE = Path(__file__).parent
MIB = 1 << 20
SAMPLE_SECONDS = 0.1
ERROR_LINES = 4
SEARCH_PATH = os.pathsep.join([str(PROGRAMS), os.environ["PATH"]])


class Figures(NamedTuple):
    wall: float  # Seconds.
    cpu: float
    peak: float  # MiB.


class Crash(Exception):
    """A command failed; the message has the end of what it printed."""


def measure(command: list[str], tmp: Path) -> Figures:
    """The largest process's peak is exact; the sum over several is sampled."""
    environment = {**os.environ, "PATH": SEARCH_PATH, "TMPDIR": str(tmp)}
    environment.pop("PYTHONUNBUFFERED", None)  # Streaming scripts would write a line at a time.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # Each run would compile its modules.
    with tempfile.TemporaryFile("w+", errors="replace") as messages:
        with subprocess.Popen(
            [sys.executable, "-I", "-S", HERE / "stopwatch.py", *command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=messages,
            cwd=HERE.parent,
            env=environment,
            start_new_session=True,
        ) as stopwatch:
            try:
                tree_peak = _watch(stopwatch)
            finally:  # A straggler, such as Spark's JVM, must not slow the next run.
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(stopwatch.pid, signal.SIGKILL)
            status, *figures = map(float, stopwatch.stdout.read().split() or [1])
        if status:
            messages.seek(0)
            ending = "".join(messages.readlines()[-ERROR_LINES:]).rstrip()
            raise Crash(f"exit status {status:.0f}\n{ending}")
    wall, cpu, peak = figures
    return Figures(wall, cpu, max(peak, tree_peak) / MIB)


def time_bare_read(path: Path) -> float:
    """Seconds to read the input on one thread from the cache, which this also warms."""
    block, files = bytearray(MIB), files_in(path)
    for _ in ("cold", "warm"):
        start = time.perf_counter()
        for name in files:
            with open(name, "rb", buffering=0) as file:
                while file.readinto(block):
                    pass
    return time.perf_counter() - start


def drop_from_cache(path: Path) -> None:
    with open(path, "rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _watch(stopwatch: subprocess.Popen) -> int:
    """Wait for the end, and return the most that the descendants held together."""
    root, peak = psutil.Process(stopwatch.pid), 0
    while True:
        with contextlib.suppress(subprocess.TimeoutExpired):
            stopwatch.wait(SAMPLE_SECONDS)
            return peak
        with contextlib.suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(p.memory_info().rss for p in root.children(recursive=True)))
