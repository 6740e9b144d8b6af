"""How a worker is entered. Work and answers travel as bytes, so the scheduler needs no fastmr."""

from __future__ import annotations

import pickle
from collections.abc import Callable
from typing import Any

import cloudpickle

from fastmr import _core
from fastmr.cluster.keeper import keeper
from fastmr.cluster.transfer import Lost
from fastmr.engine.worker import portable
from fastmr.errors import JobError
from fastmr.mappers.functions import users_traceback
from fastmr.tuples import NamedTuple


class Answer(NamedTuple):
    """Errors are returned, as Dask would log the arguments of a failed task, credentials too."""

    value: Any = None
    error: BaseException | None = None
    cause: BaseException | None = None


def door() -> Callable[[str, bytes], bytes | str]:
    """A local function is pickled whole, so it also runs on a worker that lacks fastmr."""

    def enter(version: str, work: bytes) -> bytes | str:
        from distributed import get_worker

        worker = f"the worker {get_worker().address}"
        try:
            import fastmr

            if fastmr.__version__ != version:
                return f"{worker} has fastmr {fastmr.__version__}"
            from fastmr.cluster.entry import perform
        except ImportError as error:
            return f"{worker} cannot import fastmr ({error})"
        return perform(work)

    return enter


def perform(work: bytes) -> bytes:
    try:
        with keeper().stoppable():
            return bytes(cloudpickle.dumps(Answer(_opened(work)())))
    except _core.Cancelled:  # Dask may want the result after all.
        answer = Answer(error=Lost("", []))
    except BaseException as error:
        answer = Answer(None, portable(error), portable(error.__cause__))
    return bytes(cloudpickle.dumps(answer))


def _opened(work: bytes) -> Any:
    """This also fetches the sections among the arguments."""
    try:
        return pickle.loads(work)
    except (ImportError, AttributeError) as error:
        raise JobError(
            "a worker cannot load the job: install the modules that it uses on every worker, or "
            f"send them with the client's upload_file\n{users_traceback(error)}"
        ) from error
