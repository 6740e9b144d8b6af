"""The program of a worker process: it does what its job's messages say, and answers each."""

from __future__ import annotations

import gc
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from fastmr import system
from fastmr.context import SCRIPT_MODULE
from fastmr.engine.channel import Channel, Message
from fastmr.engine.runs import Spiller
from fastmr.engine.tasks import Output, Task
from fastmr.errors import FastmrError, JobError, excerpt
from fastmr.libraries import shorten_blas_wait
from fastmr.mappers.functions import users_traceback

YOUNG_OBJECTS = 20_000  # A split's records are gone before the collector looks at them.


class _Worker:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._asked: set[str] = set()
        self._task: Task | None = None
        self._spiller: Spiller | None = None

    def serve(self) -> None:
        while True:
            message = self._channel.receive()
            try:
                method, *arguments = _opened(message)
                answer = Message.of(("done", getattr(self, method)(*arguments)))
            except BaseException as error:
                answer = Message.of(("failed", portable(error), portable(error.__cause__)))
            for stream in (sys.stdout, sys.stderr):  # This process ends by being killed.
                with suppress(AttributeError, OSError, ValueError):
                    stream.flush()
            self._channel.send(answer)

    def begin(self, new_task: Callable[[], Task], arguments: list[str]) -> None:
        sys.argv[:] = arguments
        self._task = new_task()
        if self._spiller:
            self._task.spiller.go_on_from(self._spiller)

    def run(self, split: object) -> None:
        assert self._task is not None
        self._task.run(split)

    def finish(self) -> Output:
        assert self._task is not None
        task = self._task
        self._task, self._spiller = None, task.spiller
        return task.finish()

    def look_up(self, module: str, name: str) -> object:
        """Fetch a class of the user's script, so that its instances pickle by name here too."""
        if not name.startswith("__") and name not in self._asked:
            self._asked.add(name)  # The answer itself may be just that name.
            self._channel.send(Message.of(("look up", module, name)))
            if (found := self._channel.receive().content()) is not None:
                return vars(sys.modules[module]).setdefault(name, found)
        raise AttributeError(f"the main script has no class {name!r}")


def _opened(message: Message) -> list[Any]:
    try:
        return list(message.content())
    except (FastmrError, MemoryError):
        raise
    except Exception as error:
        raise JobError(
            "a worker process cannot load the job or its records: put what they use into an "
            f"importable module, or give workers=1\n{users_traceback(error)}"
        ) from error


def portable(error: BaseException | None) -> Any:
    """What arrives as the exception, or else as its text."""
    for form in (error, _Parts(error)):
        with suppress(Exception):
            Message.of(form).content()
            return form
    return RuntimeError(excerpt(error))


class _Parts:
    """An exception that pickles without a call to its `__init__`, which may not take `args`."""

    def __init__(self, error: Any) -> None:
        self._error = error

    def __reduce__(self) -> tuple[Any, ...]:
        kind = type(self._error)
        return _new_error, (kind, self._error.args), vars(self._error)


def _new_error(kind: type[BaseException], arguments: tuple[object, ...]) -> BaseException:
    return kind.__new__(kind, *arguments)


def serve(descriptor: int, parent: int) -> None:
    system.die_with_parent(parent)
    end = socket.socket(fileno=descriptor)
    end.set_inheritable(False)
    worker = _Worker(Channel(end))
    gc.set_threshold(YOUNG_OBJECTS)
    shorten_blas_wait()
    for name in ("__main__", SCRIPT_MODULE):
        script = sys.modules[name] = type(sys)(name)
        vars(script)["__getattr__"] = partial(worker.look_up, name)
    with suppress(EOFError):
        worker.serve()
