"""What a job's flags and properties ask for, checked before any work."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping

from fastmr import _core
from fastmr.errors import excerpt
from fastmr.outputs.writing import MOST_PARTS
from fastmr.streaming.arguments import Arguments
from fastmr.streaming.exits import INVALID_CONFIGURATION, Refusal
from fastmr.streaming.properties import Properties, hadoop_class
from fastmr.tuples import NamedTuple

AGGREGATE = "aggregate"
CLASS_NAME = r"(?:[a-z_]\w*\.)+[A-Z][\w$]*[a-z][\w$]*"  # Unlike `map.py` and `map.R`.
REDUCER_CLASSES = {"IdentityReducer": None, "ValueAggregatorReducer": AGGREGATE}
COMBINER_CLASSES = {"IdentityReducer": None, "ValueAggregatorCombiner": None}
CODECS = {
    "DefaultCodec": ".deflate",
    "GzipCodec": ".gz",
    "BZip2Codec": ".bz2",
    "DeflateCodec": ".deflate",
    "ZStandardCodec": ".zst",
}
# The properties that name a class and would change the result, with what is built in.
FIXED_CLASSES = {
    "mapreduce.job.inputformat.class": ["TextInputFormat"],
    "mapreduce.job.outputformat.class": ["TextOutputFormat"],
    "mapreduce.job.output.group.comparator.class": [],
    "mapreduce.input.pathFilter.class": [],
    "stream.recordreader.class": [],
    **{
        f"stream.{side}.{way}": ["text"]
        for side in ("map", "reduce")
        for way in ("input", "output")
    },
}
POSITION = r"(\d{1,9})(?:\.(\d{1,9}))?([nr]*)"
MOST_FIELDS = 2**31 - 1


class Cut(NamedTuple):
    """A program's line is cut into key and value at this occurrence of the separator."""

    separator: bytes
    fields: int

    @classmethod
    def of(cls, properties: Properties, side: str) -> Cut:
        return cls(
            properties.separator(f"stream.{side}.output.field.separator"),
            properties.number(f"stream.num.{side}.output.key.fields", 1, 1, MOST_FIELDS),
        )


class Spec(NamedTuple):
    """One -k. Fields and bytes count from 1, and a last one of 0 is the end."""

    first_field: int = 1
    first_byte: int = 1
    last_field: int = 0
    last_byte: int = 0
    numeric: bool = False
    reverse: bool = False


class StreamingJob:
    def __init__(self, arguments: Arguments) -> None:
        self.properties = properties = arguments.properties()
        for name, known in FIXED_CLASSES.items():
            properties.java_class(name, known)
        if not properties.switch("stream.map.input.ignoreKey", True):
            raise properties.invalid("stream.map.input.ignoreKey", "mappers get no byte offsets")
        if arguments.one("reducer") == "NONE":
            properties.set("mapreduce.job.reduces", 0)
        self.parts = properties.number("mapreduce.job.reduces", 1, most=MOST_PARTS)
        self.mapper = _command(arguments.required("mapper"), {}) or ""
        self.reducer = self.combiner = None
        if self.parts:
            self.reducer = _command(arguments.one("reducer"), REDUCER_CLASSES)
        if self.parts and self.reducer != AGGREGATE:
            self.combiner = _command(arguments.one("combiner"), COMBINER_CLASSES)
        self.map_cut, self.reduce_cut = Cut.of(properties, "map"), Cut.of(properties, "reduce")
        self.reduce_glue = properties.separator("stream.reduce.input.field.separator", True)
        self.output_glue = properties.separator("mapreduce.output.textoutputformat.separator", True)
        self.delimiter = os.fsencode(properties.text("textinputformat.record.delimiter"))
        self.lazy_output = arguments.has("lazyOutput")
        self.suffix = _suffix(properties)
        self._key_separator = properties.separator("mapreduce.map.output.key.field.separator")
        self._partitioner, self._comparator = _partitioner(properties), _comparator(properties)

    @property
    def commands(self) -> list[str]:
        reducer = None if self.reducer == AGGREGATE else self.reducer
        return list(filter(None, (self.mapper, self.combiner, reducer)))

    def shuffler(
        self, sink: _core.Sink, cut: Cut, parts: int, origin: _core.Origin
    ) -> _core.Shuffler:
        partitioner, comparator = (
            None if specs is None else _core.KeyFields(self._key_separator, specs)
            for specs in (self._partitioner, self._comparator)
        )
        order = None if self.reducer == AGGREGATE else origin
        return _core.Shuffler(sink, *cut, parts, partitioner, comparator, order)

    def pairs(self, records: _core.Cursor, parts: int) -> _core.Cursor:
        """Undo `shuffler`."""
        return _core.Shuffled(records, parts > 1, self._comparator is not None)


def _command(text: str | None, classes: Mapping[str, str | None]) -> str | None:
    if text is None or not re.fullmatch(CLASS_NAME, text) or os.path.exists(text):
        return text
    if hadoop_class(text) not in classes:
        raise Refusal(
            INVALID_CONFIGURATION,
            f"cannot run the Java class {excerpt(text)}: give a command (cat passes lines through)",
        )
    return classes[hadoop_class(text)]


def _suffix(properties: Properties) -> str:
    if not properties.switch("mapreduce.output.fileoutputformat.compress", False):
        return ""
    codec = properties.java_class("mapreduce.output.fileoutputformat.compress.codec", CODECS)
    return CODECS[codec or "DefaultCodec"]


def _partitioner(properties: Properties) -> list[Spec] | None:
    known = ["HashPartitioner", "KeyFieldBasedPartitioner"]
    if properties.java_class("mapreduce.job.partitioner.class", known) != known[1]:
        return None
    if "num.key.fields.for.partition" in properties.values:
        fields = properties.number("num.key.fields.for.partition", 0, most=MOST_FIELDS)
        return [Spec(last_field=fields)] if fields else []
    return _specs(properties, "mapreduce.partition.keypartitioner.options")


def _comparator(properties: Properties) -> list[Spec] | None:
    name = "mapreduce.job.output.key.comparator.class"
    if not properties.java_class(name, ["KeyFieldBasedComparator"]):
        return None
    return _specs(properties, "mapreduce.partition.keycomparator.options") or None


def _specs(properties: Properties, name: str) -> list[Spec]:
    """Like Hadoop, this passes over words that are no -k, -n, -r or -nr."""
    words = re.sub(r"-k\s+", "-k", properties.text(name)).split()
    shared = "".join(word for word in words if word in ("-n", "-r", "-nr"))
    specs = []
    for word in [word for word in words if word.startswith("-k")] or ["-k1"] * bool(words):
        found = re.fullmatch(rf"-k{POSITION}(?:,{POSITION})?", word)
        if not found or not int(found[1]) or not int(found[2] or 1):
            raise properties.invalid(name, "write each key as -kF[.C][n][r][,F[.C][n][r]], from 1")
        letters = found[3] + (found[6] or "") or shared
        positions = int(found[1]), int(found[2] or 1), int(found[4] or 0), int(found[5] or 0)
        specs.append(Spec(*positions, "n" in letters, "r" in letters))
    return specs
