"""Legacy CUBLAS for C, the Fortran names from C, and the Fortran batched product."""

from pathlib import Path

import pytest

from support.programs import build, flags, messages, succeed

HERE = Path(__file__).parent


@pytest.mark.parametrize(("language", "options"), [("c", []), ("c++", []), ("c", ["--pointer-bytes", "4"])])
def test_c_names_share_allocations_with_fortran_names(tmp_path, language, options):
    program = tmp_path / "legacy"
    succeed("gcc", "-Wall", "-Werror", "-x", language, HERE / "legacy.c", *flags(*options), "-lm", "-o", program)
    done = succeed(program)
    illegal, own = messages(done)
    assert done.stdout == "done\n"
    assert "parameter 8" in illegal
    assert "MINE: parameter 3" in own


def test_c_names_through_bind_c(tmp_path):
    assert succeed(build(HERE / "bound.f90", tmp_path, *flags())).stdout == "done\n"


def test_thunking_names_from_c(tmp_path):
    assert succeed(build(HERE / "thunked.c", tmp_path, *flags("--mode", "thunking"))).stdout == "0 30 10\n"


@pytest.mark.parametrize("mode", ["device", "thunking"])
def test_strided_batched_gemm_from_fortran(tmp_path, mode):
    program = build(HERE / "strided.F90", tmp_path, f"-D{mode.upper()}", *flags("--mode", mode))
    assert succeed(program).stdout == "done\n"


@pytest.mark.parametrize("language", ["c", "c++"])
def test_complex_types_are_aligned_as_in_cuda(language):
    source = """#include <assert.h>
    #include <cublas.h>
    struct mixed { char first; cuComplex narrow; char second; cuDoubleComplex wide; };
    static_assert(offsetof(struct mixed, narrow) == 8 && offsetof(struct mixed, wide) == 32, "offsets");
    static_assert(sizeof(cuComplex) == 8 && sizeof(cuDoubleComplex) == 16, "sizes");"""
    succeed("gcc", "-fsyntax-only", flags()[0], "-x", language, "-", input=source)


@pytest.mark.parametrize(("letter", "real"), [("z", "double"), pytest.param("c", "float", marks=pytest.mark.long)])
@pytest.mark.parametrize("mode", ["thunking", *(pytest.param(m, marks=pytest.mark.long) for m in ("device", "blas"))])
def test_callers_numbers_need_only_the_alignment_of_their_parts(tmp_path, mode, letter, real):
    options = f"-D{mode.upper()}", f"-DLETTER={letter}", f"-DREAL={real}", *flags("--mode", mode, "--abi", "intel")
    program = build(HERE / "carved.c", tmp_path, *options, "-lm")
    assert succeed(program, env={"CLUBLAS_OFFLOAD": "always"}).stdout == "done\n"


def test_a_users_own_wrapper_file_can_be_kept(tmp_path):
    assert succeed(build(HERE / "own_wrapper.c", tmp_path, *flags())).stdout == "7 2\n"
