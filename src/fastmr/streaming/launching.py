"""Give each task's program the environment that Hadoop would, and collect what it reports."""

from __future__ import annotations

import os
import threading
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from fastmr.errors import excerpt, harmless
from fastmr.outputs.telling import tell
from fastmr.streaming.pipes import STRICT, Deliver, Program
from fastmr.streaming.properties import Properties, exported
from fastmr.streaming.splits import FileSplit
from fastmr.streaming.workspace import Workspace
from fastmr.tuples import NamedTuple


class TaskId(NamedTuple):
    number: int
    split: FileSplit | None = None  # None for a reduce task.

    @property
    def part(self) -> str:
        return f"part-{self.number:05}"


class Launcher:
    """Any thread may `run` a program."""

    def __init__(
        self,
        workspace: Workspace,
        properties: Properties,
        variables: Mapping[str, str],
        longest: int,
    ) -> None:
        self._workspace, self._variables, self._longest = workspace, variables, longest
        self._id = f"local{int(time.time())}_{os.getpid():04}"
        self._environment = {
            **os.environ,
            **exported({**properties.values, "mapreduce.job.id": f"job_{self._id}"}),
        }
        self._prefix = properties.text("stream.stderr.reporter.prefix", "reporter:")
        self._strict = properties.switch(STRICT, True)
        self._lock = threading.Lock()  # Guards the two that follow.
        self.counters: Counter[str] = Counter()
        self.statuses: dict[str, str] = {}

    def run(
        self, role: str, command: str, task: TaskId, blocks: Iterable[Any], deliver: Deliver
    ) -> None:
        name = f"{self._id}_{'m' if task.split else 'r'}_{task.number:06}"
        properties = {
            "mapreduce.task.id": f"task_{name}",
            "mapreduce.task.attempt.id": f"attempt_{name}_0",
            "mapreduce.task.ismap": "true" if task.split else "false",
            "mapreduce.task.partition": task.number,
            **(task.split.properties if task.split else {}),
        }
        environment = self._environment | exported(properties) | dict(self._variables)
        title = f"the {role} of {harmless(task.split.name) if task.split else task.part}"
        program = Program(
            self._workspace, command, title, environment, self._prefix, self._strict, self._longest
        )
        counters: Counter[str] = Counter()
        status = program.run(blocks, deliver, counters)
        with self._lock:
            self.counters.update(counters)
            if status:
                self.statuses[title] = status


def variables_of(settings: list[str]) -> dict[str, str]:
    """Read each -cmdenv. Hadoop cuts them at spaces, so that one may set several."""
    variables = {}
    for word in " ".join(settings).split(" "):
        name, equals, value = word.partition("=")
        if name and equals:
            variables[name] = value
        elif word:
            tell(f"-cmdenv passes over {excerpt(word)}: as in Hadoop, a space ends NAME=VALUE")
    return variables
