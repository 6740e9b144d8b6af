"""Where each word occurs: fastmr run inverted_index.py data/books"""

import re

import fastmr as fm


def places(line):
    for word in set(re.findall(r"\w+", line.lower())):
        yield word, f"{fm.task.file}:{fm.task.line}"


def postings(word, places):
    yield word, " ".join(places)


job = fm.Job(places, postings)
