"""Pass bytes through a program. One thread polls its three pipes, so that none can block."""

from __future__ import annotations

import errno
import os
import select
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import IO, Any

from fastmr import _core, system
from fastmr.engine.settings import KB
from fastmr.errors import FastmrError, excerpt, harmless
from fastmr.inputs.splits import LONG_RECORDS
from fastmr.inputs.turns import wait_for_turn
from fastmr.streaming.reports import Reports
from fastmr.streaming.workspace import Workspace
from fastmr.threads import POLL_SECONDS
from fastmr.tuples import NamedTuple

BUFFER = 512 * KB
LOG_READ = 64 * KB  # All that its pipe holds.
# Waking for each small write of a slow program costs both sides more than its bytes do. So after
# several rounds that move next to nothing, the pipes are left to fill and empty for a moment.
TRICKLE = 32 * KB
TRICKLING_ROUNDS = 4
NAP_SECONDS = 0.002
STRICT = "stream.non.zero.exit.is.failure"

Deliver = Callable[[_core.Chunk], object]


class Program(NamedTuple):
    """One run of a command. `task` says on what, as in "the mapper of a.txt"."""

    workspace: Workspace
    command: str
    task: str
    environment: Mapping[str, str]
    reporter_prefix: str
    strict: bool
    longest_line: int

    def run(self, blocks: Iterable[Any], deliver: Deliver, counters: Counter[str]) -> str:
        """Feed it `blocks`, and `deliver` its output in whole lines. Returns its last status."""
        reports = Reports(self.reporter_prefix, counters)
        with self.workspace.started(self.command, self.environment) as process:
            assert process.stdin and process.stdout and process.stderr
            feeder = _Feeder(process.stdin, iter(blocks))
            lines = _Lines(process.stdout, deliver, self)
            _exchange(process, feeder, lines, _Log(process.stderr, reports), self.strict)
        if self.strict and process.returncode:
            raise self._failure(_ending(process.returncode), reports)
        if self.strict and feeder.was_cut_off():
            advice = f"have it read all, or give -D {STRICT}=false"
            raise self._failure(f"stopped reading its input early; {advice}", reports)
        return reports.status

    def _failure(self, what: str, reports: Reports) -> FastmrError:
        lines = [f"{self.task}, {excerpt(self.command)}, {what}"]
        if reports.status:
            lines.append(f"Its last status: {reports.status}")
        if reports.tail:
            lines.append("The end of its standard error:")
            lines += [f"  {harmless(line.expandtabs())}" for line in reports.tail.splitlines()]
        # Not a JobError, after which the other tasks would be waited for.
        return FastmrError("\n".join(lines))


def _ending(status: int) -> str:
    return f"failed with exit status {status}" if status > 0 else f"was killed by signal {-status}"


class _Pipe:
    """Our end of one."""

    event = select.POLLIN

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.descriptor = file, file.fileno()
        os.set_blocking(self.descriptor, False)
        self.moved = 0  # In the last step.

    def step(self) -> bool:
        """Move some bytes, and say whether more may follow."""
        raise NotImplementedError


class _Feeder(_Pipe):
    event = select.POLLOUT

    def __init__(self, file: IO[bytes], blocks: Iterator[Any]) -> None:
        super().__init__(file)
        self._blocks, self._rest = blocks, memoryview(b"")
        self._size, self._done = 0, False

    def step(self) -> bool:
        try:
            if self._rest or self._next_block():
                self.moved = os.write(self.descriptor, self._rest)
                self._rest = self._rest[self.moved :]
        except BrokenPipeError:
            return False
        except OSError as error:
            if error.errno == errno.EFAULT:  # The mapped file has shrunk, as its reader will tell.
                self._next_block()
            raise
        return not self._done

    def _next_block(self) -> bool:
        block = next(self._blocks, None)
        self._done = block is None
        self._rest = memoryview(b"" if block is None else block)
        self._size += len(self._rest)
        return not self._done

    def was_cut_off(self) -> bool:
        """Input that fits into a pipe never counts: whether that pipe breaks is up to chance."""
        if self._done or (not self._rest and not self._next_block()):
            return False
        while self._size <= system.PIPE_SIZE and self._next_block():
            pass
        return self._size > system.PIPE_SIZE


class _Lines(_Pipe):
    def __init__(self, file: IO[bytes], deliver: Deliver, program: Program) -> None:
        super().__init__(file)
        self._deliver, self._program = deliver, program
        self._buffer, self._size = bytearray(BUFFER + _core.CHUNK_PADDING), 0

    def step(self) -> bool:
        buffer, room = self._buffer, len(self._buffer) - _core.CHUNK_PADDING
        self.moved = count = os.readv(self.descriptor, [memoryview(buffer)[self._size : room]])
        self._size = size = self._size + count
        if count and size < room:
            return True
        end = size
        if count:  # An LF may follow a last CR.
            end = buffer.rfind(b"\n", 0, size) + 1
            end = buffer.rfind(b"\r", end, size - 1) + 1 or end
        self._deliver(_core.Chunk(buffer, 0, end))
        self._size -= end
        if count and (room > BUFFER or not end):
            self._buffer = bytearray(self._room_for(self._size) + _core.CHUNK_PADDING)
        self._buffer[: self._size] = memoryview(buffer)[end:size]
        return count > 0

    def _room_for(self, size: int) -> int:
        longest = self._program.longest_line
        if size > longest + 1:
            raise FastmrError(
                f"{self._program.task} wrote a line of over {longest:,} bytes, the limit of an "
                "eighth of memory (1 GB at most); raise --memory, or look for missing line ends"
            )
        if 2 * size > max(BUFFER, longest // LONG_RECORDS):
            wait_for_turn()
        return max(BUFFER, min(2 * size, longest + 2))


class _Log(_Pipe):
    def __init__(self, file: IO[bytes], reports: Reports) -> None:
        super().__init__(file)
        self.reports = reports

    def step(self) -> bool:
        data = os.read(self.descriptor, LOG_READ)
        self.moved = len(data)
        self.reports.take(data)
        return bool(data)


def _exchange(
    process: subprocess.Popen[bytes], feeder: _Feeder, lines: _Lines, log: _Log, strict: bool
) -> None:
    """Until the program has ended, and its output too unless it failed.

    What it left in the background may hold the other pipes open, and is not waited for.
    """
    pipes = {pipe.descriptor: pipe for pipe in (feeder, lines, log)}
    poll, trickles = select.poll(), 0
    wide = [system.widen_pipe(pipe.descriptor) for pipe in (feeder, lines)]
    for pipe in pipes.values():
        poll.register(pipe.descriptor, pipe.event)
    while process.poll() is None or not (lines.file.closed or (strict and process.returncode)):
        _core.check_stop()
        if not pipes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(POLL_SECONDS)
            continue
        ready = [pipes[descriptor] for descriptor, _ in poll.poll(1000 * POLL_SECONDS)]
        for pipe in ready:
            with suppress(BlockingIOError):
                if not pipe.step():
                    poll.unregister(pipe.descriptor)
                    pipes.pop(pipe.descriptor).file.close()
        trickles = trickles + 1 if sum(pipe.moved for pipe in ready) < TRICKLE else 0
        if trickles > TRICKLING_ROUNDS and all(wide):
            time.sleep(NAP_SECONDS)
    if not log.file.closed:
        with suppress(BlockingIOError):
            log.step()
        log.reports.take(b"")
