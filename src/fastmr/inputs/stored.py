"""Read a stream's bytes, as they are stored or decompressed, and explain what goes wrong."""

from __future__ import annotations

import io
from collections.abc import Callable
from typing import Any, BinaryIO

from fastmr import _core
from fastmr.errors import FastmrError, InputError
from fastmr.inputs.decoding import Read, decompressed

LONGEST_READ = 128 << 10  # What a codec gives is then still in the cache when it is copied.
LONGEST_DIRECT_READ = 1 << 20


class Stored:
    """A file's bytes as stored, counted, with its errors explained."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        self._file, self.name, self.count = file, name, 0

    def read(self, size: int) -> bytes:
        try:
            if (data := self._file.read(size)) is None:
                raise BlockingIOError(0, "it is set not to block")
        except (OSError, EOFError) as error:
            raise unreadable(error, self.name) from None
        self.count += len(data)
        return data

    def readinto(self, buffer: memoryview) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


class Reader:
    def __init__(self, read: Read) -> None:
        self._read = read

    def read(self, size: int) -> bytes:
        return self._read(size)

    def append_to(self, held: _core.Bytes, size: int) -> None:
        """Add about `size` bytes or fewer, but none only at the end."""
        held.write(self.read(min(size, LONGEST_READ)))


class Inflating(Reader):
    def __init__(self, stored: Stored, suffix: str) -> None:
        self._stored, self._suffix = stored, suffix
        self._file = decompressed(stored, suffix)  # type: ignore[arg-type]

    def read(self, size: int) -> bytes:
        data: bytes = self._call(self._file.read, size)
        return data

    def append_to(self, held: _core.Bytes, size: int) -> None:
        if isinstance(self._file, io.BufferedIOBase):
            # A gzip file's own `readinto` makes a copy, which that of its buffer does not.
            file = getattr(self._file, "_buffer", self._file)
            self._call(held.read_from, file, min(size, LONGEST_DIRECT_READ))
        else:
            super().append_to(held, size)

    def _call(self, read: Callable[..., Any], *arguments: object) -> Any:
        try:
            outcome = read(*arguments)
            if not self._stored.count:
                raise EOFError("it is empty")
        except (FastmrError, MemoryError):
            raise
        except Exception as error:  # Each codec has errors of its own.
            problem = f"this {self._suffix} file is cut short or damaged ({error})"
            raise InputError(f"{problem}; fetch it again", self._stored.name) from None
        return outcome


def unreadable(error: Exception, name: str) -> InputError:
    return InputError(f"cannot read it: {getattr(error, 'strerror', None) or error}", name)
