"""Run tasks in this process, and gather what they leave."""

from __future__ import annotations

from collections.abc import Callable

from fastmr import threads
from fastmr.engine.feed import Feed
from fastmr.engine.runs import Run
from fastmr.engine.tasks import Output, Task
from fastmr.ledger import Ledger


def in_threads(new_task: Callable[[], Task], feed: Feed, workers: int) -> list[Output]:
    tasks = [new_task() for _ in range(workers)]

    def take_splits(task: Task) -> None:
        feed.drain(task.run)
        task.settle()

    try:
        threads.each(take_splits, tasks, workers)
        feed.close()
        tasks[0].confer(tasks)
        return threads.each(lambda task: task.finish(), tasks, workers)
    finally:
        for task in tasks:
            task.close()
        tasks.clear()


def gather(outputs: list[Output], ledger: Ledger) -> list[Run]:
    """Add the tasks' counts to `ledger`, and return their runs."""
    for output in outputs:
        ledger.add(output.ledger)
    return [run for output in outputs for run in output.runs]
