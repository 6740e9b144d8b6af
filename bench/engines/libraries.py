"""One library at work and nothing else: the bound for any job that has to call it."""

BLOCK = 1 << 20


def inflate(task):
    from isal import igzip

    block = bytearray(BLOCK)
    with igzip.open(task.path) as file:
        while file.readinto(block):
            pass


def decode(task):
    with open(task.path, encoding=task.encoding, newline="") as file:
        while file.read(BLOCK):
            pass


def search(task):
    import re

    _each_line(re.compile(task.pattern).search, task)


def parse(task):
    import msgspec

    outer, inner = task.key.split(".")
    fields = [(outer, msgspec.defstruct("Inner", [inner], gc=False)), task.value]
    _each_line(msgspec.json.Decoder(msgspec.defstruct("Line", fields, gc=False)).decode, task)


def _each_line(function, task):
    from collections import deque

    with open(task.path, encoding="utf-8") as file:
        deque(map(function, file), maxlen=0)
