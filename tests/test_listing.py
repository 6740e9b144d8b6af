"""What paths, folders, globs, pipes and open files stand for."""

import gzip
import io
import os
import threading

import pytest

import fastmr as fm

LINES = fm.Job(fm.Lines(), shuffle=False)


def lines(inputs, **options):
    return [line for line, _ in LINES.run(inputs, **options)]


@pytest.fixture
def tree(save, tmp_path, monkeypatch):
    """Makes files that each hold their own name."""
    monkeypatch.chdir(tmp_path)
    return lambda names: [save(name, name) for name in names.split()]


def test_folders_are_read_in_order_without_hidden_names_and_job_markers(tree):
    tree("d/b d/a/z d/a/_x d/.git/c d/.h d/_SUCCESS d/_temporary/0/p d/a/_logs/l d/c")
    assert lines("d") == lines("d/") == ["d/a/_x", "d/a/z", "d/b", "d/c"]


def test_a_file_named_directly_is_always_read(tree):
    tree(".h _SUCCESS .d/a")
    assert lines([".h", "_SUCCESS", ".d", ".h"]) == [".h", "_SUCCESS", ".d/a", ".h"]


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("d/*.txt", "d/a.txt"),
        ("d/*", "d/a.txt d/b.log d/e/c.txt"),
        ("d/**", "d/a.txt d/b.log d/e/c.txt"),
        ("**/*", "d/a.txt d/b.log d/e/c.txt"),
        ("d/**/*.txt", "d/a.txt d/e/c.txt"),
        ("d/*/*", "d/e/c.txt"),
        ("d/[b-c].lo?", "d/b.log"),
        ("d/_temporary/*", "d/_temporary/t.txt"),
    ],
)
def test_globs_give_each_file_once(tree, pattern, found):
    tree("d/a.txt d/b.log d/e/c.txt d/.h.txt d/_SUCCESS d/_temporary/t.txt")
    assert lines(pattern) == found.split()


def test_a_path_that_exists_is_never_a_glob(tree):
    tree("a[1].txt a1.txt")
    assert lines("a[1].txt") == ["a[1].txt"]


@pytest.mark.parametrize(("name", "problem"), [("b", "no such file"), ("b*", "no file matches")])
def test_a_missing_input_is_an_error_before_any_work(tree, name, problem):
    tree("a")
    seen = []
    with pytest.raises(fm.InputError, match=problem) as caught:
        fm.Job(lambda line: seen.append(line) or []).run(["a", name], workers=1)
    assert (caught.value.path, seen) == (name, [])


def test_links_are_followed_but_not_in_circles(tree):
    tree("d/a other/b")
    os.symlink("../other", "d/link")
    os.symlink("../d", "other/back")
    assert lines("d") == ["d/a", "other/b"]
    os.symlink("nowhere", "d/broken")
    with pytest.raises(fm.InputError, match="d/broken: cannot read it"):
        lines("d")


def test_the_home_folder(tree, tmp_path, monkeypatch):
    tree("a.txt")
    monkeypatch.setenv("HOME", str(tmp_path))
    assert lines("~/a.txt") == lines("~/*.txt") == ["a.txt"]


@pytest.mark.parametrize("workers", [1, 2])
def test_nothing_in_gives_nothing_out(save, tmp_path, workers):
    (tmp_path / "folder").mkdir()
    for job in (fm.WordCount(), fm.Total(), fm.Average("name", "score"), LINES):
        for inputs in (save(""), tmp_path / "folder", [], io.BytesIO()):
            assert list(job.run(inputs, workers=workers)) == []


def test_open_files_are_read_from_where_they_stand_and_left_open(save):
    with open(save("a\nb\n"), "rb") as file:
        file.readline()
        assert lines([file, io.BytesIO(b"c"), fm.records(["d", "e\n"])]) == list("bcde")
        assert not file.closed


def test_an_open_archive_is_unpacked_once(save):
    path = save(gzip.compress(b"a\n"), "a.gz")
    with open(path, "rb") as stored, gzip.open(path) as unpacked:
        assert lines([stored, unpacked]) == ["a", "a"]


@pytest.mark.parametrize(
    ("inputs", "advice"), [(io.StringIO("a"), "binary"), (b"a", "records"), ([1], "records")]
)
def test_what_is_no_input(inputs, advice):
    with pytest.raises(TypeError, match=advice):
        lines(inputs)


def test_a_named_pipe_that_fills_slowly(tmp_path):
    def trickle():
        with open(tmp_path / "pipe", "wb", buffering=0) as pipe:
            for byte in "大\r\n学\r".encode("utf-16"):
                pipe.write(bytes([byte]))

    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=trickle, daemon=True).start()
    assert lines(tmp_path / "pipe", split_size=1) == ["大", "学"]


@pytest.mark.parametrize("names", [[], ["-"], ["/dev/stdin"]])
def test_standard_input(cli, names):
    assert cli("wordcount", *names, input=b"b a b\n" * 50_000).stdout == b"a\t50000\nb\t100000\n"


def test_a_command_never_reads_its_own_output(tree, cli, tmp_path):
    tree("d/a")
    for inputs in ("d", "d", "d/*", "d/**/*"):
        cli("wordcount", inputs, "-o", "d/out", "--parts", 1, "--overwrite")
        assert (tmp_path / "d/out/part-r-00000").read_text() == "d/a\t1\n"


@pytest.mark.parametrize(("workers", "split_size"), [(1, None), (3, None), (3, 50)])
def test_small_files_keep_their_own_ends_layouts_and_names(save, tmp_path, workers, split_size):
    forms = ["k\t{}", "key,n\r\nk,{}\r\n", "\ufeffk;{}", "k {}\r"]
    for number in range(600):
        save(forms[number % 4].format(number), f"d/{number:03}.txt")
    options = {"workers": workers, "split_size": split_size}
    in_order = fm.Job(fm.Fields(), shuffle=False).run(tmp_path / "d", **options)
    assert list(in_order) == [("k", number) for number in range(600)]
    bad = [save("k 1\nk 2x\n", f"d/{number}.txt") for number in (300, 599)]
    with pytest.raises(fm.InputError) as caught:
        fm.Total().run(tmp_path / "d", **options)
    assert (caught.value.path, caught.value.line) == (str(bad[0]), 2)


def test_one_jobs_output_is_the_next_ones_input(save, tmp_path):
    counts = fm.WordCount().run(save('"a" "b b" a,1 c;2 "a" 12 NA x|3'))
    counts.write(tmp_path / "out", parts=3)
    assert list(fm.Total().run(tmp_path / "out")) == list(fm.Total().run(counts)) == list(counts)
