"""Faults injected in front of OpenCL by programs/shim.c."""

from collections import defaultdict

import pytest

from support.programs import messages, run, succeed

CONTINUE = {"CLUBLAS_ON_ERROR": "continue"}
LAUNCHING = {"clSetKernelArg", "clEnqueueNDRangeKernel"}
LOADING = {"clCreateProgramWithBinary", "clBuildProgram", "clCreateKernel"}  # a refused binary is built anew


@pytest.mark.parametrize(("mode", "limit"), [("device", None), ("thunking", None), ("thunking", "256M")])
def test_each_opencl_call_fails_in_turn(program, faulty, mode, limit):
    """sweep.c judges the numbers. A limit makes thunking mode copy on a CPU device too."""
    sweep = program("sweep.c", f"-D{mode.upper()}", mode=mode)
    done = succeed(sweep, env=faulty | CONTINUE | {"CLUBLAS_MEMORY_LIMIT": limit})
    faults = [(step, call, int(status)) for step, call, status in map(str.split, done.stdout.splitlines())]
    statuses = defaultdict(set)
    for step, call, status in faults:
        statuses[step, call].add(status)

    assert {status for step, _, status in faults if step == "init"} <= {0, 1}
    assert statuses["init", "clCreateContext"] == {1}
    assert statuses["alloc", "clCreateBuffer"] == statuses["alloc", "clEnqueueWriteBuffer"] == {3}
    assert statuses["transfer", "clEnqueueWriteBufferRect"] == statuses["transfer", "clEnqueueReadBufferRect"] == {11}
    assert 0 not in statuses["transfer", "clWaitForEvents"]
    for step in ("dot", "gemm"):
        for call in (*LAUNCHING, "clWaitForEvents"):
            assert statuses[step, call] - {11} == {13}, (step, call)
        for call in LOADING:
            assert statuses[step, call] and statuses[step, call] <= {0, 11, 13}, (step, call)
    assert {status for *_, status in faults} <= {0, 1, 3, 11, 13}
    assert len(messages(done)) == sum(status != 0 for *_, status in faults)
    assert all(line.startswith("clublas: ") and "; " in line for line in messages(done))


@pytest.mark.parametrize(
    ("call", "start", "words"),
    [
        ("clCreateContext", "set_vector", "will not open"),
        ("clCreateBuffer", "set_vector", "check the status"),
        ("clBuildProgram", "ddot", "does not build"),
        ("clEnqueueNDRangeKernel", "ddot", "the device failed"),
    ],
)
def test_by_default_a_fault_stops_the_program(program, faulty, call, start, words):
    done = run(program("dot.c"), env=faulty | {"SHIM_FAIL": call})
    assert (done.returncode, done.stdout) == (1, "")
    assert messages(done)[-1].startswith(f"clublas: {start}: ") and words in messages(done)[-1]


@pytest.mark.parametrize(
    ("case", "check", "start"),
    [
        ("fetches", "0", "get_matrix: an earlier call failed"),
        ("fetches", "1", "dscal: the device failed"),
        ("shuts_down_first", "0", "get_matrix: an earlier call failed"),
    ],
)
def test_a_queued_fault_stops_the_program(program, faulty, case, check, start):
    done = run(program("late_fault.f90"), case, env=faulty | {"SHIM_LATE": 2, "CLUBLAS_CHECK": check})
    assert (done.returncode, done.stdout) == (1, "")
    assert messages(done)[-1].startswith(f"clublas: {start}")


def test_a_queued_fault_that_nothing_fetches_is_reported_at_exit(program, faulty):
    (line,) = messages(succeed(program("late_fault.f90"), "ends", env=faulty | {"SHIM_LATE": 2}))
    assert line.startswith("clublas: exit: the device failed")


def test_single_precision_runs_without_fp64(program, faulty):
    (line,) = messages(succeed(program("single.c"), env=faulty | CONTINUE | {"SHIM_NO_FP64": 1}))
    assert line.startswith("clublas: ddot: ") and "no double precision" in line


def test_a_failed_alloc_returns_so_that_the_program_can_fall_back(program, faulty):
    done = run(program("falls_back.f90"), env=faulty | {"SHIM_FAIL": "clEnqueueWriteBuffer"})
    (line,) = messages(done)
    assert (done.returncode, done.stdout) == (0, "3 0\n")
    assert line.startswith("clublas: alloc: the device has no room for 256 bytes")
