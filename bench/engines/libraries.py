"""One library at work and nothing else: the bound for any job that has to call it."""

import os
from collections import deque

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


def visit(task):
    """The sessions job's mapper, on every core. Its pairs are dropped."""
    from itertools import chain

    from .user_code import visits

    share = 0
    while share + 1 < task.cores and os.fork() == 0:
        share += 1
    size = os.path.getsize(task.path) // task.cores
    with open(task.path, "rb") as file:
        for start in range(share * size, (share + 1) * size, BLOCK):
            file.seek(start)
            lines = file.read(min(BLOCK, (share + 1) * size - start)).decode().split("\n")[1:-1]
            deque(chain.from_iterable(map(visits, lines)), maxlen=0)
    if share + 1 < task.cores:
        os.wait()


def _each_line(function, task):
    with open(task.path, encoding="utf-8") as file:
        deque(map(function, file), maxlen=0)
