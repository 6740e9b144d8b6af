"""The `fastmr` command: exit status 0, 1 for a failed job, 2 for wrong usage."""

from __future__ import annotations

import gc
import os
import sys
import warnings
from typing import NoReturn

from fastmr.errors import FastmrError, FastmrWarning
from fastmr.outputs.telling import OUT_OF_MEMORY, tell

SIGINT, SIGTERM = 2, 15  # The `signal` module is slow to import.


class Terminated(BaseException):
    """SIGTERM, as an exception, so that unfinished output is cleared away."""


def main() -> NoReturn:
    import _signal  # type: ignore[import-not-found]

    _signal.signal(SIGTERM, _terminate)
    try:
        _exit(_run(sys.argv[1:]), ran_script=sys.argv[1:2] == ["run"])
    except KeyboardInterrupt:
        number = SIGINT
    except Terminated:
        number = SIGTERM
    except BrokenPipeError:
        os._exit(0)  # The reader has all that it wants.
    # Dying of the signal tells a calling shell script to stop too.
    _signal.signal(number, _signal.SIG_DFL)
    os.kill(os.getpid(), number)
    os._exit(128 + number)


def _run(words: list[str]) -> int:
    warnings.simplefilter("always", FastmrWarning)
    warnings.showwarning = lambda message, *where: tell(str(message))
    if words[:1] == ["streaming"]:
        from fastmr.streaming import main as streaming

        return streaming(words[1:])
    gc.disable()  # Imports make many objects and no garbage.
    from fastmr.cli.commands import parse

    arguments = parse(words)
    gc.freeze()
    gc.enable()
    try:
        arguments.command(arguments)
    except BrokenPipeError:
        raise
    except (FastmrError, OSError, ImportError) as error:  # Even an import needs a descriptor.
        tell(str(error))
        return 1
    except MemoryError:
        tell(OUT_OF_MEMORY)
        return 1
    return 0


def _exit(status: int, ran_script: bool) -> NoReturn:
    """Taking Python apart is a tenth of a small job. Only scripts and some libraries need it."""
    if ran_script or sys.modules.keys() & {"atexit", "cProfile"}:
        gc.freeze()
        sys.exit(status)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()
    os._exit(status)


def _terminate(number: int, frame: object) -> NoReturn:
    raise Terminated
