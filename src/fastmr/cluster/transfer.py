"""Copy runs from the workers that hold them, a block at a time, over Dask's connections."""

from __future__ import annotations

import asyncio
import os
import random
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import wait
from functools import partial
from typing import Any

from distributed import get_worker

from fastmr import _core
from fastmr.cluster.keeper import Block, Receipt, Request, here, keeper
from fastmr.engine.narrowing import narrow
from fastmr.engine.runs import Run, Spiller
from fastmr.engine.sections import Form, Section
from fastmr.engine.settings import Settings
from fastmr.engine.tasks import Output
from fastmr.inputs.splits import Order
from fastmr.ledger import Ledger
from fastmr.threads import POLL_SECONDS

PATIENCE_SECONDS = 0.5  # Then the scheduler is asked whether a silent worker is still there.

Places = dict[str, list[Hashable]]  # The tasks whose runs each worker holds.


class Lost(Exception):
    """The worker at `address` cannot give the runs of these tasks, so they must run again."""

    def __init__(self, address: str, tasks: Sequence[Hashable]) -> None:
        super().__init__(address, tasks)
        self.address, self.tasks = address, tasks


class Inbox(Spiller):
    """Keeps the runs that arrive in a spill file. Their checksums are tested as they are read."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, Ledger(), on_disk=True)
        self._end = 0

    def receive(self, read: Callable[[int], Block | None]) -> list[Run] | None:
        """`read` gives the block at a position. None means that the runs are gone."""
        start = self._end
        while block := read(self._end - start):
            self._append(block.data)
            if self._end - start == sum(size for size, _, _ in block.runs):
                runs = []
                for size, records, widest in block.runs:
                    runs.append(Run(self._file(), start, start + size, records, widest, [], []))
                    start += size
                return runs
        return None

    def _append(self, data: bytes) -> None:
        rest = memoryview(data)
        try:
            while rest:
                count = os.pwrite(self._file().descriptor, rest, self._end)
                rest, self._end = rest[count:], self._end + count
        except OSError as error:
            raise self._unusable(error) from error


def fetch(
    places: Places, form: Form, low: bytes, high: bytes | None, order: Order, settings: Settings
) -> Section:
    """Gather one section on this worker. Whatever can be lost is read before any user code runs."""
    settings = here(settings)
    inbox, runs = Inbox(settings), []
    # In a random order, or all tasks would turn to the same worker at once.
    for address in random.Random().sample(list(places), len(places)):
        request = Request(places[address], low, high)
        if address == get_worker().address:
            found = keeper().runs(request)
        else:
            found = inbox.receive(partial(read_block, address, request))
        if found is None:
            raise Lost(address, request.tasks)
        runs += found
    return Section(form, narrow(form, runs, settings, Ledger()), low, high, order)


def merge(settings: Settings, sections: int, section: Section) -> Receipt:
    """Hold a section as one run, whose index serves to cut it into that many sections."""
    spiller = Spiller(here(settings), Ledger(), on_disk=True)
    spiller.keep(section.form.combined(section.records()), section.size, sections)
    return keeper().hold(Output(spiller.take(), spiller.ledger))


def deliver(settings: Settings, section: Section) -> tuple[str, Request, Block | None]:
    """Merge a section for the client. Says where it is, and gives its first block."""
    receipt = merge(settings, 1, section)
    request = Request([receipt.key])
    return receipt.address, request, keeper().block(request, 0)


def read_block(address: str, request: Request, position: int) -> Block | None:
    worker = get_worker()
    if address == worker.address:
        return keeper().block(request, position)
    asking = _ask(worker, address, request, position)
    answer = asyncio.run_coroutine_threadsafe(asking, worker.loop.asyncio_loop)
    try:
        while not wait([answer], POLL_SECONDS).done:
            _core.check_stop()
        return answer.result()
    finally:
        answer.cancel()


async def _ask(worker: Any, address: str, request: Request, position: int) -> Block | None:
    """Dask would knock at a dead worker's door for half a minute."""
    call = worker.rpc(address).fastmr_read(request=tuple(request), position=position)
    answer, patience = asyncio.ensure_future(call), PATIENCE_SECONDS
    try:
        while not (await asyncio.wait([answer], timeout=patience))[0]:
            if not await worker.scheduler.ncores(workers=[address]):
                return None
            patience *= 2
        return Block(**answer.result()) if answer.result() else None
    except OSError:
        return None
    finally:
        answer.cancel()
