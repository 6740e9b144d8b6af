"""Word count as a careful Python programmer writes it: a `Counter` for each core's byte range."""

import multiprocessing
import os
from collections import Counter

BLOCK = 1 << 20


def run(task):
    size = os.path.getsize(task.path)
    cuts = [size * n // task.cores for n in range(task.cores + 1)]
    with multiprocessing.Pool(task.cores) as pool:
        ranges = [(task.path, cuts[n], cuts[n + 1]) for n in range(task.cores)]
        counts, *others = pool.starmap(_count, ranges)
    for other in others:
        counts.update(other)
    with open(task.out, "wb") as file:
        file.writelines(b"%s\t%d\n" % (word, counts[word]) for word in sorted(counts))


def _count(path, start, end):
    """Count the lines that start in a range."""
    counts = Counter()
    with open(path, "rb") as file:
        if start:
            file.seek(start - 1)
            file.readline()
        while (left := end - file.tell()) > 0:
            counts.update((file.read(min(BLOCK, left) - 1) + file.readline()).split())
    return counts
