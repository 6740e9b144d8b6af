"""Read Hadoop's command line, whose flags have one dash and mostly stand for properties."""

from __future__ import annotations

from collections import defaultdict

from fastmr.errors import FastmrError, excerpt
from fastmr.streaming.properties import Properties

HELP = """\
usage: fastmr streaming -input PATH -output FOLDER -mapper COMMAND [options]

Run a Hadoop Streaming job: write this in place of `hadoop jar hadoop-streaming.jar`.

Hadoop's options:
  -input PATH...        files, folders or globs; may be repeated, or joined by commas
  -output FOLDER        must not exist
  -mapper COMMAND       no shell is involved
  -combiner COMMAND
  -reducer COMMAND      or aggregate, or NONE to map only (default: pass the pairs through)
  -numReduceTasks N     how many parts (default: 1); 0 maps only
  -file PATH...         put files into each task's working folder
  -files A,B#ALIAS      the same, under other names if wanted
  -archives A.zip#ALIAS the same, unpacked
  -cmdenv NAME=VALUE    set a variable for the commands
  -partitioner CLASS    org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner
  -lazyOutput           write no empty part
  -D NAME=VALUE         set a property, by its old or new name

running:
  --memory SIZE         such as 512MB, without the commands' own (default: half of what is free)
  --workers N           tasks at once (default: one for each processor)
  --tmp DIR             the folder for spill files and working folders
  --stats               show all counters at the end

example:
  fastmr streaming -input books -output counts -mapper mapper.py -reducer reducer.py
"""

PROPERTY_FLAGS = {
    "numReduceTasks": "mapreduce.job.reduces",
    "partitioner": "mapreduce.job.partitioner.class",
    "inputformat": "mapreduce.job.inputformat.class",
    "outputformat": "mapreduce.job.outputformat.class",
    "inputreader": "stream.recordreader.class",
    "io": "stream.map.input",
}
SWITCHES = ("help", "h", "info", "verbose", "lazyOutput", "stats")
ONCE = ("output", "mapper", "combiner", "reducer", "memory", "workers", "tmp", *PROPERTY_FLAGS)
REPEATED = ("D", "jobconf", "cmdenv", "files", "archives", "cacheFile", "cacheArchive", "libjars")
LISTS = ("input", "file")  # They take all words up to the next flag, as a shell's glob gives them.


class Arguments:
    def __init__(self, flags: dict[str, list[str]]) -> None:
        self._flags = flags
        self.wants_help = any(map(self.has, ("help", "h", "info")))

    def has(self, flag: str) -> bool:
        return flag in self._flags

    def all(self, *flags: str) -> list[str]:
        return [value for flag in flags for value in self._flags.get(flag, ())]

    def one(self, flag: str) -> str | None:
        return next(iter(self.all(flag)), None)

    def required(self, flag: str) -> str:
        if not (value := self.one(flag)):
            raise _misuse(f"give -{flag}" + " (cat passes lines through)" * (flag == "mapper"))
        return value

    def properties(self) -> Properties:
        properties = Properties()
        for setting in self.all("D", "jobconf"):
            name, equals, value = setting.partition("=")
            if not (name and equals):
                raise _misuse(f"-D takes NAME=VALUE, not {excerpt(setting)}")
            properties.set(name.strip(), value)
        for flag, name in PROPERTY_FLAGS.items():
            for value in self.all(flag):
                properties.set(name, value)
        return properties


def parse(words: list[str]) -> Arguments:
    flags: dict[str, list[str]] = defaultdict(list)
    rest, flag = words[::-1], ""
    while rest:
        word = rest.pop()
        if not word.startswith("-"):
            if flag not in LISTS:
                raise _misuse(f"no flag takes {excerpt(word)}; put a whole command in quotes")
            flags[flag].append(word)
            continue
        if word.startswith("-D") and len(word) > 2:
            word = f"-D={word[2:]}"
        flag, attached, value = word.lstrip("-").partition("=")
        if flag not in (*SWITCHES, *ONCE, *REPEATED, *LISTS):
            raise _misuse(f"the flag {excerpt(word)} is not supported")
        if flag in ONCE and flag in flags:
            raise _misuse(f"{word} is given twice")
        if not (attached or flag in SWITCHES):
            if not rest:
                raise _misuse(f"{word} needs a value")
            value = rest.pop()
        flags[flag].append(value)
    return Arguments(flags)


def _misuse(problem: str) -> FastmrError:
    return FastmrError(f"{problem}. See fastmr streaming -help")
