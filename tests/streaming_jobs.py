"""What the tests of `fastmr streaming` share."""

import sys

LIBRARY = "org.apache.hadoop.mapred.lib"
PYTHON = f"'{sys.executable}' -S"


def counters(done):
    rows = (line.rsplit(maxsplit=1) for line in done.errors.splitlines())
    return {name: int(value.replace(",", "")) for name, value in rows}
