"""Each program in examples/, run by the command in its first line."""

import math
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
BOOKS = {
    f"data/books/{path.name}": path.read_text().lower()
    for path in sorted(EXAMPLES.glob("data/books/*"))
}


def rows(name):
    command = re.search(r": (fastmr|python) ([^\"\n]+)", (EXAMPLES / name).read_text("utf-8"))
    words = [sys.executable, *["-m", "fastmr"] * (command[1] == "fastmr"), *command[2].split()]
    output = subprocess.run(words, cwd=EXAMPLES, stdout=subprocess.PIPE, check=True).stdout
    return [line.split("\t") for line in output.decode().splitlines()]


def test_every_example_has_a_test():
    assert [
        path.name for path in EXAMPLES.glob("*.py") if f"test_{path.stem}" not in globals()
    ] == []


def test_word_count():
    counts = Counter((EXAMPLES / "data/word.txt").read_text().split())
    assert rows("word_count.py") == [[word, str(count)] for word, count in sorted(counts.items())]


def test_sessions():
    assert rows("sessions.py") == [["192.0.2.1", "3"], ["192.0.2.2", "1"], ["192.0.2.3", "2"]]


def test_inverted_index():
    index = dict(rows("inverted_index.py"))
    assert index.keys() == set(re.findall(r"\w+", "".join(BOOKS.values())))
    assert index["follow"] == "data/books/harbour.txt:2 data/books/orchard.txt:2"
    assert index["station"] == "data/books/station.txt:1 data/books/station.txt:2"


def test_join():
    assert rows("join.py") == [
        ["c1", "lamp, brass", "60", "Ann"],
        ["c2", "kettle", "35", "Bob"],
        ["c2", "teapot", "20", "Bob"],
        ["c4", "rug", "120", ""],
    ]


def test_tf_idf():
    books = {name: re.findall(r"\w+", text) for name, text in BOOKS.items()}
    spread = Counter(word for words in books.values() for word in set(words))
    weights = {
        (name, word): words.count(word) / len(words) * math.log(len(books) / spread[word])
        for name, words in books.items()
        for word in words
    }
    found = rows("tf_idf.py")
    assert {(name, word): float(weight) for name, word, weight in found} == weights
    assert found[0][:2] == ["data/books/harbour.txt", "boats"]


def test_page_rank():
    links = [line.split() for line in (EXAMPLES / "data/links.txt").read_text().splitlines()]
    degrees = Counter(source for source, _ in links)
    ranks = {page: float(rank) for page, rank in rows("page_rank.py")}
    assert ranks.keys() == {page for link in links for page in link}
    for page, rank in ranks.items():
        inflow = sum(ranks[source] / degrees[source] for source, target in links if target == page)
        assert rank == pytest.approx(0.15 + 0.85 * inflow, abs=1e-3)


def test_deduplicate():
    lines = (EXAMPLES / "data/events.jsonl").read_text().splitlines()
    assert rows("deduplicate.py") == [[lines[0]], [lines[1]], [lines[3]]]


def test_averages():
    marks = {"张三": 246, "李四": 270, "王五": 246, "赵六": 230}
    assert rows("averages.py") == [[name, repr(total / 3)] for name, total in marks.items()]
