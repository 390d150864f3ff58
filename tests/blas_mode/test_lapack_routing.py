"""Where LAPACK's calls run, however the program is linked."""

import re
from pathlib import Path

import pytest

from support.blas_mode import ALWAYS, PROFILED, RUN, calls, installed
from support.programs import build, flags, messages, run, succeed

HERE = Path(__file__).parent
LARGE = 1500  # its first DGESV is weighed
ANYWHERE = "(?:host|device)"


def reference():
    return {"LD_LIBRARY_PATH": installed("lapack/liblapack.so.3").parent}


@pytest.fixture
def make(tmp_path):
    return lambda *arguments: build(HERE / "lapack_caller.c", tmp_path, "-D_GNU_SOURCE", *arguments)


@pytest.fixture
def no_system_lapack(tmp_path):
    for name in ("lapack", "lapack64", "lapacke"):
        (tmp_path / f"lib{name}.so.3").write_text("not a library")
    return {"LD_LIBRARY_PATH": tmp_path}


def test_small_calls_and_queries_never_start_python(make):
    program, steps = make("-llapack"), ("gesv", 100, "geqrf", 200, "gesv", 300, "python")
    done = succeed(*RUN, program, *steps)
    assert (done.stdout, done.stderr) == (succeed(program, *steps).stdout, "")
    assert done.stdout.split()[::3] == ["right", "no-python"]


def test_auto_sends_only_the_calls_that_gain(make, tmp_path):
    slow = build(HERE / "slow_blas.c", tmp_path, "-D_GNU_SOURCE", "-shared", "-fPIC")
    done = succeed(*RUN, make("-Wl,--no-as-needed", slow, "-llapack"), "gesv", 8, "gesv", LARGE, env=PROFILED)
    assert done.stdout.split() == ["right", "right"]
    assert (calls(done, "host")["dgesv"], calls(done, "device")) == (1, {"dgesv": 1})


def test_large_sends_a_solve_by_its_flops(make):
    done = succeed(*RUN, make("-llapack"), "gesv", 230, "gesv", 233, env=PROFILED | {"CLUBLAS_OFFLOAD": "large"})
    assert done.stdout.split() == ["right", "right"]
    assert (calls(done, "host")["dgesv"], calls(done, "device")) == (1, {"dgesv": 1})


def test_the_workspace_is_the_hosts_wherever_the_call_runs(make):
    program = make("-llapack")
    done = succeed(*RUN, program, "geqrf", 150, env=ALWAYS | reference())
    assert done.stdout == succeed(program, "geqrf", 150, env=reference()).stdout == "4800,4800,0\n"
    assert calls(done, ANYWHERE) == calls(done, "device") == {"dgeqrf": 1}


def test_a_host_calls_inner_factorisation_is_not_counted_again(make):
    done = succeed(*RUN, make("-llapack"), "gesv", 9, "gesv", 9, env=PROFILED | reference())
    assert calls(done, "host")["dgesv"] == 2 and calls(done, "host")["dgemm"]
    assert "dgetrf" not in calls(done, ANYWHERE)


def test_a_matrix_that_does_not_fit_goes_to_the_host_and_a_smaller_one_does_not(make):
    openblas, cap = installed("openblas-pthread/libopenblas.so.0"), {"CLUBLAS_MEMORY_LIMIT": "1M"}
    done = succeed(*RUN, make(openblas), "gesv", 400, "gesv", 400, "gesv", 100, env=ALWAYS | cap)
    assert done.stdout.split() == ["right"] * 3
    assert (calls(done, "host"), calls(done, "device")) == ({"dgesv": 2}, {"dgesv": 1})
    assert done.stderr.count("using the host LAPACK: the arrays take") == 1


def test_with_no_host_lapack_they_run_on_the_device(make, no_system_lapack):
    program = make(*flags("--mode", "blas"))
    done = succeed(program, "gesv", 5, "lapacke", 5, "geqrf", 5, env=PROFILED | no_system_lapack)
    assert done.stdout.split() == ["right", "right", "5,5,0"]
    assert calls(done, "device") == {"dgesv": 2, "dgeqrf": 1}
    assert done.stderr.count("no host LAPACK") == 1

    too_large = no_system_lapack | {"CLUBLAS_MEMORY_LIMIT": "1M"}
    assert run(program, "gesv", 400, env=too_large).returncode == 1
    assert succeed(program, "gesv", 400, env=too_large | {"CLUBLAS_ON_ERROR": "continue"}).stdout == "info=-1000\n"
    refused = run(program, "gesv", 5, env=no_system_lapack | {"CLUBLAS_OFFLOAD": "never"})
    assert refused.returncode == 1 and "no host LAPACK has this routine" in refused.stderr


@pytest.mark.parametrize("precisions", ["d", pytest.param("scz", marks=pytest.mark.long)])
def test_without_a_host_arguments_are_judged_as_the_reference_judges_them(tmp_path, no_system_lapack, precisions):
    source, options = HERE / "lapack_arguments.c", ("-D_GNU_SOURCE", "-rdynamic")
    program = build(source, tmp_path, *options, "-Wl,--no-as-needed", "-llapack")
    expected = succeed(program, precisions, env=reference()).stdout.splitlines()
    assert all(any(mark in line for line in expected) for mark in ("INFO 0", "INFO 1", "MQR 12 INFO -12"))
    done = succeed(build(source, tmp_path, *options, *flags("--mode", "blas")), precisions, env=no_system_lapack)
    assert done.stdout.splitlines() == expected


