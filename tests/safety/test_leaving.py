"""Exit handlers, an exit during a build, and a Python host's end: a right result or one line, and never a signal."""

import signal
import sys
from pathlib import Path

import pytest

from support.caches import empty_caches
from support.programs import flags, messages, run


@pytest.mark.parametrize("case", ["late_handler", "only_in_handler"])
def test_a_first_build_in_an_exit_handler(program, tmp_path, case):
    done = run(program("leaving.c"), case, env=empty_caches(tmp_path))
    assert (done.returncode, done.stdout, messages(done)) == (3, "dot 56\n", [])


@pytest.mark.parametrize(("case", "name"), [("early_handler", "ddot"), ("early_handler_with_a_larger_grid", "dgbmv")])
def test_a_first_build_after_the_compiler_has_shut_down(program, tmp_path, case, name):
    done = run(program("leaving.c"), case, env=empty_caches(tmp_path))
    if done.returncode == 3:  # this driver's compiler outlives the handlers
        assert (done.stdout, messages(done)) == ("dot 56\n", [])
    else:
        (line,) = messages(done)
        assert (done.returncode, done.stdout) == (1, "")
        assert line.startswith(f"clublas: {name}: ") and "the program is exiting" in line


@pytest.mark.parametrize("microseconds", [0, 150_000, *(pytest.param(n, marks=pytest.mark.long) for n in (2e4, 5e5))])
def test_another_thread_exits_during_a_build(program, faulty, tmp_path, microseconds):
    done = run(program("leaving.c"), "stopped", int(microseconds), env=faulty | empty_caches(tmp_path))
    assert (done.returncode, messages(done)) == (3, [])


@pytest.mark.parametrize(("case", "then"), [("daemons", ""), ("sub-interpreter", ""), ("numpy", "True\n")])
def test_a_python_host_is_as_it_was(sources, case, then):
    library = Path(flags("--mode", "thunking")[1].removeprefix("-L"), "libclublas_thunking.so.1")
    unset = dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"])
    done = run(sys.executable, sources / "guest.py", library, case, env=unset)
    assert (done.returncode, done.stdout, messages(done)) == (0, f"14.0 14.0 14.0\n{then}", [])


@pytest.mark.parametrize(
    ("case", "status", "output"),
    [
        ("before_a_worker", 0, "worker\nend\n"),
        ("terminated", -signal.SIGTERM, ""),
        pytest.param("alone", 0, "end\n", marks=pytest.mark.long),
        pytest.param("before_any_call", 0, "worker\nend\n", marks=pytest.mark.long),
    ],
)
def test_the_process_ends_with_the_programs_last_thread(program, case, status, output):
    done = run(program("last_thread.c"), case, timeout=120)
    assert (done.returncode, done.stdout, messages(done)) == (status, output, [])


def test_a_call_from_a_signals_handler_is_refused_as_such(program):
    done = run(program("in_handler.c", mode="cuda"), timeout=120)
    (line,) = messages(done)
    assert done.returncode == 7 and "signal handler" in line
