"""Threads, signals, traps, streams, forks and exits: the program notices nothing."""

import os
import platform
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.caches import empty_caches
from support.programs import messages, run, succeed

TRAPS = "-ffpe-trap=invalid,zero,overflow"
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86 is sure to trap")


def test_sixteen_threads_race_and_keep_their_own_errors(program):
    done = succeed(program("threads.f90", "-fopenmp"))
    assert int(done.stdout) == 16 * 22
    assert len(messages(done)) == 8
    assert all("dgemm: parameter 1 " in line for line in messages(done))


def test_small_stacks_can_start_and_compile(program, tmp_path):
    script = 'ulimit -s 128 && exec "$0" on_small_stacks'
    assert not messages(succeed("sh", "-c", script, program("state.c"), env=empty_caches(tmp_path)))


def test_pinning_the_caller_does_not_pin_the_driver(program):
    pinned = program("state.c", "-Wl,--no-as-needed", "-lgomp")
    done = succeed(pinned, "pinned", env={"OMP_PROC_BIND": "true", "OMP_PLACES": "threads"})
    assert done.stdout.split() == ["1", str(len(os.sched_getaffinity(0)))]


def test_state_is_the_same_after_a_cold_start(program, tmp_path):
    done = succeed(program("state.c"), "described", env=empty_caches(tmp_path) | {"LANG": "C.UTF-8", "LC_ALL": None})
    before, after = done.stdout.split("----\n")
    assert "locale C\n" in before
    assert after == before


@pytest.mark.parametrize("options", [(), (TRAPS,)])
def test_nan_and_inf_raise_no_flag_or_trap(program, options):
    done = run(program("afterwards.f90", *options, mode="thunking"), "stop")
    assert (done.returncode, done.stdout, messages(done)) == (42, "computed\n", ["STOP 42"])


@pytest.mark.parametrize(
    ("action", "number"),
    [
        pytest.param("real", signal.SIGFPE, marks=on_x86),
        pytest.param("integer", signal.SIGFPE, marks=on_x86),
        ("segfault", signal.SIGSEGV),
    ],
)
def test_own_faults_give_gfortrans_backtrace(program, action, number):
    done = run(program("afterwards.f90", TRAPS, mode="thunking"), action)
    assert (done.returncode, done.stdout) == (-number, "computed\n")
    assert f"Program received signal {number.name}" in done.stderr
    assert "Backtrace for this error" in done.stderr


@pytest.mark.parametrize("loaded", ["_multiarray_umath", "pyopencl", None])
def test_ctrl_c_stops_it_while_starting_and_while_computing(program, loaded):
    def as_at_a_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen([program("state.c"), "busy"], stdout=subprocess.PIPE, preexec_fn=as_at_a_terminal) as child:
        try:
            while loaded and child.poll() is None and loaded not in Path(f"/proc/{child.pid}/maps").read_text():
                time.sleep(0.01)
            assert loaded or child.stdout.readline() == b"started\n"
            child.send_signal(signal.SIGINT)
            assert child.wait(60) == -signal.SIGINT
        finally:
            child.kill()


def test_streams_and_exit_status_are_the_programs(program):
    done = run(program("state.c"), "echoes", input="one\ntwo\n")
    assert (done.returncode, done.stdout, messages(done)) == (3, "unfinished one\ntwo\n", [])


def test_closed_streams(program):
    assert run(program("state.c"), "without_streams").returncode == 3


def test_compiling_while_sigchld_is_ignored(program, tmp_path):
    assert not messages(succeed(program("state.c"), "without_waiting_for_children", env=empty_caches(tmp_path)))


def test_a_fork_works_before_the_first_call_and_is_refused_after(program):
    (line,) = messages(succeed(program("state.c"), "forks"))
    assert "ddot: this process was forked" in line


def test_stop_with_work_in_flight(program):
    done = run(program("in_flight.f90"))
    assert (done.returncode, done.stdout, messages(done)) == (3, "queued\n", ["STOP 3"])


def test_exit_while_other_threads_compute(program):
    done = run(program("state.c"), "exits_among_threads")
    assert (done.returncode, done.stdout, messages(done)) == (3, "computed at exit\n", [])


def test_threads_that_fail_together_give_one_line(program):
    done = run(program("state.c"), "fails_on_many_threads")
    assert (done.returncode, done.stdout, len(messages(done))) == (1, "", 1)
