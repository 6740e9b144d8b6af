"""What the tests of Python jobs and their results share."""

import fastmr as fm


def same(pair):
    return [pair]


def listed(key, values):
    yield key, list(values)


def result_of(pairs, reducer=None, **options):
    return fm.Job(same, reducer, **options).run(fm.records(pairs))
