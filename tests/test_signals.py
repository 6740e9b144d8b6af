"""Ctrl-C, SIGTERM and kill -9 in each phase leave the old output, and no spill or process."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from trials import contents, linux_only, table, wait_for

pytestmark = linux_only

SIGNALS = pytest.mark.parametrize(
    "number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name
)

# The job lingers in the phase that STALL names, once it has done some work there.
SCRIPT = """
import os, subprocess, sys, time
import fastmr as fm
from fastmr import _core
from fastmr.engine.progress import Progress
from fastmr.engine.runs import Spiller
sys.path.append({tests!r})
import trials

def stall(phase):
    if phase == os.environ["STALL"]:
        open("stalled", "a").close()
        while True:
            _core.check_stop()
            time.sleep(0.005)

def busy(phase):
    if phase == os.environ["STALL"]:
        open("stalled", "a").close()
        sum(range(10**15))  # Holds the GIL, and hears no signal.

def mapper(line):
    if fm.task.line == 25_000:
        busy("mapper")
    return [(line, 1)]

def reducer(key, values):
    busy("reducer")
    return [(key, sum(values))]

def phase(self, name, total):
    Progress.now = name

def keep(self, *arguments, keep=Spiller.keep):
    keep(self, *arguments)
    stall(Progress.now)

trials.allow_tiny_budgets()
Progress.phase, Spiller.keep = phase, keep
Progress.advance = lambda self, size: Progress.now == "writing" and stall("writing")
native, python = fm.WordCount(), fm.Job(mapper, reducer)
"""


def session_members(leader):
    members = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, _, _, session = path.read_text().rpartition(")")[2].split()[:4]
        except OSError:
            continue
        if int(session) == leader and state != "Z":
            members.append(path.parent.name)
    return members


@pytest.fixture
def start(tmp_path):
    """Start the command as a terminal would, in a session of its own."""
    started = []

    def start(*words, stall="", **options):
        process = subprocess.Popen(
            [sys.executable, "-m", "fastmr", *words],
            cwd=tmp_path,
            env={**os.environ, "STALL": stall},
            stderr=subprocess.PIPE,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            **options,
        )
        started.append(process)
        return process

    yield start
    for process in started:
        with process:
            process.kill()


def ends_quietly(process, number):
    os.killpg(process.pid, number) if number == signal.SIGINT else process.send_signal(number)
    assert process.wait(60) == -number
    wait_for(lambda: not session_members(process.pid))
    assert process.stderr.read() == b""


@SIGNALS
@pytest.mark.parametrize(
    ("job", "phase", "parts"),
    [
        ("native", "mapping", []),
        ("native", "merging", []),
        ("native", "ranking", []),
        ("native", "writing", []),
        ("native", "partitioning", ["--parts", "3"]),
        ("native", "writing", ["--parts", "3"]),
        ("python", "mapper", []),
        ("python", "merging", []),
        ("python", "reducer", []),
    ],
)
def test_each_phase(job, phase, parts, number, start, cli, save, spills, tmp_path):
    save(SCRIPT.format(tests=os.path.dirname(__file__)), "jobs.py")
    save(table(30_000, 10**9))
    output = ["-o", "results/out", "--overwrite", *parts]
    cli("wordcount", "-", *output, input=b"old")
    old = contents(tmp_path / "results")
    options = ["--ranked", "--memory", "1MB", "--workers", "2", "--tmp", spills]
    process = start("run", f"jobs.py:{job}", "input.txt", *output, *options, stall=phase)
    wait_for(lambda: (tmp_path / "stalled").exists() or process.poll() is not None)
    assert len(session_members(process.pid)) == (3 if job == "python" else 1)
    ends_quietly(process, number)
    assert not contents(spills)
    if number == signal.SIGKILL and phase == "writing" and parts:
        # A folder cannot be without a name. It is hidden, and the next job clears it away.
        assert {k: v for k, v in contents(tmp_path / "results").items() if k[0] != "."} == old
        cli("wordcount", "-", *output, input=b"old")
    assert contents(tmp_path / "results") == old


@SIGNALS
@pytest.mark.parametrize("workers", ["1", "2"])
def test_while_waiting_for_input(workers, number, start, tmp_path):
    options = ["--memory", "16MB", "--workers", workers]
    process = start("wordcount", "-", "-o", "out", *options, stdin=subprocess.PIPE)
    process.stdin.write(b"many words\n" * 300_000)
    process.stdin.flush()
    ends_quietly(process, number)
    assert not contents(tmp_path)


@SIGNALS
def test_while_waiting_for_a_reader(number, start, save):
    process = start("sort", save(table(100_000, 10**9)), "--workers", "2", stdout=subprocess.PIPE)
    assert process.stdout.read(1)
    ends_quietly(process, number)
