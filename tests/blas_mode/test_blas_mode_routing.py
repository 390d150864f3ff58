"""Where calls run, and what becomes of them when the device or the host BLAS is not there."""

import sys
from pathlib import Path

import pytest

from support.blas_mode import ALWAYS, PROFILED, RUN, calls, installed
from support.caches import empty_caches, ways
from support.programs import build, flags, messages, run, succeed

HERE = Path(__file__).parent
LARGE = 1001  # the least order for which a first call is weighed


@pytest.fixture
def no_device(tmp_path):
    return {"OCL_ICD_VENDORS": tmp_path, "OCL_ICD_FILENAMES": None, "CLUBLAS_DEVICE": "no such device"}


@pytest.fixture
def no_system_blas(tmp_path):
    (tmp_path / "libblas.so.3").write_text("not a library")
    return {"LD_LIBRARY_PATH": tmp_path}


def test_a_program_that_cannot_gain_never_starts_python(caller):
    done = succeed(*RUN, caller, "gemm", 8, "cblas", 8, "gemm", 250, "row_major", "python")
    assert done.stdout.split()[:3] == ["right"] * 3
    assert done.stdout.endswith("no-python\n")
    assert done.stderr == ""


def test_auto_sends_only_the_calls_that_gain(slow_caller):
    steps = "gemm", 8, "zero", LARGE, "python", "gemm", LARGE, "python", "gemm", 8
    done = succeed(*RUN, slow_caller, *steps, env=PROFILED)
    assert done.stdout.split() == ["right", "right", "no-python", "right", "python", "right"]
    assert (calls(done, "host"), calls(done, "device")) == ({"dgemm": 3}, {"dgemm": 1})


def test_auto_gets_the_device_ready_while_the_host_works(slow_caller, tmp_path):
    """Each call gains 50 ms: too little to wait for, and in all enough to start for."""
    some, note = ("gemm", 200) * 10, tmp_path / "clublas/kernels/routines/dgemm"
    done = succeed(*RUN, slow_caller, *some, "await", note, *some, env=PROFILED | empty_caches(tmp_path))
    assert done.stdout.split() == ["right"] * 20
    assert calls(done, "host")["dgemm"] >= 5 and calls(done, "device")["dgemm"] >= 1


def test_a_program_ends_without_waiting_for_kernels_that_it_has_not_used(slow_caller, tmp_path):
    done = succeed(*RUN, slow_caller, *("gemm", 200) * 9, "python", env=PROFILED | empty_caches(tmp_path))
    assert done.stdout.split() == ["right"] * 9 + ["python"]
    assert (calls(done, "host"), ways(done)) == ({"dgemm": 9}, set())


def test_large_goes_by_the_flops_alone(caller):
    """2 * 161^3 is just under 2^23."""
    variables = PROFILED | {"CLUBLAS_OFFLOAD": "large"}
    done = succeed(*RUN, caller, "gemm", 161, "row_major", "python", "gemm", 162, "cblas", 162, env=variables)
    assert done.stdout.split()[-3:] == ["no-python", "right", "right"]
    assert (calls(done, "host"), calls(done, "device")) == ({"dgemm": 2, "dtrsm": 1, "idamax": 1}, {"dgemm": 2})


def test_never_keeps_even_those_on_the_host(slow_caller):
    done = succeed(*RUN, slow_caller, "gemm", LARGE, "python", env=PROFILED | {"CLUBLAS_OFFLOAD": " Never\r\n"})
    assert done.stdout.split() == ["right", "no-python"]
    assert calls(done, "host") == {"dgemm": 1}


@pytest.mark.parametrize(("offload", "where"), [("always", "device"), ("auto", "host")])
def test_row_major_calls_are_right_and_counted_once(caller, offload, where):
    """The reference CBLAS calls the Fortran names, which are ours too."""
    variables = PROFILED | {"CLUBLAS_OFFLOAD": offload, "LD_LIBRARY_PATH": installed("blas/libblas.so.3").parent}
    done = succeed(*RUN, caller, "row_major", env=variables)
    assert done.stdout == "1.5 1.125 -1 4 2.75 -1 3\n"
    assert calls(done, where) == {"dgemm": 1, "dtrsm": 1, "idamax": 1} == calls(done, "(?:host|device)")


@pytest.mark.parametrize("variable", ["CLUBLAS_OFFLOAD", "CLUBLAS_PROFILE", "CLUBLAS_ON_ERROR"])
def test_an_unreadable_setting_lists_the_valid_values(caller, variable):
    done = run(*RUN, caller, "gemm", 8, env={variable: "sometimes"})
    assert (done.returncode, done.stdout) == (1, "")
    assert f"{variable} is 'sometimes'; valid values: " in done.stderr


def test_a_missing_device_is_said_once_in_auto(slow_caller, no_device):
    done = succeed(*RUN, slow_caller, "gemm", LARGE, "cblas", LARGE, env=no_device)
    assert done.stdout.split() == ["right", "right"]
    (line,) = done.stderr.splitlines()
    assert "using the host BLAS" in line and "device" in line


def test_a_missing_device_stops_always(caller, no_device):
    done = run(*RUN, caller, "gemm", 8, env=ALWAYS | no_device)
    assert (done.returncode, done.stdout) == (1, "")
    assert "dgemm: " in done.stderr


def test_too_little_device_memory_leaves_the_call_to_the_host(slow_caller):
    done = succeed(*RUN, slow_caller, "gemm", LARGE, env=PROFILED | {"CLUBLAS_MEMORY_LIMIT": "1K"})
    assert done.stdout == "right\n"
    assert calls(done, "host") == {"dgemm": 1}


