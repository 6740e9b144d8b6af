"""PageRank, from lines that each hold a link's two ends: python page_rank.py data/links.txt"""

import sys

import fastmr as fm

DAMPING = 0.85
ROUNDS = 30


def ends(line):
    source, target = line.split()
    yield source, target
    yield target, None  # A page that links nowhere is a page too.


def targets(page, ends):
    yield page, [end for end in ends if end]


def shares(pair):
    page, (targets, rank) = pair
    yield page, 1 - DAMPING
    for target in targets:
        yield target, DAMPING * rank / len(targets)


links = fm.Job(ends, targets).run(sys.argv[1:])
ranks = fm.Job(lambda pair: [(pair[0], 1.0)]).run(links)
for _ in range(ROUNDS):
    ranks = fm.Job(shares, fm.Sum()).run(fm.join(links, ranks))
ranks.ranked().write("-")
