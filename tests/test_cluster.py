"""Jobs on a Dask cluster, against the same jobs on this machine."""

import datetime
import gc
import gzip
import io
import os
import random
import signal
import socket
import sys
import threading
import time
from functools import partial

import pytest
from trials import contents, files_open_in, linux_only, table, tsv, wait_for, word_counts

import fastmr as fm

pytest_plugins = ["servers"]

TEXT = table(24_000, 12_000)
MANY_TASKS = {"split_size": "8KB"}
# The others depend on where the input is cut, as they do on one machine.
STEADY = ("MAP_INPUT", "MAP_OUTPUT", "REDUCE_INPUT_GROUPS", "REDUCE_OUTPUT", "BYTES", "BAD", "own")


def steady(result):
    return {name: n for name, n in result.counters.items() if name.startswith(STEADY)}


def both(job, inputs, client, **options):
    local = job.run(inputs, workers=1, **options)
    return local, job.run(inputs, cluster=client, **{**MANY_TASKS, **options})


def pairs(line):
    fm.task.count("own lines")
    key, value = line.split()
    yield key, int(value)


def listed(key, values):
    fm.task.count("own keys")
    yield (len(key), key), list(values)


def total(key, values):
    yield key, sum(values)


def tasks_run(stream):
    from dask.utils import key_split

    return [key_split(task["key"]) for task in stream.data]


JOBS = {
    "words": fm.WordCount(),
    "numbered": fm.NumberWords(),
    "average": fm.Average(),
    "ordered reducers": fm.Job(fm.Fields(0, 1), (fm.First(), fm.Median(), fm.CountDistinct())),
    "sorted lines": fm.Job(fm.Lines()),
    "functions": fm.Job(pairs, listed),
    "sorted values": fm.Job(pairs, listed, sort_values=True),
    "combiner": fm.Job(pairs, total, combiner=lambda key, values: sum(values)),
    "map only": fm.Job(lambda line: [(fm.task.line, line)], shuffle=False),
}


@pytest.mark.parametrize("name", JOBS)
def test_bytes_and_counters_equal_a_local_run(name, client, save, tmp_path):
    local, spread = both(JOBS[name], save(TEXT), client)
    for result, folder in ((local, "local"), (spread, "spread")):
        result.write(tmp_path / folder / "parts", 3)
        result.write(tmp_path / folder / "one.tsv")
    assert contents(tmp_path / "spread") == contents(tmp_path / "local")
    assert steady(spread) == steady(local)


def test_all_that_a_result_does(client, save):
    import pyarrow

    local, spread = both(fm.Total(), save(TEXT), client)
    for view in (list, len, repr, pyarrow.table, fm.Result.to_dict, fm.Result.top):
        assert view(spread) == view(local)
    assert spread.top(10_001) == local.top(10_001)
    assert list(spread.ranked().numbered()) == list(local.ranked().numbered())
    assert [*map(list, spread.to_numpy())] == [*map(list, local.to_numpy())]


def test_medians_of_lists_too_long_to_hold(client, save):
    values = [n * 7919 % 1_000_003 for n in range(300_001)]
    path = save(tsv([("a", 1), *(("hot", value) for value in values), ("z", 2)]))
    result = fm.Job(fm.Fields(0, 1), fm.Median()).run(path, cluster=client, split_size="500KB")
    expected = [("a", 1), ("hot", sorted(values)[150_000]), ("z", 2)]
    assert list(result) == expected  # Reduced by the client.
    assert result.top(1) == expected[1:2]  # Reduced by a worker.


def test_empty_input(client, save, tmp_path):
    result = fm.Job(pairs, listed).run([], cluster=client)
    assert (list(result), len(result), result.top()) == ([], 0, [])
    fm.WordCount().run(save(""), cluster=client).write(tmp_path / "out", 2)
    assert contents(tmp_path / "out") == dict.fromkeys(
        ["_SUCCESS", "part-r-00000", "part-r-00001"], b""
    )


