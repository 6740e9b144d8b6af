"""A mistake in a job or its functions gets one error that says where it is and what to change."""

import functools
import sys
import threading

import pytest
from functions import same

import fastmr as fm

anywhere = pytest.mark.parametrize("workers", [1, 2], ids=["here", "in workers"])


def total(key, values):
    yield key, sum(values)


def failure(job, inputs, **options):
    with pytest.raises(fm.JobError) as caught:
        job.run(inputs, split_size=4, **options)
    return caught.value


@anywhere
def test_a_mapper_that_fails_names_the_first_such_line(save, workers):
    def second(line):
        yield line[0], line.split()[1]

    path = save("a 1\nb\nc 1\nd\ne\n")
    error = failure(fm.Job(second), path, workers=workers)
    assert isinstance(error.__cause__, IndexError)
    assert str(error).startswith(f"the mapper failed at {path}, line 2: 'b'\nTraceback")
    assert "line.split()[1]" in str(error)
    assert str(error).count('File "') == 1


@anywhere
def test_a_missing_module_is_told_once(save, workers):
    error = failure(
        fm.Job(lambda line: __import__("absent_module")), save("a\n" * 9), workers=workers
    )
    assert isinstance(error.__cause__, ModuleNotFoundError)
    assert str(error).count("No module named") == 1


@anywhere
def test_a_reducer_that_fails_names_its_key(workers):
    pairs = fm.records([("a", 1), (("b", 2), "x"), ("c", 1)])
    error = failure(fm.Job(same, total), pairs, workers=workers)
    assert str(error).startswith("the reducer failed on the key ('b', 2)\n")
    assert isinstance(error.__cause__, TypeError)


def test_a_combiner_or_partitioner_that_fails_names_its_key(tmp_path):
    pairs = fm.records([("a", 1), ("a", 2)])
    with pytest.raises(fm.JobError, match="the combiner failed on the key 'a'"):
        fm.Job(same, total, combiner=lambda key, values: 1 / 0).run(pairs)
    result = fm.Job(same, partitioner=lambda key, parts: parts).run(pairs)
    with pytest.raises(fm.JobError, match=r"(?s)partitioner failed on the key 'a'.*0 to 2, not 3"):
        result.write(tmp_path / "out", parts=3)
    assert list(tmp_path.iterdir()) == []


def test_the_cause_comes_back_from_a_worker_even_if_it_does_not_unpickle():
    class Local(Exception):
        def __init__(self, code, *, reason):
            super().__init__(f"{code}: {reason}")
            self.code, self.lock = code, threading.Lock() if code else None

    def refuse(code):
        raise Local(code, reason="no")

    cause = failure(fm.Job(refuse), fm.records([0, 0]), workers=2).__cause__
    assert (type(cause), str(cause), cause.code) == (Local, "0: no", 0)
    assert "Local: 1: no" in str(failure(fm.Job(refuse), fm.records([1, 1]), workers=2))


@pytest.mark.parametrize(
    ("mapper", "reducer", "advice"),
    [
        (lambda _: ("US", "42"), None, "yield key, value"),
        (lambda _: (("a", "b"), 1), None, "yield key, value"),
        (lambda _: "ab", None, "yield key, value"),
        (lambda _: ["ab"], None, "in place of a pair"),
        (lambda _: [(1, 2, 3)], None, "in place of a pair"),
        (lambda _: {"a": 1}, None, r"\.items\(\)"),
        (lambda _: [([1], 1)], None, "use a tuple"),
        (lambda _: [(("a", float("nan")), 1)], None, "use None"),
        (lambda _: [(object(), 1)], None, "cannot be a key"),
        (lambda _: [("\ud800", 1)], None, "surrogates"),
        (lambda _: [("a", threading.Lock())], None, "cannot pickle"),
        (lambda _: [("a", "1")], fm.Sum(), r"convert it with int\(\)"),
        (lambda _: [("a", {})], fm.CountDistinct(), "cannot order"),
        (lambda _: sys.exit(3), None, "SystemExit: 3"),
        (lambda _: [("a", 1)], lambda key, values: sum(values), "yield key, value"),
        (lambda _: [("a", 1)], lambda key, values: [(key, len(values))], r"list\(values\)"),
        (lambda _: [("a", 1)], lambda key, values: [(key, values)], r"list\(values\)"),
    ],
)
def test_what_a_function_gives_is_checked(mapper, reducer, advice):
    with pytest.raises(fm.JobError, match=advice):
        fm.Job(mapper, reducer).run(fm.records([0]))


@pytest.mark.parametrize("values", [[1, "a"], [1e308, 1e308]])
def test_values_that_cannot_be_reduced_together(values):
    job = fm.Job(lambda value: [("k", value)], fm.Max() if "a" in values else fm.Sum())
    with pytest.raises(fm.FastmrError, match=r"one kind|too large"):
        list(job.run(fm.records(values)))


def test_values_cannot_be_read_after_their_key():
    kept = []

    def late(key, values):
        kept.append(values)
        yield key, list(kept[0])

    assert "earlier key" in str(
        failure(fm.Job(same, late), fm.records([("a", 1), ("b", 2)]), workers=1)
    )


def test_a_function_that_cannot_be_pickled():
    lock = threading.Lock()
    job = fm.Job(lambda number: [(number, lock.locked())])
    assert "inside the function, or give workers=1" in str(
        failure(job, fm.records([1, 2]), workers=2)
    )


def test_an_error_does_not_pass_on_control_characters(save):
    def fail(line):
        raise ValueError(line)

    assert "\x1b" not in str(failure(fm.Job(fail), save("\x1b[2J\n"), workers=1))


@pytest.mark.parametrize(
    ("parts", "options", "advice"),
    [
        ((same, total), {"combiner": total}, "return sum"),
        ((same, total), {"combiner": lambda key, values: (yield)}, "return sum"),
        ((same, total), {"combiner": functools.partial(total)}, "return sum"),
        ((same, total), {"combiner": fm.Sum()}, "return sum"),
        ((same, fm.Mean()), {"combiner": max}, "give no combiner"),
        ((same, fm.Sum), {}, r"write Sum\(\)"),
        ((same, fm.Sum()), {"shuffle": False}, "only maps"),
        ((same, fm.First()), {"sort_values": True}, "no sort_values"),
        ((same, (fm.Sum(), total)), {}, "cannot be a job's reducer"),
        (("words",), {}, "cannot be a job's mapper"),
        ((fm.Words(),), {"reader": fm.Csv()}, "give no reader"),
    ],
)
def test_a_job_that_cannot_work_is_refused_when_defined(parts, options, advice):
    with pytest.raises((TypeError, ValueError), match=advice):
        fm.Job(*parts, **options)
