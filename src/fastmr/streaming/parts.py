"""The files of the output folder."""

from __future__ import annotations

import os
import zlib
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self

from fastmr import _core
from fastmr.outputs.compression import MEMBER_SIZE, compress
from fastmr.streaming.job import Cut, StreamingJob
from fastmr.streaming.splits import DEFLATE
from fastmr.tuples import NamedTuple


class Written(NamedTuple):
    records: int
    size: int


class Part:
    """One file, which takes finished lines or a program's."""

    def __init__(self, job: StreamingJob, folder: str, name: str, cut: Cut) -> None:
        self._job, self._path = job, os.path.join(folder, name + job.suffix)
        # While one holds lines that another thread stores, the other takes the next.
        self._rewriters = [_core.Rewriter(*cut, job.output_glue) for _ in range(2)]
        self._behind = ThreadPoolExecutor(1, "fastmr")
        self._storing: Future[None] | None = None
        self._member = bytearray()
        self.records = self.size = 0

    def __enter__(self) -> Self:
        self._file = open(self._path, "wb")
        return self

    def __exit__(self, kind: object, *exception: object) -> None:
        with self._file, self._behind:
            if kind is None:
                self._catch_up()
            if kind is None and self._job.lazy_output and not self.records:
                os.unlink(self._path)
            elif kind is None and self._job.suffix:
                self._store_member()  # An empty one too: an empty file is no valid archive.

    @property
    def written(self) -> Written:
        return Written(self.records, self.size)

    def write(self, lines: Any, count: int) -> None:
        self.records += count
        self._store(lines)

    def take_output(self, chunk: _core.Chunk) -> None:
        self._rewriters.reverse()
        text, scanner = self._rewriters[0].text, _core.LineScanner(self._rewriters[0], False, False)
        text.clear()
        scanner.scan(chunk)
        self._catch_up()
        self._storing = self._behind.submit(self.write, text, scanner.out.sent)

    def _catch_up(self) -> None:
        if self._storing:
            self._storing.result()

    def _store(self, text: Any) -> None:
        """Members are of one size, so that the bytes do not depend on how the lines came."""
        if not self._job.suffix:
            self.size += self._file.write(text)
            return
        self._member.extend(memoryview(text))
        while len(self._member) > MEMBER_SIZE:
            self._store_member()

    def _store_member(self) -> None:
        member, suffix = self._member[:MEMBER_SIZE], self._job.suffix
        del self._member[:MEMBER_SIZE]
        packed = zlib.compress(member, 1) if suffix == DEFLATE else compress(member, suffix)
        self.size += self._file.write(packed)
