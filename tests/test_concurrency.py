"""Jobs that share a process, a Result or an output."""

import os
import stat
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from trials import TINY, contents, python, table, tsv, unsanitized, word_counts

import fastmr as fm
from fastmr import system


def together(work, items):
    with ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(work, items))


def test_jobs_from_several_threads(save, spills):
    def count(number):
        text = table(20_000 + number, 10 ** (1 + number))
        mapper = fm.Words() if number % 3 else lambda line: [(word, 1) for word in line.split()]
        result = fm.Job(mapper, fm.Sum()).run(save(text, f"{number}.txt"), tmp=spills, **TINY)
        return list(result) == word_counts(text)

    assert together(count, range(6)) == [True] * 6


@pytest.mark.parametrize("keys", [10, 30_000, 10**9])
def test_many_threads_in_one_job(keys, save):
    text = table(200_000, keys)
    result = fm.WordCount().run(save(text), memory="64MB", workers=8, split_size=50_000)
    assert list(result) == word_counts(text)


def test_one_result_read_by_several_threads(save, spills, tmp_path):
    text = table(30_000, 10**9)
    result, expected = fm.WordCount().run(save(text), tmp=spills, **TINY), word_counts(text)

    def write():
        result.write(tmp_path / "out")
        return (tmp_path / "out").read_text()

    reads = [lambda: list(result), lambda: len(result), lambda: result.top(1), write]
    best = max(expected, key=lambda pair: pair[1])
    assert together(lambda read: read(), reads) == [expected, len(expected), [best], tsv(expected)]


def test_closing_a_result_does_not_disturb_its_readers(save, spills):
    text = table(30_000, 10**9)
    with fm.WordCount().run(save(text), tmp=spills, **TINY) as result:
        pairs = iter(result)
        first = next(pairs)
    assert [first, *pairs] == word_counts(text)


FORKED = """
import multiprocessing, fastmr as fm

def count(_):
    return len(fm.WordCount().run("input.txt", workers=2, split_size=1000).ranked())

print(count(0), *multiprocessing.get_context("fork").Pool(2).map(count, range(2)))
"""


@unsanitized
def test_jobs_in_forked_children(save, tmp_path):
    save(text := table(1000, 100))
    assert python(FORKED, cwd=tmp_path).split() == [str(len(word_counts(text)))] * 3


@pytest.fixture(params=["modern", "plain"])
def file_system(request, monkeypatch):
    """A plain one, such as NFS, has neither unnamed files nor an exchange of names."""
    if request.param == "plain":
        monkeypatch.setattr(system, "_open_unnamed", lambda folder, mode: None)
        monkeypatch.setattr(system, "exchange", lambda one, other: False)


class Meeting:
    """A value that can be written only when all racers are writing."""

    barrier = threading.Barrier(4)

    def __init__(self, racer):
        self.racer = racer

    def __str__(self):
        self.barrier.wait(60)
        return str(self.racer)


@pytest.mark.parametrize("parts", [None, 1])
@pytest.mark.parametrize("overwrite", [False, True])
def test_jobs_racing_for_one_output(overwrite, parts, file_system, tmp_path):
    def race(racer):
        result = fm.Job(lambda key: [(key, Meeting(racer))]).run(fm.records(["a", "b"]))
        try:
            result.write(tmp_path / "out", parts, overwrite)
        except fm.FastmrError as error:
            assert "already exists" in str(error)
            return None
        return f"a\t{racer}\nb\t{racer}\n".encode()

    for _ in range(20):
        written = list(filter(None, together(race, range(4))))
        assert len(written) == (4 if overwrite else 1)
        found = contents(tmp_path)
        assert found.pop("out/part-r-00000" if parts else "out") in written
        assert found == ({"out": None, "out/_SUCCESS": b""} if parts else {})
        (tmp_path / "out").rename(tmp_path.with_name(f"{tmp_path.name}-{_}"))


def test_output_that_is_also_the_input(file_system, save, spills):
    text = table(30_000, 10**9)
    path = save(text)
    path.chmod(0o640)
    result = fm.WordCount().run(path, tmp=spills, **TINY)
    with pytest.raises(fm.FastmrError, match="already exists"):
        result.write(path)
    assert path.read_text() == text
    result.write(path, overwrite=True)
    assert path.read_text() == tsv(word_counts(text))
    assert stat.S_IMODE(path.stat().st_mode) == 0o640


def test_a_folder_that_is_input_and_output(file_system, save, tmp_path):
    fm.WordCount().run(save("a b a")).write(tmp_path / "out", parts=3)
    fm.Total().run([tmp_path / "out"] * 2).write(tmp_path / "out", parts=1, overwrite=True)
    assert contents(tmp_path / "out") == {"_SUCCESS": b"", "part-r-00000": b"a\t4\nb\t2\n"}
    assert sorted(os.listdir(tmp_path)) == ["input.txt", "out"]


def test_the_command_sorts_a_file_in_place(cli, save):
    path = save("b\na\n")
    cli("sort", path, "-o", path, "--overwrite")
    assert path.read_text() == "a\nb\n"


def test_the_command_does_not_read_its_own_output_from_a_folder(cli, save):
    folder = save("a b a", "books/a.txt").parent
    for _ in range(2):
        cli("wordcount", folder, "-o", folder / "counts", "--overwrite")
    assert (folder / "counts").read_text() == "a\t2\nb\t1\n"
