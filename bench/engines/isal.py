"""Inflating a gzip file and nothing else: the bound for any job that reads it."""

from isal import igzip

BLOCK = 1 << 20


def run(task):
    block = bytearray(BLOCK)
    with igzip.open(task.path) as file:
        while file.readinto(block):
            pass
