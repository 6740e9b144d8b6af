"""Output appears whole or not at all, and replaces only what it may."""

import os
import stat
import threading

import pytest
from trials import TINY, contents, table, together, tsv, word_counts

import fastmr as fm
from fastmr import system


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

    for number in range(20):
        written = list(filter(None, together(race, range(4))))
        assert len(written) == (4 if overwrite else 1)
        found = contents(tmp_path)
        assert found.pop("out/part-r-00000" if parts else "out") in written
        assert found == ({"out": None, "out/_SUCCESS": b""} if parts else {})
        (tmp_path / "out").rename(tmp_path.with_name(f"{tmp_path.name}-{number}"))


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


@pytest.fixture
def counts():
    return fm.WordCount().run(fm.records(["a b a"]))


class Unwritable:
    def __str__(self):
        raise ValueError("half way")


@pytest.mark.parametrize("parts", [None, 2])
@pytest.mark.parametrize("name", ["out", "new/folders/out"])
def test_a_failed_write_changes_nothing(name, parts, file_system, counts, tmp_path):
    counts.write(tmp_path / "out", parts)
    before = contents(tmp_path)
    job = fm.Job(lambda n: [(n, "x" * 1000 if n < 999 else Unwritable())])
    with pytest.raises(fm.FastmrError, match="half way"):
        job.run(fm.records(range(1000)), workers=1).write(tmp_path / name, parts, overwrite=True)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("name", "parts", "problem"),
    [
        ("mine", 2, "holds 'notes.txt'"),
        ("mine", None, "is a folder"),
        ("mine/notes.txt", 2, "is not a folder"),
        ("mine/notes.txt/out", None, "Not a directory"),
        ("new/", None, "names a folder"),
        ("x" * 300, None, "too long"),
    ],
    ids=lambda item: str(item)[:20],
)
def test_what_even_overwrite_does_not_replace(name, parts, problem, counts, save, tmp_path):
    save("precious", "mine/notes.txt")
    with pytest.raises(fm.FastmrError, match=problem):
        counts.write(f"{tmp_path}/{name}", parts, overwrite=True)
    assert contents(tmp_path) == {"mine": None, "mine/notes.txt": b"precious"}


@pytest.mark.parametrize("parts", [None, 1])
def test_links_are_followed(parts, file_system, counts, tmp_path):
    (tmp_path / "link").symlink_to("real")
    counts.ranked(1).write(tmp_path / "link", parts)
    counts.write(tmp_path / "link", parts, overwrite=True)
    assert (tmp_path / "link").is_symlink()
    assert contents(tmp_path)["real/part-r-00000" if parts else "real"] == b"a\t2\nb\t1\n"


def test_a_pipe_is_written_and_not_replaced(counts, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    assert (
        together(lambda f: f(), [pipe.read_text, lambda: counts.write(pipe)])[0] == "a\t2\nb\t1\n"
    )
    assert pipe.is_fifo()