@pytest.mark.parametrize("name", ["out.csv.gz", "out.parquet", "out.jsonl"])
def test_parts_share_the_columns_of_the_whole(name, client, tmp_path):
    """One part is empty, and another has only None where the last has dates."""
    job = fm.Job(
        lambda n: [((n, "x"), datetime.date(2020, 1, n) if n % 2 else None)],
        partitioner=lambda key, parts: key[0] % 2,
    )
    for result, folder in zip(both(job, fm.records(range(9)), client), "ab", strict=True):
        result.write(tmp_path / folder / name, 3)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_joins_on_the_cluster_and_across(client, save):
    big = both(fm.Total(), save(TEXT), client)
    small = both(fm.Job(pairs), save(table(3000, 20_000), "small.txt"), client)
    expected = list(fm.join(big[0], small[0], "outer"))
    for left, right in ((big[1], small[1]), (big[1], small[0]), (big[0], small[1])):
        assert list(fm.join(left, right, "outer")) == expected


@pytest.mark.parametrize(
    "job",
    [fm.Job(lambda pair: [(pair[1], pair[0])], fm.First()), fm.Total(), fm.WordCount()],
    ids=["pairs", "table", "words"],
)
def test_a_result_is_an_input(job, client, save):
    local, spread = both(fm.Total(), save(TEXT), client)
    expected = job.run(local, workers=1)
    for result in (
        job.run(spread, cluster=client, **MANY_TASKS),
        job.run(local, cluster=client),
        job.run(spread, workers=2, **MANY_TASKS),
    ):
        assert list(result) == list(expected)
        assert result.counters["MAP_INPUT_RECORDS"] == len(local)


def test_every_kind_of_input_keeps_its_place(client, save, web):
    web.pages["/a"], web.ranges = b"from the web\n", False
    files = [
        save(gzip.compress(TEXT.encode(), 1), "a.gz"),
        save(TEXT[:99_999].encode("utf-16"), "wide.txt"),
        *(save(f"small {n}\n", f"{n}.txt") for n in range(9)),
        f"{web.url}/a",
        f"file://{save(TEXT[:99_999].encode('utf-16'), 'remote.txt')}",
    ]
    job = fm.Job(lambda line: [(fm.task.file, (fm.task.line, line))], shuffle=False)

    def run(**options):
        return list(job.run([io.BytesIO(b"a\nb"), *files, fm.records(["xyz"])], **options))

    assert run(cluster=client, **MANY_TASKS) == run(workers=1)


def test_line_breaks_in_quotes_may_lie_anywhere(client, save):
    pick = random.Random(1).randrange
    rows = [("x,1\n" * pick(9) + "y", pick(9)) for _ in range(200)] + [("x,2\n" * 600 + "z", 1)] * 2
    path = save("name,score\n" + "".join(f'"{key}",{value}\n' for key, value in rows), "a.csv")
    local, spread = both(fm.Total("name", "score"), path, client, split_size=60)
    assert list(spread) == list(local)
    assert len(local) == 10
    assert steady(spread) == steady(local)


def test_a_file_in_a_legacy_encoding_is_shared_out(client, save):
    path = save(("名字,分数\n" + '"张\n三",2\n李四,1\n' * 250_000).encode("gbk"), "a.csv")
    result = fm.Total("名字", "分数").run(path, cluster=client, encoding="gbk")
    assert result.to_dict() == {"张\n三": 500_000, "李四": 250_000}


def test_one_key_larger_than_blocks_and_memory(client, tmp_path):
    job = fm.Job(lambda n: [("hot", (n, i, "x" * 10_000)) for i in range(1000)])
    result = job.run(fm.records(range(4)), cluster=client, memory="16MB", split_size=8)
    assert [value[:2] for _, value in result] == [(n, i) for n in range(4) for i in range(1000)]


def test_many_runs_are_merged_where_they_are(client, save):
    from distributed import get_task_stream

    text = table(40_000, 1_000_000)
    with get_task_stream(client) as stream:
        result = fm.WordCount().run(save(text), cluster=client, split_size="4KB")
        assert result.to_dict() == dict(word_counts(text))
    assert set(tasks_run(stream)) == {"fastmr-map", "fastmr-merge", "fastmr-deliver"}
    kill_a_worker(client)
    assert list(result) == word_counts(text)


