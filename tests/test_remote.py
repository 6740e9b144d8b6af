"""URLs as input and output."""

import gzip
import io
import sys
import traceback

import pytest
from trials import contents, table, tsv, word_counts

import fastmr as fm

pytest_plugins = ["servers"]

TEXT = table(30_000, 5_000)
SMALL_REQUESTS = {"memory": "16MB"}


def count(url, options=None, **more):
    return fm.WordCount().run(url, storage_options=options, **more)


def names(urls, options=None):
    job = fm.Job(lambda line: [(fm.task.file, line)], shuffle=False)
    return [name for name, _ in job.run(urls, storage_options=options, workers=1)]


def whole_story(caught):
    return "".join(traceback.format_exception(caught.value, limit=0))


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("plain.txt", TEXT.encode()),
        ("packed.txt.gz", gzip.compress(TEXT.encode(), 1)),
        ("wide.txt", TEXT.encode("utf-16")),
    ],
    ids=["plain", "gzip", "utf-16"],
)
def test_an_object_reads_like_a_file(bucket, name, stored):
    result = count(bucket.put(name, stored), bucket.options, **SMALL_REQUESTS)
    assert list(result) == word_counts(TEXT)
    assert result.counters["BYTES_READ"] == len(stored)


def test_worker_processes_map_an_object(bucket):
    job = fm.Job(lambda line: [(word, 1) for word in line.split()], fm.Sum())
    result = job.run(bucket.put("a.txt", TEXT), storage_options=bucket.options, workers=2)
    assert list(result) == word_counts(TEXT)


def test_a_bad_record_has_its_url_and_line(bucket):
    url = bucket.put("a.tsv", TEXT + "ann\t12x\n")
    with pytest.raises(fm.InputError) as caught:
        fm.Total().run(url, storage_options=bucket.options, split_size="64KB")
    assert (caught.value.path, caught.value.line) == (url, 30_001)


def test_folders_and_globs_follow_the_local_rules(bucket):
    seen = ["in/a/z.txt", "in/a.txt", "in/b[1].txt", "in/c.log"]
    for key in [*seen, "in/.hidden.txt", "in/_SUCCESS", "in/_temporary/x.txt", "inner.txt"]:
        bucket.put(key, "x\n")
    bucket.put("in/empty/", "")
    bucket.put("in/nothing.txt", "")
    for pattern, expected in {
        "in": seen,
        "in/": seen,
        "in/*": seen,
        "in/**": seen,
        "in/*.txt": seen[1:3],
        "in/b[1].txt": seen[2:3],
        "in/.hidden.txt": ["in/.hidden.txt"],
    }.items():
        assert names(bucket.url(pattern), bucket.options) == [*map(bucket.url, expected)], pattern


def test_a_listing_is_never_stale(bucket):
    bucket.put("in/a", "a\n")
    count(bucket.url("in"), bucket.options)
    bucket.put("in/a", "b c\n")
    bucket.put("in/b", "c\n")
    assert count(bucket.url("in"), bucket.options).to_dict() == {"b": 1, "c": 2}


@pytest.mark.parametrize(("key", "problem"), [("no.txt", "no such"), ("*.no", "no file matches")])
def test_missing_input(bucket, key, problem):
    with pytest.raises(fm.InputError, match=problem):
        count(bucket.url(key), bucket.options)


def test_an_object_that_changes_is_an_error(bucket):
    urls = [bucket.put("a.txt", TEXT), bucket.put("b.txt", TEXT)]

    def replace(line):
        if fm.task.line == 1:
            bucket.put("b.txt", TEXT.upper())
        return ()

    with pytest.raises(fm.InputError, match="replaced or removed") as caught:
        fm.Job(replace).run(urls, storage_options=bucket.options, workers=1, split_size="64KB")
    assert caught.value.path == urls[1]


@pytest.mark.parametrize("ranges", [True, False])
def test_the_web(web, ranges):
    web.pages["/a.txt.gz"], web.ranges = gzip.compress(TEXT.encode(), 0), ranges
    assert list(count(f"{web.url}/a.txt.gz?v=[1]", **SMALL_REQUESTS)) == word_counts(TEXT)
    assert len(web.requests) > 3 if ranges else web.requests[1:] == [None], web.requests


def test_a_web_index_is_a_folder(web):
    web.pages["/in/"] = b'<a href="b.txt">b</a> <a href="a.txt">a</a> <a href="c.log">c</a>'
    web.pages |= {f"/in/{name}": b"one\n" for name in ("a.txt", "b.txt", "c.log")}
    assert names(f"{web.url}/in/*.txt") == [f"{web.url}/in/{n}.txt" for n in "ab"]
    assert count(f"{web.url}/in/").to_dict() == {"one": 3}


@pytest.mark.parametrize("ranges", [True, False])
def test_a_download_that_breaks_off_is_an_error(web, ranges):
    web.pages["/a.txt"], web.ranges, web.cut_at = TEXT.encode(), ranges, 50_000
    with pytest.raises(fm.InputError, match="cannot read it"):
        count(f"{web.url}/a.txt")


@pytest.mark.parametrize(
    ("page", "problem"), [(404, "no such"), (403, "Forbidden"), (b"a\t1\nb\tx1\n", "line 2")]
)
def test_credentials_stay_out_of_messages(web, page, problem):
    web.pages["/a.txt"] = page
    url = web.url.replace("://", "://ann:hunter2@") + "/a.txt?signature=hunter3"
    with pytest.raises(fm.InputError, match=problem) as caught:
        fm.Total().run(url)
    assert "hunter" not in whole_story(caught)
    assert caught.value.path == f"{web.url}/a.txt"


