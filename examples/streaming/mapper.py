"""The mapper of a Hadoop Streaming word count. See docs/hadoop.md."""

import sys

for line in sys.stdin:
    for word in line.split():
        print(word, 1, sep="\t")
