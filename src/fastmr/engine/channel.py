"""Pickled messages between a job and its worker processes. Spill files travel as descriptors."""

from __future__ import annotations

import io
import os
import pickle
import socket
import struct
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from fastmr.engine.runs import Scratch
from fastmr.errors import FastmrError
from fastmr.threads import POLL_SECONDS
from fastmr.tuples import NamedTuple

HEADER = struct.Struct("<QI")  # The pickle's size, and how many files follow.
PLAIN_PACKAGES = {"builtins", "collections", "fastmr", "functools", "re"}

Value = TypeVar("Value")

# The spill files that arrived, so that each has one descriptor however often it comes.
_files: WeakValueDictionary[tuple[int, int], Scratch] = WeakValueDictionary()


class Message(NamedTuple):
    data: bytes
    files: list[Scratch]

    @classmethod
    def of(cls, content: object) -> Message:
        """Importing cloudpickle takes a fifth of a worker's start, so it waits for a need."""
        with suppress(Exception):
            return cls._pickled(content, _PlainPickler)
        from fastmr.engine.pickling import CodePickler

        return cls._pickled(content, CodePickler)

    @classmethod
    def _pickled(cls, content: object, kind: Any) -> Message:
        buffer = io.BytesIO()
        pickler = _with_files(kind)(buffer, pickle.HIGHEST_PROTOCOL)
        pickler.files = []
        pickler.dump(content)
        return cls(buffer.getvalue(), pickler.files)

    def content(self) -> Any:
        return _Unpickler(self).load()


def _file_at(index: int) -> Scratch:
    raise NotImplementedError("only a Message can be unpickled with its files")


class _PlainPickler(pickle.Pickler):
    """Refuses whatever may be users' code."""

    def reducer_override(self, value: Any) -> Any:
        module = getattr(value, "__module__", None) or "builtins"
        if module.partition(".")[0] not in PLAIN_PACKAGES:
            raise pickle.PicklingError
        return NotImplemented


@cache
def _with_files(base: type[Any]) -> type[Any]:
    """A kind of pickler that lists spill files in `files`."""

    class Pickler(base):  # type: ignore[misc]
        def reducer_override(self, value: object) -> Any:
            if not isinstance(value, Scratch):
                return super().reducer_override(value)
            self.files.append(value)
            return _file_at, (len(self.files) - 1,)

    return Pickler


class _Unpickler(pickle.Unpickler):
    def __init__(self, message: Message) -> None:
        super().__init__(io.BytesIO(message.data))
        self._files = message.files

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return self._files.__getitem__ if found is _file_at else found


class Channel:
    """Raises EOFError once the other end is gone. While it waits, it calls `check` now and then."""

    def __init__(self, end: socket.socket, check: Callable[[], None] | None = None) -> None:
        self._socket, self._check = end, check
        end.settimeout(POLL_SECONDS if check else None)

    def close(self) -> None:
        self._socket.close()

    def send(self, message: Message) -> None:
        rest = memoryview(HEADER.pack(len(message.data), len(message.files)) + message.data)
        while rest:
            rest = rest[self._patiently(self._socket.send, rest) :]
        for file in message.files:
            self._patiently(socket.send_fds, self._socket, [b"."], [file.descriptor])

    def receive(self) -> Message:
        size, count = HEADER.unpack(self._read(HEADER.size))
        return Message(self._read(size), [self._receive_file() for _ in range(count)])

    def _read(self, size: int) -> bytes:
        data = bytearray(size)
        rest = memoryview(data)
        while rest:
            if not (count := self._patiently(self._socket.recv_into, rest)):
                raise EOFError
            rest = rest[count:]
        return bytes(data)

    def _receive_file(self) -> Scratch:
        mark, descriptors, _, _ = self._patiently(socket.recv_fds, self._socket, 1, 1)
        if not mark:
            raise EOFError
        if not descriptors:
            raise FastmrError("too many open files: close earlier Results, or raise ulimit -n")
        os.set_inheritable(descriptors[0], False)
        status = os.fstat(descriptors[0])
        return _files.setdefault((status.st_dev, status.st_ino), Scratch(descriptors[0]))

    def _patiently(self, call: Callable[..., Value], *arguments: object) -> Value:
        while True:
            try:
                return call(*arguments)
            except TimeoutError:
                assert self._check is not None
                self._check()
            except ConnectionError:
                raise EOFError from None