def test_operands_stream_under_a_tenth_of_their_size(caller):
    done = succeed(*RUN, caller, "gemm", 300, env=ALWAYS | {"CLUBLAS_MEMORY_LIMIT": 3 * 8 * 300**2 // 10})
    assert done.stdout == "right\n"
    assert calls(done, "device") == {"dgemm": 1}


def test_a_forked_child_uses_the_host_blas(slow_caller):
    done = succeed(*RUN, slow_caller, "gemm", LARGE, "fork", "gemm", LARGE, env=PROFILED)
    assert done.stdout.split() == ["right", "right"]
    assert (calls(done, "host"), calls(done, "device")) == ({"dgemm": 1}, {"dgemm": 1})


def test_a_child_forked_before_start_up_has_the_device(slow_caller):
    done = succeed(*RUN, slow_caller, "gemm", 8, "fork", "gemm", LARGE, env=PROFILED)
    assert done.stdout.split() == ["right", "right"]
    assert calls(done, "device") == {"dgemm": 1}


def test_without_a_blas_of_its_own_a_program_gets_the_systems(make_caller):
    done = succeed(make_caller(*flags("--mode", "blas")), "gemm", 8, "python")
    assert (done.stdout.split(), done.stderr) == (["right", "no-python"], "")


def test_with_no_host_blas_at_all_everything_runs_on_the_device(make_caller, no_system_blas):
    program = make_caller(*flags("--mode", "blas"))
    done = succeed(program, "gemm", 8, "cblas", 8, "illegal", env=no_system_blas | PROFILED)
    assert done.stdout.split() == ["right", "right", "7"]
    assert done.stderr.count("everything runs on the device") == 1
    assert "DGEMM: parameter 3 has an illegal value" in done.stderr
    assert calls(done, "device") == {"dgemm": 2}

    refused = run(program, "gemm", 8, env=no_system_blas | {"CLUBLAS_OFFLOAD": "never"})
    assert refused.returncode == 1
    assert "no host BLAS has this routine" in refused.stderr


@pytest.mark.parametrize(("offload", "python"), [("always", "python"), ("auto", "no-python")])
def test_an_illegal_argument_reaches_the_host_blass_xerbla(caller, offload, python):
    alone = run(caller, "illegal")
    routed = run(*RUN, caller, "illegal", "python", env={"CLUBLAS_OFFLOAD": offload})
    assert "DGEMM" in alone.stdout + alone.stderr
    assert (routed.stdout, messages(routed)) == (f"{alone.stdout}{python}\n", messages(alone))


@pytest.mark.parametrize(("offload", "order"), [("always", 20), ("auto", 640)])
def test_an_extension_of_the_host_blas_is_left_to_it(tmp_path, offload, order):
    """In auto, ZGEMM of that order is offered to the device, as the host's DGEMM looks slow."""
    slow = build(HERE / "slow_blas.c", tmp_path, "-D_GNU_SOURCE", "-shared", "-fPIC")
    openblas = installed("openblas-pthread/libopenblas.so.0")
    program = build(HERE / "extensions.c", tmp_path, "-D_GNU_SOURCE", "-Wl,--no-as-needed", slow, openblas, "-lm")
    done = succeed(*RUN, program, order, env=PROFILED | {"CLUBLAS_OFFLOAD": offload})
    assert done.stdout.split() == ["0", "0", "0", "0", "offered"]
    assert "zgemm" not in calls(done, "(?:host|device)")  # refused, so not counted


def test_a_plug_ins_own_blas_is_the_host_blas(make_caller, no_system_blas):
    """Like NumPy's or R's, it is loaded locally, under a name that is not the system's."""
    plug_in = make_caller("-shared", "-fPIC", installed("openblas-pthread/libopenblas.so.0"))
    script = "import ctypes as c, sys; c.CDLL(sys.argv[1]).main(3, (c.c_char_p * 3)(b'', b'gemm', b'8'))"
    done = succeed(*RUN, sys.executable, "-c", script, plug_in, env=PROFILED | no_system_blas)
    assert done.stdout == "right\n"
    assert calls(done, "host") == {"dgemm": 1}


def test_a_blas_call_from_inside_our_start_up_uses_the_host_blas(caller, tmp_path):
    """A distribution's NumPy calls sdot as it is imported. Here the loading of any NumPy does."""
    library = build(HERE / "calls_while_loading.c", tmp_path, "-D_GNU_SOURCE", "-shared", "-fPIC")
    done = succeed(*RUN, "sh", "-c", 'LD_PRELOAD="$0:$LD_PRELOAD" exec "$1" gemm 8', library, caller, env=ALWAYS)
    assert done.stdout.split() == ["sdot=6", "right"]
    assert (calls(done, "host"), calls(done, "device")) == ({"sdot": 1}, {"dgemm": 1})


@pytest.mark.parametrize("offload", ["auto", "never"])
def test_debians_numpy_runs_on_its_blas(offload):
    script = "import numpy as np; a = np.arange(6.).reshape(2, 3); print(*(a @ (a + 1).T).flat)"
    done = succeed(*RUN, "/usr/bin/python3", "-I", "-c", script, env=PROFILED | {"CLUBLAS_OFFLOAD": offload})
    assert done.stdout == "8.0 17.0 26.0 62.0\n"
    assert calls(done, "host")["dgemm"] == 1
