"""Files on this machine: regular ones, which are mapped and watched for changes, and devices."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, BinaryIO

from fastmr import _core
from fastmr.errors import InputError
from fastmr.inputs.decoding import (
    compression_of,
)
from fastmr.inputs.files import SMALL, File
from fastmr.inputs.stored import unreadable
from fastmr.inputs.streams import Stream

if TYPE_CHECKING:
    pass

END_SIZE = 256


class LocalFile(File):
    """A regular file, read up to the size that it had when it was listed."""

    def __init__(self, name: str, path: str, status: os.stat_result) -> None:
        self.name, self.path, self.size = name, path, status.st_size
        self.compression = compression_of(name)
        self._inode, self._modified = status.st_ino, status.st_mtime_ns
        # A file can be rewritten within one tick of its clock, so each listing is a version.
        self.identity = path, self._inode, self._modified, time.monotonic_ns()
        self._end: bytes | None = None  # Tells a file that grew from one emptied and filled again.
        if self.size > SMALL:
            self.window(0, 0)

    def window(self, start: int, stop: int) -> _core.Chunk:
        size = stop - start
        try:
            descriptor = os.open(self.path, os.O_RDONLY)
            try:
                self._check(descriptor)
                if size > SMALL:
                    return _core.Chunk(_core.Mapping(descriptor, start, size), 0, size)
                data = os.pread(descriptor, size, start)
            finally:
                os.close(descriptor)
        except OSError as error:
            raise unreadable(error, self.name) from None
        if len(data) < size:
            raise self._changed()
        return _core.Chunk.of(data)

    def verify(self, window: _core.Chunk) -> None:
        if isinstance(window.source, _core.Mapping):
            if window.source.faulted:
                raise self._changed()
            self.window(0, 0)  # A cut within the last page raises no fault.

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        yield _Windows(self)  # type: ignore[misc]

    def _check(self, descriptor: int) -> None:
        now = os.fstat(descriptor)
        if self._end is None or now.st_size > self.size:
            end = os.pread(descriptor, min(END_SIZE, self.size), max(0, self.size - END_SIZE))
            if self._end not in (None, end):
                raise self._changed()
            self._end = end
        rewritten = now.st_size == self.size and now.st_mtime_ns != self._modified
        if now.st_ino != self._inode or now.st_size < self.size or rewritten:
            raise self._changed()

    def _changed(self) -> InputError:
        return InputError(
            "the file was truncated, rewritten or replaced while it was being read; "
            "run the job again, or on a copy",
            self.name,
        )


class Device(Stream):
    """A path that is no regular file, such as a named pipe, or whose size says nothing."""

    def __init__(self, name: str) -> None:
        self.name, self.compression = name, compression_of(name)

    def open(self) -> AbstractContextManager[BinaryIO]:
        try:
            return open(self.name, "rb", buffering=0)
        except OSError as error:
            raise unreadable(error, self.name) from None


class _Windows:
    """A file read from start to end, with the same checks as its ranges."""

    def __init__(self, file: File) -> None:
        self._file, self._position = file, 0

    def read(self, size: int) -> bytes:
        start = self._position
        self._position = min(start + size, self._file.size)
        window = self._file.window(start, self._position)
        data = bytes(window)
        self._file.verify(window)
        return data
