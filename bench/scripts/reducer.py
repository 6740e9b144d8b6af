#!/usr/bin/env python3
"""The textbook Streaming reducer for word count."""

import sys
from itertools import groupby
from operator import itemgetter

for word, pairs in groupby((line.split("\t") for line in sys.stdin), itemgetter(0)):
    sys.stdout.write(f"{word}\t{sum(int(count) for _, count in pairs)}\n")
