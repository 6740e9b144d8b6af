"""An input that is truncated, replaced or appended to while a job reads it, as logs are."""

import gzip
import os
import signal
import subprocess
import sys

import pytest
from trials import python, table, unsanitized, word_counts

import fastmr as fm
from fastmr.inputs.local import LocalFile

ROWS = table(60_000, 1000)
SPLIT = 400_000  # Large enough to be mapped.


def rotate(path):
    path.rename(path.with_suffix(".1"))
    path.write_text(ROWS)


def refill(path):
    """What copytruncate and a busy program do between them."""
    os.truncate(path, 0)
    with path.open("a") as file:
        file.write(ROWS.upper() * 2)


CHANGES = {
    "emptied": lambda path: os.truncate(path, 0),
    "halved": lambda path: os.truncate(path, len(ROWS) // 2),
    "cut within its last page": lambda path: os.truncate(path, len(ROWS) - 3),
    "rewritten": lambda path: path.write_text(ROWS.upper()),
    "refilled": refill,
    "rotated": rotate,
}
JOBS = {
    "words": fm.WordCount(),
    "total": fm.Total(),
    "lines": fm.Job(fm.Lines(raw=True)),
    "python": fm.Job(lambda line: [(line, 1)], fm.Sum()),
}


@pytest.fixture
def once_mapped(monkeypatch):
    """Make a change just after the window that holds `offset` is opened, and before it is read."""
    window = LocalFile.window

    def arrange(path, change, offset):
        os.utime(path, (0, 0))
        pending = [change]

        def window_then_change(self, start, stop):
            chunk = window(self, start, stop)
            if start <= offset < stop and pending:
                pending.pop()(path)
            return chunk

        monkeypatch.setattr(LocalFile, "window", window_then_change)
        return pending

    return arrange


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("offset", [SPLIT // 2, len(ROWS) - 1], ids=["first", "last"])
def test_a_change_is_an_error_even_where_bad_records_are_skipped(
    offset, job, change, once_mapped, save
):
    path = save(ROWS)
    once_mapped(path, CHANGES[change], offset)
    workers = 1 if job == "python" else 2
    with pytest.raises(fm.InputError, match="truncated, rewritten or replaced") as caught:
        JOBS[job].run(path, workers=workers, split_size=SPLIT, on_bad="skip")
    assert caught.value.path == str(path)


@pytest.mark.parametrize("name", ["input.txt.gz", "input.csv"])
def test_compressed_and_quoted_files(name, once_mapped, save):
    data = ROWS.replace("\t", ',"').replace("\n", '"\n').encode()
    path = save(gzip.compress(data, 0) if name.endswith(".gz") else data, name)
    once_mapped(path, CHANGES["emptied"], 3 * SPLIT // 2)
    with pytest.raises(fm.InputError, match="truncated, rewritten or replaced"):
        fm.Total().run(path, workers=2, split_size=SPLIT)


def test_a_removed_file(once_mapped, save):
    path = save(ROWS)
    once_mapped(path, os.unlink, SPLIT // 2)
    with pytest.raises(fm.InputError, match=r"input\.txt: cannot read it"):
        fm.WordCount().run(path, split_size=SPLIT)


@pytest.mark.parametrize("offset", [0, SPLIT // 2, len(ROWS) - 2])
def test_a_growing_file_is_read_up_to_its_first_size(offset, once_mapped, save):
    def append(path):
        with path.open("a") as file:
            file.write("more and more\n" * 1000)

    path = save(ROWS.rstrip())
    pending = once_mapped(path, append, offset)
    assert list(fm.WordCount().run(path, workers=2, split_size=SPLIT)) == word_counts(ROWS)
    assert not pending


def test_truncation_under_worker_processes(save):
    path = save(ROWS)
    job = fm.Job(lambda line: os.truncate(path, 0) or [(line, 1)])
    with pytest.raises(fm.InputError, match="truncated"):
        job.run(path, workers=2, split_size=SPLIT)


OTHER_FAULT = """
import faulthandler, mmap, os, resource, fastmr as fm
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
fm.WordCount().run("input.txt")
faulthandler.enable()
fm.WordCount().run("input.txt")
with open("input.txt", "r+b") as file:
    pages = mmap.mmap(file.fileno(), 0)
    file.truncate(0)
    pages[-1]
"""


@unsanitized
def test_a_fault_in_another_mapping_is_not_hidden(save, tmp_path):
    save(ROWS)
    command = [sys.executable, "-c", OTHER_FAULT]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=60)
    assert done.returncode == -signal.SIGBUS and b"Fatal Python error" in done.stderr


AFTER_FAULTHANDLER = """
import faulthandler, os, fastmr as fm
from fastmr.inputs.local import LocalFile

def window(self, start, stop, window=LocalFile.window):
    chunk = window(self, start, stop)
    if stop == self.size:
        os.truncate(self.path, 0)
    return chunk

fm.WordCount().run("input.txt")
faulthandler.enable()
LocalFile.window = window
try:
    fm.WordCount().run("input.txt")
except fm.InputError as error:
    print(error)
"""


def test_a_handler_that_was_installed_later(save, tmp_path):
    save(ROWS)
    assert "truncated" in python(AFTER_FAULTHANDLER, cwd=tmp_path)
