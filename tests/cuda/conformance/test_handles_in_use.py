"""netlib's testers and many threads, on handles."""

import sys
from pathlib import Path

import pytest

from support.programs import ROOT, build, flags, messages, succeed

LONG = pytest.mark.long


@pytest.mark.parametrize("mode", ["handle", "handle-device"])
@pytest.mark.parametrize(
    ("level", "letters"),
    [(1, "d"), pytest.param(1, "scz", marks=LONG), *(pytest.param(level, "sdcz", marks=LONG) for level in (2, 3))],
)
def test_netlibs_testers(mode, level, letters):
    names = [f"{letter}blat{level}" for letter in letters]
    done = succeed(sys.executable, "-m", "blat", "--modes", mode, "--testers", *names, cwd=ROOT, timeout=3600)
    assert done.stdout.endswith(f"{len(names)} of {len(names)} passed\n")


@pytest.mark.parametrize("rounds", [25, pytest.param(2000, marks=LONG)])
def test_eight_threads_with_a_handle_and_a_stream_each(tmp_path, rounds):
    program = build(Path(__file__).with_name("threads.c"), tmp_path, "-O1", "-pthread", *flags("--mode", "cuda"))
    done = succeed(program, rounds)
    assert (done.stdout, messages(done)) == ("0 wrong\n", [])
