"""Where a job's programs run: working folders and a process group, which end with the job.

A guard outside the group waits on a pipe that only this process writes to. However this process
ends, even by kill -9, the pipe closes, and the guard kills the group and removes the folders.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Self

from fastmr import _core
from fastmr.errors import FastmrError, excerpt, harmless
from fastmr.streaming.exits import FILE_NOT_FOUND, NOT_LAUNCHED, Refusal
from fastmr.streaming.listing import local_path

SHELL = "/bin/sh"
LEADER = "read _"  # Keeps the group there between programs.
GUARD = """
trap '' HUP INT TERM; read _; kill -s KILL -- "-$1"; PATH=/bin:/usr/bin:$PATH
rm -rf "$2" || { chmod -R u+rwx "$2"; rm -rf "$2"; }
"""
WORD = r"""'([^']*)'?|"([^"]*)"?|([^ '"]+)"""
HEAD = 256  # of a program, which tells how to run it


class Workspace:
    def __init__(self, tmp: str) -> None:
        self._root = os.path.join(os.path.abspath(tmp), f"fastmr-{os.urandom(8).hex()}")
        self._shipped = os.path.join(self._root, "shipped")
        self._links: dict[str, str] = {}  # What each working folder holds.
        self._sources: dict[str, str] = {}  # Where each shipped file came from.
        self._commands: dict[str, list[str]] = {}
        self._lock = threading.Lock()  # Nothing starts once `_group` is None.
        self._group: int | None = None

    def __enter__(self) -> Self:
        with ExitStack() as stack, _explained(f"cannot work in {os.path.dirname(self._root)}"):
            lifeline, held = os.pipe()
            try:
                group = stack.enter_context(_shell(lifeline, LEADER)).pid
                stack.enter_context(_shell(lifeline, GUARD, str(group), self._root))
            finally:
                os.close(lifeline)
                stack.callback(os.close, held)  # Before the two are waited for.
            os.mkdir(self._root, 0o700)
            os.mkdir(self._shipped)
            self._group, self._ending = group, stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._group = None
        self._ending.close()

    def ship(self, given: str, unpack: bool = False) -> None:
        """Take PATH or PATH#ALIAS. It is copied, so that no task can change the original."""
        name, _, alias = (given, "", "") if os.path.exists(given) else given.partition("#")
        path = local_path(name)
        if not os.path.exists(path):
            raise Refusal(FILE_NOT_FOUND, f"{harmless(path)}: no such file to ship")
        alias = alias or os.path.basename(os.path.abspath(path))
        if "/" in alias or alias in (".", ".."):
            raise FastmrError(f"an alias is a plain name, unlike {excerpt(alias)}")
        copy = os.path.join(self._shipped, alias)
        if alias in self._links:
            if self._sources[alias] == os.path.realpath(path):
                return
            raise FastmrError(f"two shipped files are named {excerpt(alias)}: give one a #ALIAS")
        with _explained(f"cannot ship {path}"):
            if unpack:
                _unpack(path, copy)
            elif os.path.isdir(path):
                shutil.copytree(path, copy, ignore=lambda *_: [os.path.basename(self._root)])
            else:
                os.chmod(shutil.copyfile(path, copy), 0o700)
        self._links[alias], self._sources[alias] = copy, os.path.realpath(path)

    def prepare(self, command: str, search_path: str | None) -> None:
        """Find a command's program, and the files that it names but that were not shipped."""
        words = split_command(command)
        if not words:
            raise FastmrError("a command cannot be empty")
        program = self._find(words[0], search_path)
        for path in filter(os.path.isfile, re.findall(r"[^\s'\";|&<>()=]+", command) + words):
            if (top := os.path.normpath(path).split(os.sep)[0]) not in ("", os.pardir):
                self._links.setdefault(top, os.path.abspath(top))
        arguments = [
            os.path.abspath(word) if word.startswith("../") and os.path.isfile(word) else word
            for word in words[1:]
        ]
        with _explained(f"cannot run {words[0]}"):
            self._commands[command] = [*_interpreter(program), program, *arguments]

    def _find(self, name: str, search_path: str | None) -> str:
        if os.path.isfile(shipped := os.path.join(self._shipped, name)):
            return shipped
        if found := shutil.which(name, path=search_path) or (os.path.isfile(name) and name):
            return os.path.abspath(found)
        raise FastmrError(
            f"cannot find the program {excerpt(name)} among the shipped files, on the PATH or in "
            "this folder"
        )

    @contextmanager
    def started(
        self, command: str, environment: Mapping[str, str]
    ) -> Iterator[subprocess.Popen[bytes]]:
        """Run a prepared command in a folder of its own, with three pipes."""
        folder, pipe = os.path.join(self._root, os.urandom(8).hex()), subprocess.PIPE
        with self._lock, _explained(f"cannot run {command}"):
            if self._group is None:
                raise _core.Cancelled
            os.mkdir(folder)
            for name, target in self._links.items():
                os.symlink(target, os.path.join(folder, name))
            process = subprocess.Popen(
                self._commands[command],
                bufsize=0,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                cwd=folder,
                env={**environment, "PWD": folder},
                process_group=self._group,
            )
        with process:
            try:
                yield process
            finally:
                process.kill()
        shutil.rmtree(folder, ignore_errors=True)


def split_command(command: str) -> list[str]:
    """Hadoop knows no escapes, ends a word at each quote, and drops empty words."""
    return [word for found in re.findall(WORD, command) if (word := "".join(found))]


def _shell(stdin: int, script: str, *words: str) -> subprocess.Popen[bytes]:
    command, nowhere = [SHELL, "-c", script, "fastmr", *words], subprocess.DEVNULL
    return subprocess.Popen(command, stdin=stdin, stdout=nowhere, stderr=nowhere, process_group=0)


def _interpreter(program: str) -> list[str]:
    """Reading #! here lets a script run that is not executable, or was saved on Windows."""
    if not os.access(program, os.R_OK):
        return []
    with open(program, "rb") as file:
        head = file.read(HEAD)
    if line := re.match(rb"(?:\xef\xbb\xbf)?#!(.*)", head):
        return [os.fsdecode(word) for word in line[1].strip().split(maxsplit=1)]
    return [] if b"\0" in head else [SHELL]


def _unpack(path: str, folder: str) -> None:
    import tarfile
    import zipfile

    try:
        if tarfile.is_tarfile(path):
            with tarfile.open(path) as tar:
                if hasattr(tarfile, "tar_filter"):  # From Python 3.11.4 on.
                    tar.extraction_filter = tarfile.tar_filter
                tar.extractall(folder)
            return
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                os.chmod(archive.extract(member, folder), 0o700)
    except (tarfile.TarError, zipfile.BadZipFile, EOFError) as error:
        raise Refusal(NOT_LAUNCHED, f"cannot unpack {harmless(path)}: {error}") from None


@contextmanager
def _explained(failure: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        culprit = f" ({error.filename})" if error.filename else ""
        raise FastmrError(harmless(f"{failure}: {error.strerror or error}{culprit}")) from None
