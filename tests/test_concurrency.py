"""Jobs that share a process or a Result."""

import pytest
from trials import TINY, python, table, together, tsv, unsanitized, word_counts

import fastmr as fm


def test_jobs_from_several_threads(save, spills):
    def count(number):
        text = table(20_000 + number, 10 ** (1 + number))
        mapper = fm.Words() if number % 3 else lambda line: [(word, 1) for word in line.split()]
        result = fm.Job(mapper, fm.Sum()).run(save(text, f"{number}.txt"), tmp=spills, **TINY)
        return list(result) == word_counts(text)

    assert together(count, range(6)) == [True] * 6


@pytest.mark.parametrize("keys", [10, 30_000, 10**9])
def test_many_threads_in_one_job(keys, save):
    text = table(200_000, keys)
    result = fm.WordCount().run(save(text), memory="64MB", workers=8, split_size=50_000)
    assert list(result) == word_counts(text)


def test_one_result_read_by_several_threads(save, spills, tmp_path):
    text = table(30_000, 10**9)
    result, expected = fm.WordCount().run(save(text), tmp=spills, **TINY), word_counts(text)

    def write():
        result.write(tmp_path / "out")
        return (tmp_path / "out").read_text()

    reads = [lambda: list(result), lambda: len(result), lambda: result.top(1), write]
    best = max(expected, key=lambda pair: pair[1])
    assert together(lambda read: read(), reads) == [expected, len(expected), [best], tsv(expected)]


def test_closing_a_result_does_not_disturb_its_readers(save, spills):
    text = table(30_000, 10**9)
    with fm.WordCount().run(save(text), tmp=spills, **TINY) as result:
        pairs = iter(result)
        first = next(pairs)
    assert [first, *pairs] == word_counts(text)


FORKED = """
import multiprocessing, fastmr as fm

def count(_):
    return len(fm.WordCount().run("input.txt", workers=2, split_size=1000).ranked())

print(count(0), *multiprocessing.get_context("fork").Pool(2).map(count, range(2)))
"""


@unsanitized
def test_jobs_in_forked_children(save, tmp_path):
    save(text := table(1000, 100))
    assert python(FORKED, cwd=tmp_path).split() == [str(len(word_counts(text)))] * 3
