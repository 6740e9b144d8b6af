"""Whatever spills and is merged in several passes gives the same bytes as in memory."""

import statistics
from collections import defaultdict

import pytest
from trials import TINY, contents, limited, python, table, tsv, word_counts

import fastmr as fm

ROWS = table(60_000, 25_000)


def pair(line):
    key, value = line.split("\t")
    return [(key, int(value))]


def mixed_keys(line):
    key, value = line.split("\t")
    return [((int(value) % 7, key), value), (int(value) / 4, key), (key.encode(), None)]


def listed(key, values):
    yield key, " ".join(map(str, values))


def joined(key, values):
    return " ".join(map(str, values))


def swapped(key, values):
    return [(value, key) for value in values]


JOBS = {
    "words": fm.WordCount(),
    "respelled words": fm.WordCount(lower=True, strip_punctuation=True),
    "pairs of words": fm.WordCount(ngram=2),
    "numbered": fm.NumberWords(),
    "total": fm.Total(),
    "average": fm.Average(),
    "extremes": fm.Job(fm.Fields(0, 1), (fm.Min(), fm.Max(), fm.Count())),
    "first": fm.Job(fm.Fields(0, 1), fm.First()),
    "ordered": fm.Job(fm.Fields(0, 1), (fm.Median(), fm.CountDistinct(), fm.Sum())),
    "lines": fm.Job(fm.Lines()),
    "no reducer": fm.Job(fm.Fields(0, 1)),
    "map only": fm.Job(fm.Fields(0, 1), shuffle=False),
    "native into python": fm.Job(fm.Fields(0, 1), listed, sort_values=True),
    "python into native": fm.Job(pair, fm.Mean()),
    "python": fm.Job(mixed_keys, listed),
    "combiner": fm.Job(pair, listed, combiner=joined),
    "new keys": fm.Job(pair, swapped),
}


def written(result, folder, name="out.tsv", **options):
    folder.mkdir()
    result.write(folder / name, **options)
    return contents(folder)


@pytest.mark.parametrize("name", JOBS)
def test_each_kind_of_job(name, save, spills, tmp_path):
    path = save(ROWS)
    roomy = JOBS[name].run(path, memory="1GB", workers=1)
    cramped = JOBS[name].run(path, tmp=spills, **TINY)
    assert roomy.counters["SPILLS"] == 0
    assert cramped.counters["SPILLS"] >= 5 and cramped.counters["MERGE_PASSES"] >= 2
    assert written(cramped, tmp_path / "cramped") == written(roomy, tmp_path / "roomy")


def arrow(result, folder):
    import pyarrow

    return pyarrow.table(result).to_pydict()


