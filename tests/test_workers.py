"""Worker processes: where jobs can be defined, and what happens when a worker dies."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import fastmr as fm

IN_WORKERS = {"workers": 2, "split_size": 64}

SCRIPT = """\
import dataclasses, functools, os
import fastmr as fm

@dataclasses.dataclass
class Mark:
    points: int

@functools.cache
def factorial(n):
    return n * factorial(n - 1) if n else 1

def scaled(factor):
    return lambda line: [(line, Mark(factorial(factor)))]

def add(word, marks):
    yield word, (Mark(sum(mark.points for mark in marks)), os.getpid() != PARENT)

PARENT = os.getpid()
job = fm.Job(scaled(2), add)
"""
RUN = """\
pairs = job.run(fm.records(["pear"] * 50), workers=4, split_size=64).to_dict()
print(pairs == {"pear": (Mark(100), True)})
"""


def python(*words, **options):
    done = subprocess.run(
        [sys.executable, *words], capture_output=True, text=True, timeout=120, **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_script_needs_no_guard(save):
    hashes = {**os.environ, "PYTHONHASHSEED": "random"}
    assert python(save(f"print('once')\n{SCRIPT}{RUN}", "script.py"), env=hashes) == "once\nTrue\n"


def test_workers_see_the_scripts_arguments_and_its_output_stays_in_order(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    script = """import sys, fastmr as fm
result = fm.Job(lambda n: [(n, sys.argv[n])]).run(fm.records([1, 2]), workers=2, split_size=1)
print("first")
result.write("-")"""
    assert python("-c", script, "a", "b") == "first\n1\ta\n2\tb\n"


def test_at_the_prompt():
    assert python("-i", input=SCRIPT + RUN) == "True\n"


def test_in_jupyter(tmp_path, monkeypatch):
    from jupyter_client.manager import KernelManager

    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path))
    slow = "import time; fm.Job(lambda n: [('<b>', time.sleep(n))]).run(fm.records([1.5]))"
    manager, messages = KernelManager(ip="127.0.0.1"), []
    manager.start_kernel()
    client = manager.client()
    try:
        client.start_channels()
        client.wait_for_ready(120)
        for cell in (SCRIPT, RUN, slow):
            reply = client.execute_interactive(cell, output_hook=messages.append, timeout=120)
            assert reply["content"]["status"] == "ok", reply["content"]
        failing = (
            "fm.Job(lambda number: 1 / number).run(fm.records([0, 0]), workers=2, split_size=1)"
        )
        error = client.execute_interactive(failing, output_hook=id, timeout=120)["content"][
            "evalue"
        ]
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    last = {message["msg_type"]: message["content"] for message in messages}
    assert "".join(m["content"]["text"] for m in messages if m["msg_type"] == "stream") == "True\n"
    assert last["display_data"]["data"]["text/plain"].startswith("mapping")
    assert last["update_display_data"]["data"]["text/plain"] == ""
    assert "lambda number: 1 / number" in error
    assert "&lt;b&gt;" in last["execute_result"]["data"]["text/html"]


def test_the_run_command_sends_a_script_and_its_neighbours_to_workers(cli, save):
    save("def shout(text):\n    return text.upper()\n", "scripts/neighbour.py")
    more = "import neighbour\njob = fm.Job(lambda line: scaled(2)(neighbour.shout(line)), add)\n"
    save(f"{SCRIPT}{more}if __name__ == '__main__':\n    print('no')\n", "scripts/script.py")
    word = "pear" * 10
    save(f"{word}\n" * 20_000)
    done = cli("run", "scripts/script.py", "input.txt", "--workers", 2)
    assert done.stdout.decode() == f"{word.upper()}\tMark(points=40000)\tTrue\n"


def test_jobs_may_run_in_several_threads_at_once():
    def run(factor):
        job = fm.Job(lambda n: [("sum", n * factor)], fm.Sum())
        return job.run(fm.records(range(10)), **IN_WORKERS).to_dict()["sum"]

    with ThreadPoolExecutor() as threads:
        assert list(threads.map(run, [1, 2])) == [45, 90]


def test_both_phases_use_workers_that_end_with_the_job():
    def mapper(start):
        return [(str(n).zfill(200), os.getpid()) for n in range(start, start + 500)]

    def reducer(key, values):
        yield (next(values), os.getpid()), 1

    result = fm.Job(mapper, reducer).run(fm.records(range(0, 20_000, 500)), **IN_WORKERS)
    assert len(result) == 20_000
    workers = {pid for pids, _ in result for pid in pids}
    assert len(workers) == 2
    for pid in workers:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)


def test_what_workers_print_is_not_lost(capfd, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    fm.Job(lambda number: print(number, end="")).run(fm.records(range(4)), **IN_WORKERS)
    assert sorted(capfd.readouterr().out) == list("0123")


@pytest.mark.parametrize("phase", ["map", "reduce"])
def test_a_task_whose_worker_dies_is_tried_again_and_counted_once(tmp_path, phase):
    def die_once(now, number):
        fm.task.count(now)
        if now == phase and number == 7 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)

    def mapper(number):
        die_once("map", number)
        yield number % 10, number

    def reducer(key, values):
        die_once("reduce", key)
        yield key, list(values)

    result = fm.Job(mapper, reducer).run(fm.records(range(40)), **IN_WORKERS)
    assert (tmp_path / "died").exists()
    assert list(result) == [(key, list(range(key, 40, 10))) for key in range(10)]
    assert [result.counters[name] for name in ("map", "reduce", "MAP_INPUT_RECORDS")] == [
        40,
        10,
        40,
    ]


def test_a_second_death_fails_the_job_though_a_child_lives_on():
    def mapper(number):
        if number == 1:
            if os.fork() == 0:
                signal.pause()
            os._exit(9)

    with pytest.raises(fm.JobError, match=r"died twice.*exit status 9"):
        fm.Job(mapper).run(fm.records(range(4)), **IN_WORKERS)
