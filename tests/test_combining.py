"""Input large enough to take the tables through all their modes, against plain Python."""

import random
import unicodedata
from collections import Counter, defaultdict
from fractions import Fraction
from functools import cache

import pytest
from trials import tsv, word_counts

import fastmr as fm

SMALL = {"memory": "16MB", "workers": 2}
NUMBERS = [
    *("1", "-7", "3", "3.0", "3.000", "0.1", "-0.25", "1e-30", "NA", "", "999999999999999999"),
    *("-99999999999999999.9", "9223372036854775807", "0.000000001", "12345.678901234567"),
]
SPELLINGS = [
    "{}",
    "{}",
    "{}",
    " {} ",
    "\xe9{}",
    "e\u0301{}",
    "a key that is too long for a slot {}",
]


def phases(pick, rows):
    """Keys that fill a table, keep it frozen, have it bypassed and uncombined, and then repeat."""
    yield from (pick(500) for _ in range(rows // 8))
    yield from (pick(3000) if pick(4) else pick(10**5) for _ in range(rows // 4))
    yield from range(10**6, 10**6 + rows // 2)
    yield from (pick(3) for _ in range(rows // 8))


@cache
def rows_and_groups(seed, count):
    chance = random.Random(seed)
    rows = [
        (chance.choice(SPELLINGS).format(key), chance.choice(NUMBERS[: 1 + key % 16]))
        for key in phases(chance.randrange, count)
    ]
    for size in (65_534, 65_535, 65_536) * 3:
        rows.insert(chance.randrange(count), ("k" * size, chance.choice(NUMBERS)))
    rows += [("full tallies", "9223372036854775807")] * 70_000
    rows += [("wide sums", "999999999999999999"), ("wide sums", "0.000001")] * 35_000

    groups = defaultdict(list)
    for key, text in rows:
        values = groups[unicodedata.normalize("NFC", key.strip())]
        if text not in ("", "NA"):
            values.append(text)
    return "".join(f"{key}\t{text}\n" for key, text in rows), sorted(groups.items())


@cache
def answers(texts):
    if not texts:
        return defaultdict(lambda: None, Count=0, CountDistinct=0)
    counts = Counter(texts)
    exact = {text: int(text) if text.lstrip("-").isdigit() else Fraction(text) for text in counts}
    total = sum(exact[text] * count for text, count in counts.items())
    rising = sorted(counts, key=lambda text: (exact[text], type(exact[text]) is not int))
    coarsest = {exact[text]: exact[text] for text in reversed(rising)}
    values = [coarsest[exact[text]] for text in rising for _ in range(counts[text])]
    lower, upper = values[(len(values) - 1) // 2], values[len(values) // 2]
    found = {
        "Count": len(values),
        "Sum": total,
        "Mean": Fraction(total, len(values)),
        "Min": values[0],
        "Max": values[-1],
        "Median": lower if len(values) % 2 else Fraction(lower + upper, 2),
        "CountDistinct": len(coarsest),
    }
    return {name: value if type(value) is int else float(value) for name, value in found.items()}


def check_table(names, path, groups, **options):
    reducers = tuple(getattr(fm, name)() for name in names)
    with pytest.warns(match="missing values"):
        result = fm.Job(fm.Fields(0, 1, sep="\t", header=False), reducers).run(path, **options)
    for pair, (key, texts) in zip(result, groups, strict=True):
        expected = answers(tuple(texts))
        assert repr(pair) == repr((key, tuple(expected[name] for name in names)))
    return result


@pytest.mark.parametrize("names", ["Count Sum Mean", "Min Sum Max", "Median CountDistinct"])
def test_numbers_of_all_forms(names, save):
    text, groups = rows_and_groups(0, 240_000)
    assert check_table(names.split(), save(text), groups, **SMALL).counters["SPILLS"]


@cache
def visits():
    """Few keys, each with many values that come in several forms."""
    pick = random.Random(0).randrange
    forms = "{}", "{}.0", "{}.5", "-{}.50", "{}0e-1", "NA"
    keys = "a", "か", "\xe9", "a key that is too long for a slot"
    rows = [(keys[pick(4)], forms[pick(6)].format(pick(20_000))) for _ in range(150_000)]
    return [*rows, ("none", "NA"), ("a", "7")]


# What keeps the tables from holding each distinct pair exactly once.
DOUBLES = {
    "nothing": [],
    "padding": [("a\xa0", "7")],
    "another spelling": [("\xe9", "7"), ("e\u0301", "7")],
    "a number beyond 64 bits": [("a", "0" * 40 + "7"), ("a", "9" * 20)],
    "a key beyond the tables": [("k" * 65_530, "12345678")] * 2,
    "little memory": [("b", str(number)) for number in range(300_000)],
}


@pytest.mark.parametrize("names", ["CountDistinct", "Sum CountDistinct Max Median"])
@pytest.mark.parametrize(("cause", "workers"), [("nothing", 1), *((cause, 3) for cause in DOUBLES)])
def test_distinct_values_are_sorted_only_if_they_must_be(cause, workers, names, save):
    rows, groups = visits() + DOUBLES[cause], defaultdict(list)
    for key, text in rows:
        groups[unicodedata.normalize("NFC", key.strip())] += [text] * (text != "NA")
    memory = "24MB" if cause == "little memory" else "1GB"
    options = {"memory": memory, "workers": workers, "split_size": "64KB"}
    result = check_table(names.split(), save(tsv(rows)), sorted(groups.items()), **options)
    assert (result.counters["REDUCE_INPUT_RECORDS"] < 50_000) == (cause == "nothing")


def test_distinct_texts_that_never_repeat(save):
    rows = [(key % 70_000, f"v{key}") for key in range(700_000)]
    job = fm.Job(fm.Fields(0, 1, header=False), (fm.First(), fm.CountDistinct()))
    result = job.run(save(tsv(rows)), memory="1GB", workers=2)
    assert result.to_dict() == {str(key): (f"v{key}", 10) for key in range(70_000)}


def test_sums_that_go_uncombined(save):
    rows = [(key, key % 1000) for key in range(700_000)] + [(5, 1), (6, "0.5")] * 100_000
    result = fm.Job(fm.Fields(0, 1), (fm.Sum(), fm.Min())).run(save(tsv(rows)), **SMALL)
    expected = {str(key): (value, value) for key, value in rows[:700_000]}
    assert result.to_dict() == expected | {"5": (100_005, 1), "6": (50_006.0, 0.5)}


def test_tables_are_given_up_and_tried_again(save):
    unique = " ".join(map("{:x}".format, range(800_000)))
    line = "a b " * 500 + "\n"
    result = fm.WordCount().run(save(unique.replace("0 ", "0\n") + "\n" + line * 18_000), **SMALL)
    assert result.to_dict() == Counter(unique.split()) + Counter(a=9_000_000, b=9_000_000)
    # Millions of the repeats went uncombined, but not all.
    assert 900_000 < result.counters["COMBINE_OUTPUT_RECORDS"] < 10_000_000


def test_a_long_record_empties_a_frozen_table(save):
    pick = random.Random(0).randrange
    keys = (pick(3000) if pick(4) else pick(10**5) for _ in range(150_000))
    text = ("".join(f"{'k' * (key % 30)}{key}\n" for key in keys) + "x" * 1_500_000 + "\n") * 3
    assert list(fm.WordCount().run(save(text), **SMALL)) == word_counts(text)


@pytest.mark.parametrize("workers", [1, 2])
def test_keys_that_differ_in_one_byte_stay_apart(workers, save):
    """So many that tags repeat within buckets, and buckets overflow."""
    keys = [
        f"{'k' * place}{mark}{'k' * (size - place - 1)}"
        for size in range(1, 100)
        for place in range(size)
        for mark in "0123456789abcdefghijklmnopqrst"
    ]
    keys += random.Random(0).choices(keys, k=len(keys))
    text = "\n".join(keys)
    result = fm.WordCount().run(save(text), workers=workers, split_size="256KB")
    assert list(result) == word_counts(text)
    # A key that a table lost sight of would be added up later, and counted here twice.
    assert result.counters["COMBINE_OUTPUT_RECORDS"] == len(result) or workers > 1


@pytest.mark.parametrize("others", [(), (fm.Sum(),), (fm.Median(), fm.CountDistinct())])
@pytest.mark.parametrize("memory", ["16MB", "1GB"])
def test_first_values(others, memory, save):
    """Keys are forgotten, come in several spellings, start with missing values, and span files."""
    pick, paths, first = random.Random(0).randrange, [], {}
    for name in "abc":
        rows = [
            (pick(len(SPELLINGS)), pick(50 if pick(2) else 60_000), pick(9) or "NA")
            for _ in range(60_000)
        ]
        paths.append(save(tsv((SPELLINGS[s].format(k), value) for s, k, value in rows), name))
        for spelling, key, value in rows:
            key = unicodedata.normalize("NFC", SPELLINGS[spelling].format(key).strip())
            first[key] = first.get(key) or (None if value == "NA" else value)
    job = fm.Job(fm.Fields(0, 1, sep="\t", header=False), (fm.First(), *others))
    with pytest.warns(match="missing values"):
        result = job.run(paths, memory=memory, workers=2, split_size="100KB")
    assert {key: answers[0] for key, answers in result} == first


def test_first_values_of_splits_that_come_out_of_order():
    records = []
    sorter = fm._core.Sorter(1 << 20, False, lambda found, size: records.extend(found.take(9)))
    origin = fm._core.Origin()
    scanner = fm._core.WordScanner(fm._core.Firsts(sorter, origin, 1 << 20), [b" "])
    for order in [(1, 0), (1, 1), (0, 5)]:
        origin.begin(order)
        scanner.scan(fm._core.Chunk.of(b"key"))
    scanner.flush()
    assert len(records) == 2  # The second split cannot have the first, but the third does.