OPERATIONS = {
    "iterate twice": lambda result, _: (list(result), list(result)),
    "len": lambda result, _: len(result),
    "to_dict": lambda result, _: result.to_dict(),
    "to_numpy": lambda result, _: [array.tolist() for array in result.to_numpy()],
    "arrow": arrow,
    "repr": lambda result, _: repr(result),
    "top": lambda result, _: (result.top(3), result.top(20_000)),
    "ranked": lambda result, _: list(result.ranked()),
    "numbered": lambda result, _: list(result.ranked().numbered()),
    "join": lambda result, _: list(fm.join(result, result.ranked(9000), how="left")),
    "python input": lambda result, _: list(fm.Job(lambda p: [p[::-1]]).run(result, workers=1)),
    "native input": lambda result, _: list(fm.WordCount().run(result)),
    "csv": lambda result, folder: written(result, folder, "out.csv"),
    "gzip": lambda result, folder: written(result, folder, "out.jsonl.gz"),
    "parts": lambda result, folder: written(result, folder, parts=7),
    "ranked parts": lambda result, folder: written(result.ranked(), folder, parts=300),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_each_use_of_a_result(name, save, spills, tmp_path):
    path = save(ROWS)
    roomy = fm.Total().run(path, memory="1GB", workers=1)
    cramped = fm.Total().run(path, tmp=spills, **TINY)
    operate = OPERATIONS[name]
    assert operate(cramped, tmp_path / "cramped") == operate(roomy, tmp_path / "roomy")


@pytest.mark.parametrize("workers", [1, 2, 5])
def test_against_plain_python(workers, save, spills):
    groups = defaultdict(list)
    for line in ROWS.splitlines():
        key, value = pair(line)[0]
        groups[key].append(value)
    job = fm.Job(fm.Fields(0, 1), (fm.Sum(), fm.First(), fm.Median(), fm.CountDistinct()))
    result = job.run(save(ROWS), memory=workers << 19, workers=workers, tmp=spills)
    assert list(result) == [
        (key, (sum(values), values[0], statistics.median(values), len(set(values))))
        for key, values in sorted(groups.items())
    ]


def in_order(key, values):
    yield key, all(value == i * 7919 % 100_003 for i, value in enumerate(values))


def test_one_hot_key(save, spills):
    values = [i * 7919 % 100_003 for i in range(200_000)]
    path = save("".join(f"hot\t{value}\n" for value in values))
    native = fm.Job(fm.Fields(0, 1), (fm.Median(), fm.CountDistinct())).run(path, **TINY)
    assert list(native) == [("hot", (statistics.median(values), len(set(values))))]
    streamed = fm.Job(fm.Fields(0, 1), in_order).run(path, **TINY)
    assert list(streamed) == [("hot", True)]
    assert min(native.counters["SPILLS"], streamed.counters["SPILLS"]) >= 5


def test_join_with_a_key_larger_than_memory(save, spills):
    left = fm.Job(fm.Fields(0, 1)).run(save("hot\t1\nhot\t2\n", "left.txt"), **TINY)
    values = [f"{i:040}" for i in range(40_000)]
    right = fm.Job(lambda value: [("hot", value)]).run(fm.records(values), memory="1MB", workers=1)
    assert list(fm.join(left, right)) == [("hot", (a, b)) for a in (1, 2) for b in values]


def test_records_of_all_lengths_up_to_the_limit(save, spills):
    lines = [f"{i * 37 % 101:03}" + "x" * (i * 1297) for i in range(100)]
    path = save("\n".join(lines * 2))
    assert [line for line, _ in fm.Job(fm.Lines()).run(path, **TINY)] == sorted(lines * 2)
    assert list(fm.WordCount().run(path, **TINY).ranked()) == [(w, 2) for w in sorted(lines)]


def test_the_least_budget_with_32_descriptors(cli, save):
    text = table(500_000, 10**9)
    options = ["--memory", "16MB", "--workers", 16, "--stats"]
    done = cli("sort", save(text), *options, preexec_fn=limited("NOFILE", 32))
    assert done.stdout.decode() == "".join(sorted(text.splitlines(keepends=True)))
    assert "SPILLED_BYTES" in done.errors


MANY_RUNS = """
import sys, fastmr as fm, trials
trials.allow_tiny_budgets()
mapper = fm.Words() if sys.argv[1] == "native" else lambda line: [(w, 1) for w in line.split()]
result = fm.Job(mapper, fm.Count()).run("input.txt", **trials.TINY)
result.ranked().write("ranked", parts=100)
result.write("counts")
print(result.counters["SPILLS"])
"""


@pytest.mark.parametrize(("kind", "descriptors"), [("native", 64), ("python", 32)])
def test_300_runs_with_few_descriptors(kind, descriptors, save, tmp_path):
    text = table(330_000, 10**9)
    save(text)
    spilled = python(MANY_RUNS, kind, cwd=tmp_path, preexec_fn=limited("NOFILE", descriptors))
    assert int(spilled) >= 300
    counts = word_counts(text)
    assert (tmp_path / "counts").read_text() == tsv(counts)
    ranked = b"".join(part for _, part in sorted(contents(tmp_path / "ranked").items()))
    assert ranked.decode() == tsv(sorted(counts, key=lambda pair: -pair[1]))