def test_the_first_bad_record_is_reported(client, save):
    path = save(f"{TEXT}ann\t12x\n{TEXT}bob\t13x\n")
    with pytest.raises(fm.InputError) as caught:
        fm.Total().run(path, cluster=client, **MANY_TASKS)
    assert (caught.value.path, caught.value.line) == (str(path), 24_001)
    with pytest.warns(fm.FastmrWarning, match=r"(?s)2 bad records.*24001.*48002"):
        fm.Total().run(path, cluster=client, on_bad="skip", **MANY_TASKS)


def kill_a_worker(client):
    pids = client.run(os.getpid)
    os.kill(pids[min(pids)], signal.SIGKILL)


def die_once(marker):
    try:
        marker.touch(exist_ok=False)
    except FileExistsError:
        return
    os.kill(os.getpid(), signal.SIGKILL)


class Fatal(str):
    """Kills the first worker that writes it."""

    def __str__(self):
        die_once(self.marker)
        return self[:]


@pytest.mark.parametrize("victim", [None, "mapper", "reducer", "writer"])
def test_s3_to_cluster_to_s3(victim, client, bucket, tmp_path):
    marker = tmp_path / "died"

    def mapper(line):
        if victim == "mapper" and line == "last 1":
            die_once(marker)
        return pairs(line)

    def reducer(key, values):
        value = Fatal(sum(values)) if key == "last" else sum(values)
        if key == "last":
            value.marker = marker if victim == "writer" else tmp_path
            if victim == "reducer":
                die_once(marker)
        yield key, value

    bucket.put("in/a.txt", TEXT)
    bucket.put("in/b.txt", "last 1\n")
    job = fm.Job(mapper, reducer)
    options = {"storage_options": bucket.options, "split_size": "16KB"}
    result = job.run(bucket.url("in"), cluster=client, **options)
    result.write(bucket.url("out"), 3)
    assert marker.exists() == bool(victim)
    victim = None
    local = job.run(bucket.url("in"), workers=1, **options)
    local.write(tmp_path / "out", 3)
    assert bucket.contents("out/") == contents(tmp_path / "out")
    assert steady(result) == steady(local)


def slowly(log, line):
    """A task of these has 300 lines, and can be stopped after every 20."""
    if line == "fail":
        wait_for(log.exists)
        raise KeyError("as planned")
    with log.open("a") as file:
        file.write(".")
    time.sleep(0.02)
    return ()


def lines_until_idle(client, log):
    """From now on."""
    before = len(log.read_text())
    wait_for(lambda: not any(client.processing().values()))
    wait_for(lambda: not any(client.run(lambda dask_worker: len(dask_worker.active_keys)).values()))
    return len(log.read_text()) - before


def test_a_failure_cancels_the_rest(client, save, tmp_path):
    paths = [save("fail\n" * 320, "a"), save("wait\n" * 3000, "b")]
    job = fm.Job(partial(slowly, tmp_path / "log"))
    with pytest.raises(fm.JobError, match="a, line 1") as caught:
        job.run(paths, cluster=client, split_size=100)
    assert isinstance(caught.value.__cause__, KeyError)
    assert lines_until_idle(client, tmp_path / "log") < 250


def test_tasks_that_had_to_wait_start_in_input_order(start_cluster, save, tmp_path):
    """Or an error in the first would be heard of only after the others had run."""
    from distributed import Client

    log, held, gate = tmp_path / "log", tmp_path / "held", tmp_path / "gate"
    paths = [save(f"{number}\n", f"in{number}") for number in range(4)]

    def mapper(line):
        with log.open("a") as file:
            file.write(line)
        return ()

    def hold():
        held.touch()
        while not gate.exists():
            time.sleep(0.01)

    def open_gate():
        try:
            wait_for(lambda: len(cluster.scheduler.tasks) > len(paths))
        finally:
            gate.touch()

    with start_cluster(n_workers=1) as cluster, Client(cluster, set_as_default=False) as client:
        holding = client.submit(hold)
        wait_for(held.exists)
        threading.Thread(target=open_gate).start()
        fm.Job(mapper).run(paths, cluster=client, split_size=100)
        holding.result()
    assert log.read_text() == "0123"


