#!/usr/bin/env python3
"""The textbook Streaming mapper for word count."""

import sys

for line in sys.stdin:
    for word in line.split():
        sys.stdout.write(f"{word}\t1\n")
