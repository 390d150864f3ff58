"""Programs built with -fsanitize=address, whose leak detection is on unless a test says otherwise."""

import re
from pathlib import Path

import pytest

from support.blas_mode import ALWAYS, RUN, calls
from support.programs import flags, run, succeed

HERE = Path(__file__).parent
CALLER = HERE.parent / "blas_mode/caller.c"
# GCC 12's leak check itself crashes, in any program, if a plug-in's thread-local data lies 16 bytes into a page.
CHECKED = {"ASAN_OPTIONS": "intercept_tls_get_addr=0", "CLUBLAS_OFFLOAD": "always"}
long = pytest.mark.long
# A stale pointer on the stack can hide the last of the ten.
OWN_LEAKS = r"123450 byte\(s\) leaked in 10 allocation|111105 byte\(s\) leaked in 9 allocation"


def sanitized(folder, compiler, *arguments):
    options = "-fsanitize=address", "-D_GNU_SOURCE", "-pthread", "-lm", "-ldl"
    succeed(*compiler.split(), *arguments, *options, "-o", "program", cwd=folder)
    return folder / "program"


@pytest.mark.parametrize(
    ("compiler", "source", "mode", "arguments", "printed"),
    [
        ("gfortran -DTHUNKING", "strided.F90", "thunking", [], "done"),
        pytest.param("gcc -DCLBLAS", "queues.c", "clblas", ["contexts"], "done", marks=long),
        pytest.param("gfortran -DDEVICE", "strided.F90", "device", [], "done", marks=long),
        pytest.param("gcc", "legacy.c", "device", [], "done", marks=long),
        pytest.param("g++", "legacy.c", "device", [], "done", marks=long),
        pytest.param("clang", "legacy.c", "device", [], "done", marks=long),
        pytest.param("gcc -static-libasan", "thunked.c", "thunking", [], "0 30 10", marks=long),
        pytest.param("gcc", CALLER, "blas", ["gemm", 40], "right", marks=long),
        pytest.param("gcc -DCLBLAST", "queues.c", "clblast", ["threads"], "done", marks=long),
    ],
)
@pytest.mark.parametrize("cache", ["warm", pytest.param("cold", marks=long)])
def test_a_linked_program_works(tmp_path, compiler, source, mode, arguments, printed, cache):
    program = sanitized(tmp_path, compiler, HERE / source, *flags("--mode", mode))
    done = succeed(program, *arguments, env=CHECKED | ({"POCL_CACHE_DIR": tmp_path} if cache == "cold" else {}))
    assert done.stdout == f"{printed}\n"


def test_under_run_a_programs_own_leaks_are_found_and_no_others(tmp_path):
    program = sanitized(tmp_path, "gcc -DLEAK", CALLER, HERE / "sanitized.c", "-lblas")
    done = run(*RUN, "sh", "-c", '"$0" gemm 8', program, env=ALWAYS | {"ASAN_OPTIONS": None})
    assert done.stdout == "right\n"
    assert re.search(OWN_LEAKS, done.stderr)


def test_under_run_a_program_may_have_options_of_its_own(tmp_path):
    program = sanitized(tmp_path, "gcc -DOWN_OPTIONS -DLEAK", CALLER, HERE / "sanitized.c", "-lblas")
    done = succeed(*RUN, program, "gemm", 8, env={"ASAN_OPTIONS": None, "CLUBLAS_PROFILE": 1})
    assert (done.stdout, calls(done, "host")) == ("right\n", {"dgemm": 1})


@pytest.mark.parametrize("runtime", [[], ["-static-libstdc++"]], ids=["shared", "static"])
def test_without_a_sanitizer_a_plug_in_catches_its_own_exceptions(tmp_path, runtime):
    succeed("g++", "-shared", "-fPIC", *runtime, HERE / "throws.cpp", "-o", tmp_path / "plug_in.so")
    succeed("gcc", HERE / "plugin_host.c", *flags(), "-ldl", "-o", tmp_path / "host")
    assert run(tmp_path / "host", tmp_path / "plug_in.so").returncode == 42
