"""Run tasks that call Python code in worker processes.

Workers are fresh interpreters that never import the user's script, so it needs no `__main__`
guard, and the calling process may have threads.
"""

from __future__ import annotations

import os
import signal
import socket
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

from fastmr import _core, threads
from fastmr.engine.channel import Channel, Message
from fastmr.engine.feed import Feed
from fastmr.engine.settings import Settings
from fastmr.engine.tasks import Output, Task
from fastmr.errors import FastmrError, JobError, harmless
from fastmr.inputs.splits import Split

PROGRAM = (
    "import sys; descriptor, parent, *sys.path[:] = sys.argv[1:]; "
    "from fastmr.engine.worker import serve; serve(int(descriptor), int(parent))"
)


class _Process:
    """A worker, in a process group of its own so that Ctrl-C is its parent's business."""

    def __init__(self) -> None:
        try:
            ours, theirs = socket.socketpair()
            self._channel = Channel(ours, self._check)
            with theirs:
                arguments = map(str, [theirs.fileno(), os.getpid(), *sys.path])
                self._child = subprocess.Popen(
                    [sys.executable, "-c", PROGRAM, *arguments],
                    stdin=subprocess.DEVNULL,
                    pass_fds=[theirs.fileno()],
                    process_group=0,
                )
        except OSError as error:
            problem = f"cannot start a worker process: {error.strerror}"
            raise FastmrError(f"{problem}; give fewer workers (--workers)") from error

    def call(self, message: Message) -> Any:
        self._channel.send(message)
        while True:
            kind, *content = self._channel.receive().content()
            if kind == "done":
                return content[0]
            if kind == "failed":
                raise content[0] from content[1]
            module, name = content
            found = getattr(sys.modules.get(module), name, None)
            self._channel.send(_pickled(found, f"the class {name}"))

    def stop(self) -> int:
        """End the worker and whatever it started. Returns its exit status."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._child.pid, signal.SIGKILL)
        self._channel.close()
        return self._child.wait()

    def _check(self) -> None:
        _core.check_stop()
        if self._child.poll() is not None:  # A child of its own may be holding the socket open.
            raise EOFError


class _Worker:
    """Keeps a task's messages until it has finished, to repeat them if its process dies."""

    def __init__(self, settings: Settings) -> None:
        self.process = _Process()
        self.replaced = False
        self._most_kept = settings.share // 8
        self._history: list[Message] = []
        self._kept = 0
        self._retried = False

    def work(self, begin: Message, feed: Feed) -> list[Output]:
        outputs = []

        def run(split: Split) -> None:
            if not self._history:
                self._call(begin)
            message = _pickled(("run", split), "a record")
            self._call(message)
            self._kept += len(message.data)
            if self._kept > self._most_kept:
                outputs.append(self._finish())

        feed.drain(run)
        if self._history and not feed.failed:
            outputs.append(self._finish())
        return outputs

    def _finish(self) -> Output:
        output: Output = self._call(Message.of(("finish",)))
        self._history, self._kept, self._retried = [], 0, False
        return output

    def _call(self, message: Message) -> Any:
        self._history.append(message)
        pending = [message]
        while True:
            try:
                return [self.process.call(message) for message in pending][-1]
            except EOFError:
                status = self.process.stop()
            _core.check_stop()
            if self._retried:
                raise JobError(_died_twice(status))
            self.process, pending = _Process(), self._history
            self._retried = self.replaced = True


class Workers:
    """The processes of one job. They serve both of its phases."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._workers: list[_Worker] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        while self._workers:
            self._workers.pop().process.stop()

    def run(self, new_task: Callable[[], Task], feed: Feed) -> list[Output]:
        begin = _pickled(
            ("begin", new_task, sys.argv), "the job's functions, or something that they use,"
        )
        # A replacement dies with the thread that started it, and this one outlasts the others.
        for worker in [worker for worker in self._workers if worker.replaced]:
            self._workers.remove(worker)
            worker.process.stop()
        while len(self._workers) < self._settings.workers:
            self._workers.append(_Worker(self._settings))
        workers = self._workers
        outputs = threads.each(lambda worker: worker.work(begin, feed), workers, len(workers))
        feed.close()
        return [output for some in outputs for output in some]


def _pickled(content: object, what: str) -> Message:
    try:
        return Message.of(content)
    except Exception as error:
        raise JobError(
            f"{what} cannot be sent to worker processes: {harmless(str(error))}. Make such "
            "things (open files, locks, connections) inside the function, or give workers=1"
        ) from error


def _died_twice(status: int) -> str:
    how = (
        f"exit status {status}" if status >= 0 else f"signal {-status}, {signal.strsignal(-status)}"
    )
    return (
        f"a worker process died twice on the same task ({how}). It may have run out of memory or "
        "crashed in a library; give workers=1 to run the code in this process"
    )
