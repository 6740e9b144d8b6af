"""Full disks, little memory, few descriptors and no permission: a message, and nothing lost."""

import ctypes
import os
import subprocess
import sys

import pytest
from trials import contents, limited, linux_only, table, tsv, unsanitized, word_counts

TEXT = table(200_000, 10**9)
OWN_JOB = "import fastmr as fm\njob = fm.Job(lambda s: [(w, 1) for w in s.split()], fm.Sum())"
COMMANDS = pytest.mark.parametrize("command", [["wordcount"], ["run", "job.py"]], ids="".join)

# Lays a small disk over a folder while a command runs, and then copies what it holds.
SMALL_DISK = """
cp -a disk before && mount -t tmpfs -o size=256k small disk && cp -a before/. disk || exit 99
"$@"; status=$?; cp -a disk after; exit $status
"""


@pytest.fixture(autouse=True)
def files(save, tmp_path):
    save(TEXT)
    save(OWN_JOB, "job.py")
    (tmp_path / "disk").mkdir()


@pytest.fixture
def on_small_disk(tmp_path):
    """Run a command that must fail, and leave the folder `disk` as it was."""
    unshare = ["env", "-u", "LD_PRELOAD", "unshare", "-Urm"]
    probe = [*unshare, "mount", "-t", "tmpfs", "small", tmp_path]
    if subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("this system lets no user mount a disk")

    def run(*words):
        preload = f"LD_PRELOAD={os.environ.get('LD_PRELOAD', '')}"
        fastmr = ["env", preload, sys.executable, "-m", "fastmr", *words]
        command = [*unshare, "sh", "-c", SMALL_DISK, "sh", *fastmr]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
        assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
        assert contents(tmp_path / "after") == contents(tmp_path / "before")
        assert f"{tmp_path}/disk: No space left" in done.stderr
        return done.stderr

    return run


@pytest.mark.parametrize(
    "output", ["out", "out.csv.gz", "out.parquet", "out --parts 3", "out.parquet --parts 3"]
)
def test_full_output_disk(output, on_small_disk, cli):
    words = f"-o disk/{output} --overwrite".split()
    cli("wordcount", "-", *words, input=b"old")
    assert "cannot write disk/out" in on_small_disk("wordcount", "input.txt", *words)


@COMMANDS
def test_full_spill_disk(command, on_small_disk, save):
    old = save("old", "out")
    options = ["--memory", "16MB", "--workers", "2", "--tmp", "disk", "-o", "out", "--overwrite"]
    assert "--tmp" in on_small_disk(*command, "input.txt", *options)
    assert old.read_text() == "old"


@pytest.mark.parametrize(("memory", "problem"), [("16MB", "cannot spill"), ("1GB", "cannot write")])
def test_a_limit_on_file_size(memory, problem, cli, save, tmp_path):
    save("old", "disk/out")
    words = f"wordcount input.txt --memory {memory} --tmp disk -o disk/out --overwrite".split()
    assert problem in cli(*words, status=1, preexec_fn=limited("FSIZE", 100_000)).errors
    assert contents(tmp_path / "disk") == {"out": b"old"}


@linux_only
def test_a_full_device(cli):
    assert "No space left" in cli("wordcount", "job.py", "-o", "/dev/full", status=1).errors


def succeeds_or_explains(words, limit, causes, folder):
    """Say whether the job got by. If not, it wrote nothing and named one of the causes."""
    command = [sys.executable, "-m", "fastmr", *words, "input.txt", "-o", "disk/out"]
    done = subprocess.run(
        command, cwd=folder, capture_output=True, text=True, timeout=120, preexec_fn=limit
    )
    if done.returncode:
        assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
        assert any(cause in done.stderr for cause in causes), done.stderr
        assert not contents(folder / "disk")
    else:
        assert contents(folder / "disk") == {"out": tsv(word_counts(TEXT)).encode()}
    return done.returncode == 0


@linux_only
@unsanitized
@COMMANDS
@pytest.mark.parametrize("kind", ["DATA", "AS"])
def test_a_budget_above_a_memory_cap(kind, command, tmp_path):
    words = [*command, "--memory", "1GB", "--workers", "2"]
    caps = (limited(kind, int(32 * 1.4**step) << 20) for step in range(13))
    assert not succeeds_or_explains(words, next(caps), ["memory"], tmp_path)
    assert any(succeeds_or_explains(words, cap, ["memory"], tmp_path) for cap in caps)


@linux_only
@unsanitized
@pytest.mark.parametrize("kind", ["DATA", "AS"])
def test_the_default_budget_fits_under_a_memory_cap(kind, tmp_path):
    words = ["wordcount", "--workers", "8"]
    assert succeeds_or_explains(words, limited(kind, 150 << 20), [], tmp_path)


@COMMANDS
def test_too_few_descriptors(command, tmp_path):
    words = [*command, "--memory", "16MB", "--workers", "2"]
    limits = (limited("NOFILE", count) for count in range(5, 17))
    assert any(succeeds_or_explains(words, limit, ["open files"], tmp_path) for limit in limits)


def test_more_inputs_than_descriptors(cli, save):
    for number in range(300):
        save(f"word {number % 2}\n", f"many/{number}.txt")
    done = cli("wordcount", "many", "--workers", 16, preexec_fn=limited("NOFILE", 32))
    assert done.stdout == b"0\t150\n1\t150\nword\t300\n"


def obey_permissions():
    """Take from root, for the next program, the capabilities that override a file's mode."""
    if os.geteuid() == 0:
        for capability in (1, 2):
            assert ctypes.CDLL(None).prctl(24, ctypes.c_ulong(capability)) == 0  # PR_CAPBSET_DROP


@pytest.mark.parametrize(
    ("locked", "mode", "words", "message"),
    [
        ("input.txt", 0, "input.txt", "input.txt: cannot read it: Permission denied"),
        ("disk/out", 0, "job.py disk", "disk/out: cannot read it: Permission denied"),
        ("disk", 0, "disk", "disk: cannot read it: Permission denied"),
        ("disk", 0, "disk/out", "disk/out: cannot read it: Permission denied"),
        ("disk", 0o500, "job.py -o disk/new", "disk is not writable"),
        ("disk", 0o500, "job.py -o disk/a/b --parts 2", "disk is not writable"),
        ("disk/out", 0o400, "job.py -o disk/out --overwrite", "out is not writable"),
        ("disk", 0o500, "input.txt --memory 16MB --tmp disk", "cannot spill to"),
    ],
)
def test_no_permission(locked, mode, words, message, cli, save, tmp_path):
    save("old", "disk/out")
    (tmp_path / locked).chmod(mode)
    try:
        done = cli("wordcount", *words.split(), status=1, preexec_fn=obey_permissions)
    finally:
        (tmp_path / locked).chmod(0o700)
    assert message in done.errors and not done.stdout
    assert contents(tmp_path / "disk") == {"out": b"old"}