def test_options_that_a_driver_quotes_stay_out_of_messages(bucket):
    options = {**bucket.options, "config_kwargs": {"s3": {"addressing_style": "hunter2"}}}
    with pytest.raises(fm.InputError, match=r"\*\*\*") as caught:
        count(bucket.url("a.txt"), options)
    assert "hunter" not in whole_story(caught)


def test_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "gcsfs", None)
    with pytest.raises(fm.FastmrError, match=r"no driver for gs://.*gcsfs"):
        count("gs://bucket/a.txt")
    with pytest.raises(fm.InputError, match="not known: nonsense"):
        count("nonsense://a.txt")
    monkeypatch.setitem(sys.modules, "fsspec", None)
    with pytest.raises(fm.FastmrError, match=r"\[remote\]"):
        count("s3://bucket/a.txt")


@pytest.fixture(params=["s3", "file"])
def store(request, tmp_path):
    """An object store, and one with folders: the URL, the options and what is there."""
    if request.param == "s3":
        bucket = request.getfixturevalue("bucket")
        yield bucket.url(""), bucket.options, bucket.contents
        assert not bucket.unfinished_uploads()
    else:
        folder = tmp_path / "store"
        yield f"file://{folder}/", {}, lambda: files_in(folder)


def files_in(folder):
    return {name: data for name, data in contents(folder).items() if data is not None}


def words(text, options):
    return count(io.BytesIO(text.encode()), options)


def test_output_has_the_bytes_of_a_local_one(store, tmp_path):
    url, options, stored = store
    result, local = words(TEXT, options), tmp_path / "local"
    for name, parts in {"a.tsv": None, "b/b[1].csv.gz": None, "c.parquet": None, "d": 3}.items():
        result.write(local / name, parts)
        size = result.counters["BYTES_WRITTEN"]
        result.write(url + name, parts)
        assert result.counters["BYTES_WRITTEN"] == size
    assert stored() == files_in(local)
    assert list(fm.Total().run(url + "d", storage_options=options)) == list(result)


@pytest.mark.parametrize("parts", [None, 2])
def test_an_earlier_output_is_replaced_only_with_overwrite(store, parts):
    url, options, stored = store
    words("old", options).write(url + "out", parts and 3)
    before = stored()
    with pytest.raises(fm.FastmrError, match="already exists"):
        words("new", options).write(url + "out", parts)
    assert stored() == before
    words("new", options).write(url + "out", parts, overwrite=True)
    assert b"".join(stored().values()) == b"new\t1\n"
    assert len(stored()) == (3 if parts else 1)


def test_what_is_no_output_is_never_replaced(store):
    url, options, _ = store
    result = words("a", options)
    result.write(url + "data/notes.txt")
    for name, parts, problem in [
        ("data", 2, "notes.txt"),
        ("data", None, "is a folder"),
        ("data/notes.txt", 2, "not a folder"),
    ]:
        with pytest.raises(fm.FastmrError, match=problem):
            result.write(url + name, parts, overwrite=True)


@pytest.mark.parametrize("parts", [None, 2])
def test_a_failure_publishes_nothing_and_keeps_the_earlier_output(store, parts):
    """JSON cannot hold the last value, which comes once an upload in blocks has begun."""
    url, options, stored = store
    words("old", options).write(url + "out.jsonl", parts)
    before = stored()
    job = fm.Job(lambda n: [(n, "x" * 10_000 if n < 1999 else {n})], shuffle=False)
    result = job.run(fm.records(range(2000)), storage_options=options, workers=1)
    with pytest.raises(fm.FastmrError, match="JSON"):
        result.write(url + "out.jsonl", parts, overwrite=True)
    assert stored() == before


def test_success_comes_last(bucket, monkeypatch):
    import s3fs

    copy, seen = s3fs.S3FileSystem._cp_file, []

    async def watched(*arguments, **options):
        await copy(*arguments, **options)
        seen.append(bucket.contents("out/_SUCCESS"))

    words("old", bucket.options).write(bucket.url("out"), 2)
    monkeypatch.setattr(s3fs.S3FileSystem, "_cp_file", watched)
    options = {**bucket.options, "skip_instance_cache": True}
    words("new", options).write(bucket.url("out"), 2, overwrite=True)
    assert seen == [{}, {}]
    assert "_SUCCESS" in bucket.contents("out/")


def test_places_that_cannot_be_written(bucket, web):
    result = words("a", bucket.options)
    with pytest.raises(fm.FastmrError, match="bucket that does not exist"):
        result.write("s3://no-such-bucket/out")
    with pytest.raises(fm.FastmrError, match="can only be read"):
        result.write(f"{web.url}/out")


def test_the_command_never_reads_its_own_output(bucket, cli, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", bucket.options["endpoint_url"])
    bucket.put("data/a.txt", "b a b\n")
    bucket.put("data/out/part-r-00000", "stale\t1\n")
    cli("wordcount", bucket.url("data"), "-o", bucket.url("data/out"), "--parts=1", "--overwrite")
    expected = tsv(word_counts("b a b")).encode()
    assert bucket.contents("data/out/") == {"_SUCCESS": b"", "part-r-00000": expected}
