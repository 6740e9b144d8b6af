"""Budgets, containers and stated limits. What lies beyond is refused, and the cause is named."""

import io
import os
from itertools import product

import pytest
from trials import limited, linux_only, python, unsanitized, word_counts

import fastmr as fm
from fastmr import system
from fastmr.engine.settings import GB, MB, Settings

LONGEST = 2 * MB  # Under the least budget.


@pytest.mark.parametrize("memory", ["15MB", "0.01GB", 512, 0, -1])
def test_too_small_a_budget(memory):
    with pytest.raises(ValueError, match='at least "16MB"'):
        fm.WordCount().run("no file is looked for", memory=memory)


@pytest.mark.parametrize("memory", ["lots", "", "nanMB", "1e999GB", "16 MB please"])
def test_a_budget_that_is_no_size(memory, cli, save):
    assert "512MB" in cli("wordcount", save("a"), "--memory", memory, status=2).errors


def test_a_budget_beyond_the_machine_is_only_a_limit(save):
    text = "".join(f"{i}\n" for i in range(50_000))
    result = fm.WordCount().run(save(text), memory="1000TB", workers=2, split_size=4096)
    assert list(result.ranked()) == word_counts(text)


def whole_line(line):
    return [(line, 1)]


@pytest.mark.parametrize("mapper", [fm.Lines(), fm.Words(), fm.Fields(0), whole_line])
@pytest.mark.parametrize("streamed", [False, True])
def test_the_longest_record(mapper, streamed, save):
    def run(size):
        data = b"a\nb\n" + b"x" * size + b"\nc\n"
        source = io.BytesIO(data) if streamed else save(data)
        return fm.Job(mapper, fm.Count()).run(source, memory="16MB", workers=2)

    assert [len(key) for key, _ in run(LONGEST - 1)] == [1, 1, 1, LONGEST - 1]
    with pytest.raises(fm.InputError, match=r"2,097,152 bytes.*--memory") as caught:
        run(LONGEST + 1)
    assert caught.value.line == 3 and caught.value.path.endswith(("input.txt", "<stream>"))


class Endless(io.RawIOBase):
    given = 0

    def read(self, size):
        self.given += size
        return b"x" * size


def test_an_endless_record_is_not_read_on():
    source = Endless()
    with pytest.raises(fm.InputError, match="line 1: this record is longer"):
        fm.WordCount().run(source, memory="16MB")
    assert source.given < 2 * LONGEST


def nested(depth):
    return (nested(depth - 1),) if depth else 1


def test_key_nesting():
    job = fm.Job(lambda depth: [(nested(depth), depth)])
    assert list(job.run(fm.records([32]))) == [(nested(32), 32)]
    with pytest.raises(fm.JobError, match="32 deep at most"):
        job.run(fm.records([33]))


@pytest.mark.parametrize(
    "number", ["9" * 1_000_000, "1e999999999", "0." + "3" * 1_000_000], ids=len
)
def test_numbers_of_too_many_digits(number, save):
    with pytest.raises(fm.InputError, match="line 2") as caught:
        fm.Total().run(save(f"a\t1\nb\t{number}\n"))
    assert len(str(caught.value)) < 1000


@pytest.mark.parametrize("parts", [0, -1, 100_001, 10**30, 2.0, True])
def test_parts(parts, save, tmp_path):
    with pytest.raises(ValueError, match="1 to 100,000"):
        fm.WordCount().run(save("a")).write(tmp_path / "out", parts=parts)
    assert os.listdir(tmp_path) == ["input.txt"]


AWKWARD_KEYS = {
    "one Java hash": lambda: ["".join(bits) for bits in product(["Aa", "BB"], repeat=16)],
    "a long shared prefix": lambda: ["p" * 5000 + str(i * 7919 % 2003) for i in range(2003)],
    "each the start of the next": lambda: ["a" * (i * 7919 % 3001 + 1) for i in range(3001)],
    "one leaves at each step": lambda: ["a" * 7 * (i * 7919 % 1511) + "b" for i in range(1511)],
    "beyond a slot's length": lambda: [f"{'p' * 70_000}{i % 50}" for i in range(100)],
    "zeros at the end": lambda: ["word" * 200] + ["a" + "\0" * i for i in range(40)],
}


@pytest.mark.parametrize("kind", AWKWARD_KEYS)
def test_awkward_keys(kind, save):
    text = "\n".join(AWKWARD_KEYS[kind]())
    for reducer in (fm.Count(), lambda key, values: [(key, sum(values))]):
        result = fm.Job(fm.Words(), reducer).run(save(text), memory="16MB", workers=2)
        assert list(result) == word_counts(text)


@pytest.fixture
def container(monkeypatch, save, tmp_path):
    """Stand in for the kernel's files, on a machine with 64 processors and 64 GB."""
    read, sysconf = system._read, os.sysconf

    def enter(groups, files):
        for name, text in files.items():
            save(f"{text}\n", name)
        proc = {"/proc/self/cgroup": groups, "/proc/meminfo": f"MemAvailable: {64 << 20} kB"}
        pages = {"SC_PHYS_PAGES": 64 * GB // sysconf("SC_PAGE_SIZE"), "SC_OPEN_MAX": 1024}
        monkeypatch.setattr(system, "CGROUP_ROOT", str(tmp_path))
        monkeypatch.setattr(system, "_read", lambda path: proc.get(path) or read(path))
        monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(64))
        monkeypatch.setattr(os, "sysconf", lambda name: pages.get(name) or sysconf(name))
        return Settings.of()[:2]

    return enter


@linux_only
def test_no_container(container):
    assert container("0::/", {"memory.max": "max", "cpu.max": "max 100000"}) == (32 * GB, 64)


@linux_only
def test_a_version_2_container_within_a_tighter_one(container):
    files = {
        "pod/job/memory.max": 4 * GB,
        "pod/job/cpu.max": "250000 100000",
        "pod/cpu.max": "800000 100000",
        "pod/memory.max": GB,
        "pod/memory.current": 700 * MB,
        "pod/memory.stat": f"anon 1\nactive_file {100 * MB}\ninactive_file {400 * MB}",
    }
    assert container("0::/pod/job", files) == ((1024 - 200) * MB // 2, 3)


@linux_only
def test_a_version_1_container_that_cannot_see_its_own_path(container):
    files = {
        "memory/memory.limit_in_bytes": 512 * MB,
        "memory/memory.usage_in_bytes": 112 * MB,
        "cpu/cpu.cfs_quota_us": 50_000,
        "cpu/cpu.cfs_period_us": 100_000,
    }
    assert container("4:memory:/docker/1f\n2:cpu,cpuacct:/docker/1f", files) == (200 * MB, 1)


@linux_only
@unsanitized
def test_the_defaults_respect_ulimit_and_taskset():
    script = """
import os
from fastmr.engine.settings import Settings
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
print(*Settings.of()[:2])
"""
    memory, workers = map(int, python(script, preexec_fn=limited("DATA", 200 * MB)).split())
    assert 50 * MB < memory < 100 * MB and workers == 1
