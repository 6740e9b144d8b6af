"""Runs, descriptors, threads and memory are given back, with no help from the cycle collector."""

import gc
import subprocess
import sys

import pytest
from trials import TINY, files_open_in, linux_only, python, table, unsanitized

import fastmr as fm

pytestmark = linux_only

ROWS = table(30_000, 10**9)


@pytest.fixture(autouse=True)
def no_collector():
    gc.disable()
    yield
    gc.enable()


def pair(line):
    key, value = line.split("\t")
    return [(key, int(value))]


def total(key, values):
    yield key, sum(values)


JOBS = [fm.Total(), fm.Job(pair, total), fm.Job(pair, total, combiner=lambda _, v: sum(v))]


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("workers", [1, 2])
def test_close_frees_the_runs(job, workers, save, spills):
    with job.run(save(ROWS), tmp=spills, memory="1MB", workers=workers) as result:
        assert files_open_in(spills) and not list(spills.iterdir())
        ranked, best = result.ranked(), result.top(1)
    assert next(iter(ranked)) == best[0]
    del ranked
    assert not files_open_in(spills)
    with pytest.raises(fm.FastmrError, match="closed"):
        list(result)


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("workers", [1, 2])
def test_a_failed_job_frees_its_runs_though_its_error_is_kept(job, workers, save, spills):
    with pytest.raises(fm.FastmrError, match="line 30001") as kept:
        job.run(save(ROWS + "bad\t12x\n"), tmp=spills, memory="1MB", workers=workers)
    assert kept.tb and not files_open_in(spills)


@pytest.mark.parametrize("workers", [1, 2])
def test_so_does_a_failed_reducer(workers, save, spills):
    job = fm.Job(fm.Fields(0, 1), lambda key, values: 1 / 0)
    with pytest.raises(fm.JobError, match="ZeroDivisionError") as kept:
        job.run(save(ROWS), tmp=spills, memory="1MB", workers=workers)
    assert kept.tb and not files_open_in(spills)


def test_a_result_that_is_dropped_half_read(save, spills):
    pairs = iter(fm.Total().run(save(ROWS), tmp=spills, **TINY))
    assert next(pairs) and files_open_in(spills)
    del pairs
    assert not files_open_in(spills)


ROUNDS = """
import contextlib, gc, os, threading, fastmr as fm, trials
trials.allow_tiny_budgets()
options = dict(memory="1MB", workers=2, split_size=512)
own = fm.Job(lambda pair: [pair[::-1]], lambda key, values: [(key, max(values))])

def level():
    gc.collect()
    with open("/proc/self/statm") as statm, open("/proc/self/maps") as maps:
        size = int(statm.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        return len(os.listdir("/proc/self/fd")), threading.active_count(), len(list(maps)), size

ballast = fm.Job(fm.Lines()).run("ballast.txt", memory="1GB")  # Now every run spills.
for number in range(2000):
    if number == 200:
        print(*level())
    result = fm.Total().run("input.txt", **options)
    assert result.counters["SPILLS"]
    if number % 4 == 0:
        fm.join(result, result.ranked()).write("out.csv.gz", overwrite=True)
    elif number % 4 == 1:
        own.run(result, workers=1).numbered().write("parts", parts=2, overwrite=True)
    elif number % 4 == 2:
        with contextlib.suppress(fm.InputError):
            fm.Total().run(["input.txt", "bad.txt"], **options)
    result.close()
print(*level())
"""


@unsanitized
def test_2000_rounds_stay_level(save, tmp_path):
    save(table(50, 20))
    save(ROWS, "ballast.txt")
    save("a\t1\nb\t12x\n", "bad.txt")
    before, after = (list(map(int, s.split())) for s in python(ROUNDS, cwd=tmp_path).splitlines())
    assert after[:2] == before[:2]
    assert after[2] - before[2] < 100 and after[3] - before[3] < 4 << 20


CLOSED_AT_EXIT = """
import gc, sys, fastmr as fm

def pairs():
    with fm.Job(fm.Lines()).run(sys.argv[1], memory="32MB", workers=2) as result:
        yield from result

held = [pairs()]
print(next(held[0])[0][:5])
"""


@pytest.mark.parametrize("ending", ["", "gc.collect(); held.append(held); del held"])
def test_a_result_that_is_closed_while_python_exits(ending, save):
    """By then no thread can start to close large spill files, and modules are half gone."""
    path = save("".join(f"{n:05}{'x' * 1000}\n" for n in range(80_000)))
    command = [sys.executable, "-c", CLOSED_AT_EXIT + ending, path]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.stdout, done.stderr) == ("00000\n", "")
