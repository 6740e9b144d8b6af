"""A job's properties, under their old and new names, and as environment variables."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Mapping

from fastmr.errors import excerpt
from fastmr.streaming.exits import INVALID_CONFIGURATION, Refusal

NEW_NAMES = {
    "map.input.file": "mapreduce.map.input.file",
    "map.input.length": "mapreduce.map.input.length",
    "map.input.start": "mapreduce.map.input.start",
    "map.output.key.field.separator": "mapreduce.map.output.key.field.separator",
    "mapred.cache.archives": "mapreduce.job.cache.archives",
    "mapred.cache.files": "mapreduce.job.cache.files",
    "mapred.input.dir": "mapreduce.input.fileinputformat.inputdir",
    "mapred.input.dir.recursive": "mapreduce.input.fileinputformat.input.dir.recursive",
    "mapred.input.format.class": "mapreduce.job.inputformat.class",
    "mapred.job.id": "mapreduce.job.id",
    "mapred.job.name": "mapreduce.job.name",
    "mapred.job.queue.name": "mapreduce.job.queuename",
    "mapred.map.tasks": "mapreduce.job.maps",
    "mapred.max.split.size": "mapreduce.input.fileinputformat.split.maxsize",
    "mapred.min.split.size": "mapreduce.input.fileinputformat.split.minsize",
    "mapred.output.compress": "mapreduce.output.fileoutputformat.compress",
    "mapred.output.compression.codec": "mapreduce.output.fileoutputformat.compress.codec",
    "mapred.output.dir": "mapreduce.output.fileoutputformat.outputdir",
    "mapred.output.format.class": "mapreduce.job.outputformat.class",
    "mapred.output.key.comparator.class": "mapreduce.job.output.key.comparator.class",
    "mapred.output.value.groupfn.class": "mapreduce.job.output.group.comparator.class",
    "mapred.partitioner.class": "mapreduce.job.partitioner.class",
    "mapred.reduce.tasks": "mapreduce.job.reduces",
    "mapred.task.id": "mapreduce.task.attempt.id",
    "mapred.task.is.map": "mapreduce.task.ismap",
    "mapred.task.partition": "mapreduce.task.partition",
    "mapred.task.timeout": "mapreduce.task.timeout",
    "mapred.text.key.comparator.options": "mapreduce.partition.keycomparator.options",
    "mapred.text.key.partitioner.options": "mapreduce.partition.keypartitioner.options",
    "mapred.textoutputformat.separator": "mapreduce.output.textoutputformat.separator",
    "mapred.tip.id": "mapreduce.task.id",
    "mapred.work.output.dir": "mapreduce.task.output.dir",
}
OLD_NAMES = {new: old for old, new in NEW_NAMES.items()}


class Properties:
    """Set by either name, and read by the new one."""

    def __init__(self) -> None:
        self.values: dict[str, str] = {}

    def set(self, name: str, value: object) -> None:
        self.values[NEW_NAMES.get(name, name)] = str(value)

    def text(self, name: str, default: str = "") -> str:
        return self.values.get(name, default)

    def switch(self, name: str, default: bool) -> bool:
        value = self.text(name, str(default)).strip().lower()
        if value not in ("true", "false"):
            raise self.invalid(name, "give true or false")
        return value == "true"

    def number(self, name: str, default: int, least: int = 0, most: int = 2**63 - 1) -> int:
        found = re.fullmatch(r"\s*\+?(\d{1,19})([kmgt]?)\s*", self.text(name, str(default)).lower())
        value = int(found[1]) << 10 * " kmgt".index(found[2] or " ") if found else -1
        if not least <= value <= most:
            raise self.invalid(name, f"give a whole number from {least:,} to {most:,}")
        return value

    def separator(self, name: str, may_be_empty: bool = False) -> bytes:
        if not (text := self.text(name, "\t")) and not may_be_empty:
            raise self.invalid(name, "a separator cannot be empty")
        return os.fsencode(text)

    def java_class(self, name: str, known: Collection[str]) -> str | None:
        """One of `known`, which are given without Hadoop's packages."""
        if name not in self.values:
            return None
        if (short := hadoop_class(self.text(name))) not in known:
            choices = f"fastmr runs no Java, and knows only {', '.join(known)}"
            raise self.invalid(name, choices if known else "fastmr runs no Java")
        return short

    def invalid(self, name: str, advice: str) -> Refusal:
        problem = f"cannot honour {name} = {excerpt(self.text(name))}: {advice}"
        return Refusal(INVALID_CONFIGURATION, problem)


def hadoop_class(name: str) -> str:
    return re.sub(r"^org\.apache\.hadoop\.(?:\w+\.)*", "", name.strip())


def exported(properties: Mapping[str, object]) -> dict[str, str]:
    return {
        re.sub(r"[^A-Za-z0-9]", "_", spelling): str(value)
        for name, value in properties.items()
        for spelling in (name, OLD_NAMES.get(name, name))
    }
