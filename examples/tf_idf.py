"""The words that set each document apart: python tf_idf.py data/books"""

import math
import re
import sys
from collections import Counter

import fastmr as fm


def frequencies(text):
    fm.task.count("documents")
    words = re.findall(r"\w+", text.lower())
    for word, count in Counter(words).items():
        yield word, (fm.task.file, count / len(words))


def weights(word, postings):
    postings = list(postings)
    rarity = math.log(documents / len(postings))
    for document, frequency in postings:
        yield (document, word), frequency * rarity


terms = fm.Job(frequencies, reader=fm.WholeFiles()).run(sys.argv[1:])
documents = terms.counters["documents"]
fm.Job(lambda pair: [pair], weights).run(terms).ranked().write("-")
