"""Run users' functions, and say where they were when they failed."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from fastmr import _core, context
from fastmr.errors import FastmrError, JobError, excerpt, harmless, place
from fastmr.inputs.splits import Framing, Objects, Piece
from fastmr.ledger import Ledger
from fastmr.mappers.base import Demand, Mapper, Mapping
from fastmr.readers import Reader, Reading

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


@contextmanager
def user_code(role: str, where: Callable[[], str], at: context.Place | None) -> Iterator[None]:
    """Let `fastmr.task` answer from `at`, and turn any failure into one JobError."""
    outer, context.current.place = context.current.place, at
    try:
        yield
    except (FastmrError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        report = users_traceback(error)
        if "Values'" in report.rpartition("\n")[2]:
            report += "\nA key's values are streamed: for a list, call list(values)"
        raise JobError(f"{role} failed {where()}\n{report}") from error
    finally:
        context.current.place = outer


def users_traceback(error: BaseException) -> str:
    import traceback

    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [
        frame
        for frame in report.stack
        if not frame.filename.startswith(_PACKAGE) and not frame.filename.endswith((".pyx", ".pxd"))
    ]
    return "\n".join(map(harmless, "".join(report.format()).splitlines()))


class Calling(Mapping):
    """A mapping that passes the records of a reader to Python code."""

    stage: _core.Emitter

    def __init__(self, emitter: _core.Emitter, ledger: Ledger, reader: Reader, role: str) -> None:
        super().__init__(emitter, ledger)
        self._reader, self._role = reader, role

    def call(self, reading: Reading) -> None:
        raise NotImplementedError

    def position(self) -> int:
        return self.stage.position

    def file(self) -> str:
        return self._reading.name

    def line(self) -> int | None:
        return self._reading.line(self.position())

    def where(self) -> str:
        record = self._reading.records[self.position()]
        return f"at {place(self.file(), self.line())}: {excerpt(record)}"

    def map(self, piece: Piece) -> None:
        self.map_reading(self._reader.read(piece, self.ledger))

    def map_objects(self, objects: Objects) -> None:
        first = objects.first
        self.ledger.counters["MAP_INPUT_RECORDS"] += len(objects.records)
        self.map_reading(Reading(objects.name, objects.records, lambda i: first and first + i))

    def map_reading(self, reading: Reading) -> None:
        if reading.records:
            self._reading = reading
            with user_code(self._role, self.where, self):
                self.call(reading)
                self.stage.send()
            del self._reading

    def close(self) -> None:
        super().close()
        self.ledger.counters["MISSING_VALUES"] += self.stage.missing


class Function(Mapper):
    """A mapper that is called with each record."""

    function: Callable[[Any], Any]
    reader: Reader

    def __init__(self, function: Callable[[Any], Any]) -> None:
        super().__init__(function=function, reader=Reader())

    def framing(self, demand: Demand) -> Framing:
        return self.reader.framing()

    def start(self, sink: _core.Sink, demand: Demand, ledger: Ledger) -> Mapping:
        return _EachRecord(self, demand.emitter(sink), ledger)


class _EachRecord(Calling):
    def __init__(self, mapper: Function, emitter: _core.Emitter, ledger: Ledger) -> None:
        super().__init__(emitter, ledger, mapper.reader, "the mapper")
        self._function = mapper.function

    def call(self, reading: Reading) -> None:
        self.stage.map_each(self._function, reading.records)


class Grouping:
    """Calls a reducer or a combiner with each key of a cursor."""

    def __init__(self, emitter: _core.Emitter, ledger: Ledger) -> None:
        self._emitter, self.ledger = emitter, ledger

    def file(self) -> None:
        return None

    line = file

    def reduce(self, reducer: Callable[..., Any], cursor: _core.Cursor) -> None:
        groups = self._call("the reducer", self._emitter.reduce_each, reducer, cursor)
        self.ledger.counters["REDUCE_INPUT_GROUPS"] += groups.count

    def combine(self, combiner: Callable[..., Any], cursor: _core.Cursor) -> None:
        groups = self._call("the combiner", self._emitter.combine_each, combiner, cursor)
        self.ledger.counters["COMBINE_INPUT_RECORDS"] += groups.records
        self.ledger.counters["COMBINE_OUTPUT_RECORDS"] += groups.count

    def _call(
        self, role: str, each: Callable[..., None], function: object, cursor: _core.Cursor
    ) -> _core.Groups:
        groups = _core.Groups(cursor)
        with user_code(role, lambda: f"on the key {excerpt(groups.key)}", self):
            try:
                each(function, groups)
            except BaseException:
                groups.abandon()
                raise
            self._emitter.send()
        return groups
