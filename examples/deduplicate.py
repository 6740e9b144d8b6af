"""The first line for each id, untouched: python deduplicate.py data/events.jsonl"""

import json
import sys

import fastmr as fm


def by_id(line):
    if line.strip():
        yield json.loads(line)["id"], line


fm.Job(by_id, fm.First()).run(sys.argv[1:]).write("-", lines="values")