@pytest.mark.parametrize(("theirs", "ours"), [("judge", "judge"), ("find", "ask")])
@pytest.mark.parametrize("precisions", ["d", pytest.param("scz", marks=pytest.mark.long)])
def test_the_same_for_eigenproblems_and_their_workspaces(tmp_path, no_system_lapack, precisions, theirs, ours):
    source, options = HERE / "spectral_arguments.c", ("-D_GNU_SOURCE", "-rdynamic")
    program = build(source, tmp_path, *options, "-Wl,--no-as-needed", "-llapack")
    expected = succeed(program, theirs, precisions, env=reference()).stdout.splitlines()
    program = build(source, tmp_path, *options, *flags("--mode", "blas"))
    found = succeed(program, ours, precisions, env=no_system_lapack).stdout.splitlines()
    differences = [pair for pair in zip(found, expected, strict=True) if pair[0] != pair[1]]
    # Unlike the others, the reference's DGELSD wants workspace for an empty matrix.
    differences = [pair for pair in differences if not re.match(r"dgelsd_ (\d )?0 .*INFO 0", pair[0])]
    # At order 1, LAPACK 3.12.1's SYEVR and HEEVR take one cell of workspace, which 3.11's tester wants refused.
    differences = [pair for pair in differences if not re.match(r"\w+evr_ . . . 1 .*(NEEDS|INFO -(18|20))", pair[0])]
    assert differences == []


@pytest.mark.parametrize("lapack", ["-llapack", "-l:liblapack.a"])
@pytest.mark.parametrize(("offload", "where"), [("always", "device"), ("auto", "host")])
def test_linked_before_the_lapack(make, lapack, offload, where):
    program = make("-Wl,--as-needed", *flags("--mode", "blas"), lapack, "-lblas")
    done = succeed(program, "gesv", 5, env=PROFILED | {"CLUBLAS_OFFLOAD": offload})
    assert (done.stdout, calls(done, where)["dgesv"]) == ("right\n", 1)


@pytest.mark.parametrize("lapack", ["liblapack.so.3", "liblapack.a"])
def test_a_lapack_linked_ahead_of_us_is_pointed_out(make, lapack):
    program = make(installed(f"lapack/{lapack}"), *flags("--mode", "blas"), "-lblas", "-lgfortran", "-lm")
    done = succeed(program, "gesv", 5)
    (line,) = done.stderr.splitlines()
    assert done.stdout == "right\n" and "not routed" in line and "before the LAPACK" in line


@pytest.mark.parametrize("options", [[], ["-s"]], ids=["plain", "stripped"])
def test_run_says_what_to_do_about_a_static_lapack(make, options):
    libraries = installed("lapack/liblapack.a"), installed("blas/libblas.so.3"), "-lgfortran", "-lm"
    done = succeed(*RUN, make(*libraries, *options, "-DLAPACKE_GESV=unused"), "gesv", 5)
    (line,) = done.stderr.splitlines()
    assert done.stdout == "right\n" and "statically" in line and "clublas flags --mode blas" in line


def test_8_byte_integers(make):
    program = make("-DINTEGER=long", *flags("--mode", "blas", "--integer-bytes", "8"), "-l:libblas64.so.3")
    done = succeed(program, "gesv", 5, "lapacke", 5, "geqrf", 5, env=ALWAYS)
    assert done.stdout.split()[:2] == ["right", "right"] and done.stdout.endswith(",0\n")
    assert calls(done, "device") == {"dgesv": 2, "dgeqrf": 1}


def test_a_lapack_with_other_integers_keeps_its_calls(make, tmp_path):
    """Like OpenBLAS's, this one never calls the BLAS by name, so the program needs no relinking to be right."""
    options = "-shared", "-fPIC", "-Wl,--no-as-needed", "-l:libblas64.so.3"
    program = make("-DINTEGER=long", build(HERE / "wide_lapack.c", tmp_path, *options))
    done = succeed(*RUN, program, "gesv", 5, "lapacke", 5, env=ALWAYS)
    assert done.stdout.split() == [f"info={5 << 32}"] * 2
    (line,) = messages(done)
    assert "stay on the host" in line and "--integer-bytes 8" in line


@pytest.mark.long
@pytest.mark.parametrize(("offload", "where"), [("always", "device"), ("auto", "host")])
def test_lapackes_calls_are_counted_once(make, offload, where):
    program = make("-DLAPACKE_GESV=LAPACKE_dgesv", "-Wl,--no-as-needed", "-l:liblapacke.so.3", "-llapack")
    done = succeed(*RUN, program, "lapacke", 7, env=PROFILED | {"CLUBLAS_OFFLOAD": offload})
    assert (done.stdout, calls(done, where)["dgesv"], calls(done, ANYWHERE)["dgesv"]) == ("right\n", 1, 1)
