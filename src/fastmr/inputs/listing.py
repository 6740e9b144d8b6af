"""Find the sources that paths, folders and globs stand for."""

from __future__ import annotations

import io
import os
import stat
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from fastmr.errors import InputError, excerpt
from fastmr.inputs.files import SMALL, File, Pack
from fastmr.inputs.local import Device, LocalFile
from fastmr.inputs.splits import Rules, Source, Split
from fastmr.inputs.stored import unreadable
from fastmr.inputs.streams import OpenFile

JOB_MARKERS = ("_SUCCESS", "_temporary", "_logs")
FILES_PER_PACK = 256


def list_sources(
    inputs: object, storage_options: Mapping[str, Any] | None = None, output: str | None = None
) -> list[Source]:
    """List everything before any work. Folders and globs never yield `output`."""
    return list(_Lister(storage_options or {}, output).sources(inputs))


def is_url(name: str) -> bool:
    scheme, found, _ = name.partition("://")
    return bool(found) and scheme.replace("+", "").replace("::", "").isalnum()


class _Lister:
    def __init__(self, storage_options: Mapping[str, Any], output: str | None) -> None:
        self._storage_options = storage_options
        self._output = output
        self._excluded = {_inode(os.stat(output))} if output and os.path.exists(output) else set()

    def sources(self, inputs: object) -> Iterator[Source]:
        if isinstance(inputs, Source):
            yield inputs
        elif hasattr(inputs, "_as_source"):  # A Result, which is defined further up.
            yield inputs._as_source()
        elif isinstance(inputs, str | os.PathLike):
            yield from self._named(os.fsdecode(inputs))
        elif isinstance(inputs, io.TextIOBase):
            raise TypeError('open the file in binary mode ("rb"), or give sys.stdin.buffer')
        elif hasattr(inputs, "read"):
            yield OpenFile(inputs)  # type: ignore[arg-type]
        elif isinstance(inputs, Iterable) and not isinstance(inputs, bytes | Mapping):
            for item in sorted(inputs) if isinstance(inputs, set | frozenset) else inputs:
                yield from self.sources(item)
        else:
            raise TypeError(
                f"{excerpt(inputs)} is no input: give a path, a binary file or a Result, and "
                "wrap data that is in memory in fastmr.records(...)"
            )

    def _named(self, name: str) -> Iterator[Source]:
        if os.path.lexists(name):
            yield from self._found(name, _absolute(name), set(), directly=True)
        elif name == "-":
            yield OpenFile(io.FileIO(0, closefd=False), "<stdin>")
        elif is_url(name):
            from fastmr.inputs.remote import list_remote

            yield from list_remote(name, self._storage_options, self._output)
        elif name.startswith("~") and os.path.expanduser(name) != name:
            yield from self._named(os.path.expanduser(name))
        elif any(wildcard in name for wildcard in "*?["):
            yield from self._matches(name)
        else:
            try:
                os.lstat(name)
            except PermissionError as error:
                raise unreadable(error, name) from None
            except (OSError, ValueError):
                pass
            raise InputError("no such file or folder", name)

    def _matches(self, pattern: str) -> Iterator[Source]:
        import glob

        matches = sorted(glob.glob(pattern, recursive=True))
        if not matches:
            raise InputError("no file matches this pattern", pattern)
        own = self._excluded and self._output
        output = os.path.join(os.path.realpath(own), "") if own else None
        markers = set(JOB_MARKERS).difference(pattern.split(os.sep))
        covered = None  # `**` lists what is inside a folder too, and it must be read only once.
        for name in sorted(matches, key=lambda name: name.split(os.sep)):
            if markers.intersection(name.split(os.sep)) or (covered and name.startswith(covered)):
                continue
            covered = os.path.join(name, "")
            if not (output and os.path.realpath(name).startswith(output)):
                yield from self._found(name, _absolute(name), self._excluded)

    def _found(
        self, name: str, path: str, passed: set[tuple[int, int]], directly: bool = False
    ) -> Iterator[Source]:
        """`passed` holds the output, and the folders above, which a link may lead back to."""
        try:
            status = os.stat(path)
            if _inode(status) in passed:
                return
            entries = sorted(os.listdir(path)) if stat.S_ISDIR(status.st_mode) else None
        except OSError as error:
            raise unreadable(error, name) from None
        if entries is not None:
            passed = {*passed, *self._excluded, _inode(status)}
            name, path = os.path.join(name, ""), os.path.join(path, "")
            for entry in entries:
                if not entry.startswith(".") and entry not in JOB_MARKERS:
                    yield from self._found(name + entry, path + entry, passed)
        elif stat.S_ISREG(status.st_mode) and (status.st_size or not directly):
            # These name another file in each process, or report a size that they do not have.
            own = path.startswith(("/dev/stdin", "/dev/fd/", "/proc/", "/sys/"))
            yield Device(name) if own else LocalFile(name, path, status)
        else:
            yield Device(name)


def _absolute(name: str) -> str:
    return name if os.path.isabs(name) else os.path.join(os.getcwd(), name)


def _inode(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


def cut_sources(sources: list[Source], rules: Rules) -> Iterator[tuple[int, Iterator[Split]]]:
    """Yield each source's number and splits, with neighbouring small files packed together."""
    pack: list[File] = []
    size = 0
    for number, source in enumerate(sources):
        small = isinstance(source, File) and _is_packable(source, rules)
        full = size + (source.size or 0) > rules.split_size or len(pack) == FILES_PER_PACK
        if pack and (full or not small):
            yield number - 1, iter([Pack(pack, number - 1, rules)])
            pack, size = [], 0
        if small and isinstance(source, File):
            pack.append(source)
            size += source.size
        else:
            yield number, source.splits(number, rules)
    if pack:
        yield len(sources) - 1, iter([Pack(pack, len(sources) - 1, rules)])


def _is_packable(file: File, rules: Rules) -> bool:
    small = file.size <= min(SMALL, rules.split_size) and not file.compression
    return small or rules.framing.whole
