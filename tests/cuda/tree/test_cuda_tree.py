"""Builds that take the tree as their CUDA_HOME. The programs run with no run path and no variable."""

import shutil
from pathlib import Path

import pytest

from interface.interface_support import EXAMPLES, PROGRAMS, RESULTS, check_example, numbers
from support.programs import build, flags, succeed

HERE = Path(__file__).parent
UNSET = {"env": {"LD_LIBRARY_PATH": None}}
CLIENTS_OUTPUT = [23, 34, 31, 46, -5, 10]
CMAKE_PROJECT = """cmake_minimum_required(VERSION 3.18)
project(client C)
find_package(CUDAToolkit 12 REQUIRED)
add_executable(client client.c)
target_link_libraries(client CUDA::cublas CUDA::cudart CUDA::cusolver)
"""


def linking(cuda_home, *more):
    return f"-I{cuda_home}/include", f"-L{cuda_home}/lib64", "-lcublas", "-lcudart", "-lcusolver", *more


def wrapper(cuda_home, name, folder, *options):
    """With no include folder, since nvcc would have its own."""
    succeed("gcc", "-c", "-Wall", "-Werror", *options, cuda_home / "src" / name, "-o", folder / "wrapper.o")
    return folder / "wrapper.o", f"-L{cuda_home}/lib64", "-lcublas"


@pytest.mark.parametrize(("language", "more"), [("c", []), ("c++", ["-lcublasLt"])])
def test_a_client(cuda_home, language, more, tmp_path):
    program = tmp_path / "client"
    succeed("gcc", "-Wall", "-Werror", "-x", language, HERE / "client.c", *linking(cuda_home, *more), "-o", program)
    assert numbers(succeed(program, **UNSET)) == CLIENTS_OUTPUT


def test_the_fortran_example(cuda_home, tmp_path):
    module = cuda_home / "include/clublas_cuda.f90"
    check_example(build(module, tmp_path, EXAMPLES / "cuda_solve.f90", *linking(cuda_home)), **UNSET)


def test_cmake_takes_it_for_a_toolkit(cuda_home, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(CMAKE_PROJECT)
    shutil.copy(HERE / "client.c", tmp_path)
    options = (f"-DCUDAToolkit_ROOT={cuda_home}",)
    succeed("cmake", "-S", tmp_path, "-B", tmp_path / "build", *options)
    succeed("cmake", "--build", tmp_path / "build")
    assert numbers(succeed(tmp_path / "build/client", **UNSET)) == CLIENTS_OUTPUT


@pytest.mark.parametrize(
    ("name", "macro", "options"),
    [
        ("fortran.c", "-DCUBLAS_GFORTRAN -DRETURN_COMPLEX", ["-DPOINTER=INTEGER*8"]),
        ("fortran_thunking.c", "-DCUBLAS_GFORTRAN", ["-ff2c", "-fno-second-underscore"]),
        pytest.param("fortran_thunking.c", "-DCUBLAS_G77", ["-ff2c", "-fno-second-underscore"], marks=pytest.mark.long),
        pytest.param("fortran_thunking.c", "", [], marks=pytest.mark.long),
        pytest.param("fortran.c", "-DCUBLAS_USE_THUNKING", ["-ff2c"], marks=pytest.mark.long),
    ],
)
def test_the_wrappers_serve_gfortran(cuda_home, name, macro, options, tmp_path):
    link = wrapper(cuda_home, name, tmp_path, *macro.split())
    program = build(PROGRAMS / "results.F", tmp_path, "-fallow-argument-mismatch", *options, *link)
    assert numbers(succeed(program, **UNSET)) == RESULTS


@pytest.mark.parametrize(
    ("name", "options"),
    [("fortran.c", ["-DDEVICE"]), pytest.param("fortran_thunking.c", ["-DUPPER"], marks=pytest.mark.long)],
)
def test_the_wrappers_serve_intels_convention(cuda_home, name, options, tmp_path):
    link = wrapper(cuda_home, name, tmp_path, "-DCUBLAS_INTEL_FORTRAN", "-xc++")
    assert numbers(succeed(build(PROGRAMS / "intel_results.c", tmp_path, *options, *link))) == [14, -9, 12, 6, 0]


@pytest.mark.parametrize(
    ("macros", "expected"),
    [
        ("", "-DREAL=float"),
        ("-DCUBLAS_GFORTRAN", "-DREAL=double -DBY_POINTER -DON_HOST"),
        ("-DCUBLAS_GFORTRAN", "-DREAL=float -DBY_POINTER"),
        ("-DCUBLAS_G95", "-DREAL=float -DBY_POINTER"),
        ("-DCUBLAS_INTEL_FORTRAN -DRETURN_COMPLEX", "-DREAL=float"),
        ("-DCUBLAS_GFORTRAN -DCUBLAS_G77", "-DREAL=double -DBY_POINTER"),
        ("-DCUBLAS_FORTRAN_COMPILER=CUBLAS_G77", "-DREAL=double -DBY_POINTER -DON_HOST"),
        ("-DCUBLAS_FORTRAN_COMPILER=CUBLAS_INTEL_FORTRAN", "-DREAL=float -DBY_POINTER"),
    ],
)
def test_macros_choose_the_convention(cuda_home, macros, expected):
    options = *macros.split(), *expected.split()
    succeed("gcc", "-fsyntax-only", "-Werror", f"-I{cuda_home}/src", *options, HERE / "wrapped.c")


def test_device_mode_shadows_nothing_of_nvidias(cuda_home):
    lib = Path(flags()[1].removeprefix("-L"))
    exported = succeed("nm", "-D", "--defined-only", lib / "libclublas_device.so", lib / "libclublas_core.so").stdout
    assert " cublasAlloc" in exported and " cuda" not in exported and "_v2" not in exported
    assert [*lib.glob("libcu*")] == []