def test_ctrl_c_cancels_the_rest(client, save, tmp_path):
    log, main = tmp_path / "log", threading.get_ident()

    def interrupt():
        wait_for(log.exists)
        signal.pthread_kill(main, signal.SIGINT)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        fm.Job(partial(slowly, log)).run(save("wait\n" * 3000), cluster=client, split_size=100)
    signal.signal(signal.SIGINT, handler)
    assert lines_until_idle(client, log) < 250


@linux_only
def test_close_frees_the_workers(client, save, tmp_path):
    (spills := tmp_path / "spills").mkdir()

    def held():
        return [f for pid in client.run(os.getpid).values() for f in files_open_in(spills, pid)]

    gc.disable()
    try:
        with fm.Job(pairs, total).run(
            save(TEXT), cluster=client, tmp=spills, **MANY_TASKS
        ) as result:
            kill_a_worker(client)
            assert result.top(1)
            client.wait_for_workers(2, 60)
            assert held()
        wait_for(lambda: not held(), 15)
    finally:
        gc.enable()


def test_workers_that_lack_fastmr_or_have_another_version(client, save):
    def replace_fastmr(version):
        stand_in = version and type(sys)("fastmr")
        if stand_in:
            stand_in.__version__ = version
        sys.modules.setdefault("real fastmr", __import__("fastmr") if not version else None)
        sys.modules["fastmr"] = stand_in

    try:
        for version, problem in ((None, "cannot import fastmr"), ("0.0.1", "has fastmr 0.0.1")):
            client.run(replace_fastmr, version)
            with pytest.raises(fm.FastmrError, match=f"worker tcp://.* {problem}.*install fastmr"):
                fm.WordCount().run(save("a"), cluster=client)
    finally:
        client.run(lambda: sys.modules.update(fastmr=sys.modules.pop("real fastmr")))


def test_a_job_that_cannot_travel(client, save, tmp_path, monkeypatch):
    lock = threading.Lock()
    with pytest.raises(fm.JobError, match="cannot be sent"):
        fm.Job(lambda line: [(line, lock.locked())]).run(save("a"), cluster=client)
    save("def mapper(line): return ()", "only_here.py")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(fm.JobError, match=r"(?s)upload_file.*only_here"):
        fm.Job(__import__("only_here").mapper).run(save("a"), cluster=client)


@linux_only
def test_input_that_workers_cannot_see(client, save, tmp_path, monkeypatch):
    monkeypatch.chdir(save("a", "mine.txt").parent)
    (tmp_path / "link").symlink_to("/proc/self/cwd/mine.txt")
    with pytest.raises(fm.InputError, match=r"worker tcp://.* does not see this file"):
        fm.WordCount().run("link", cluster=client)


def test_too_much_input_from_the_client_is_refused(client):
    with pytest.raises(fm.FastmrError, match="through the scheduler"):
        fm.WordCount().run(io.BytesIO(b"word\n" * 4_000_000), cluster=client, memory="16MB")


def test_clusters_that_cannot_be_used(save, start_cluster):
    import dask

    run = partial(fm.WordCount().run, save("a"))
    with dask.config.set({"distributed.comm.timeouts.connect": "1s"}):
        with start_cluster(n_workers=0) as empty, pytest.raises(fm.FastmrError, match="no workers"):
            run(cluster=empty)
        with socket.socket() as deaf, pytest.raises(fm.FastmrError, match="cannot reach"):
            deaf.bind(("127.0.0.1", 0))
            run(cluster=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
    with pytest.raises(TypeError, match="client or an address"):
        run(cluster=2)


def test_the_command(client, cli, save):
    done = cli("wordcount", save(TEXT).name, "--cluster", client.scheduler.address)
    assert (done.stdout.decode(), done.errors) == (tsv(word_counts(TEXT)), "")


@pytest.mark.parametrize("options", [["-k", "n", "-n"], ["-k", "x", "-r", "-u"]])
def test_sorting_files_that_share_a_header(options, client, cli, save):
    for file in range(4):
        rows = (f"{row * 7919 % 1000},{row % 97},{file}\n" for row in range(100_000))
        save("n,x,file\n" + "".join(rows), f"tables/{file}.csv")
    local = cli("sort", *options, "tables")
    spread = cli("sort", *options, "tables", "--cluster", client.scheduler.address)
    assert spread.stdout.count(b"n,x") == 1 and "3 title lines" in spread.errors
    assert spread.stdout == local.stdout
