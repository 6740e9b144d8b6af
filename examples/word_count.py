"""The textbook word count: fastmr run word_count.py data/word.txt"""

import fastmr as fm


def words(line):
    for word in line.split():
        yield word, 1


def add(word, counts):
    yield word, sum(counts)


job = fm.Job(words, add, combiner=lambda word, counts: sum(counts))
