"""The tree's nvcc, by hand and under the build systems that drive one."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from clublas.build import tree
from support.programs import build, flags, messages, run, succeed

DOT, DOTS_OUTPUT = Path(__file__).with_name("dot.cu"), "14 <<<__global__{\n"
CLIENT, CLIENTS_OUTPUT = DOT.with_name("client.c"), "23 34 31 46 -5 10\n"
NVIDIAS_NVCC = shutil.which("nvcc")
needs_nvidias = pytest.mark.skipif(not NVIDIAS_NVCC, reason="needs a CUDA toolkit")
MAKEFILE = """NVCC = $(CUDA_HOME)/bin/nvcc
OPTIONS = -O2 -std=c++17 -gencode arch=compute_80,code=sm_80 -lineinfo -Xptxas -v -Xcompiler -Wall,-Wextra,-Werror
dot: dot.o
\t$(NVCC) -arch=sm_80 -dlink dot.o -o link.o
\t$(NVCC) -lib dot.o link.o -o libdot.a
\t$(CXX) libdot.a -L$(CUDA_HOME)/lib64 -lcublas -lcudart_static -lculibos -lcuda -lcusparse -lcusolverMg -o $@
dot.o: dot.cu
\t$(NVCC) $(OPTIONS) -MMD -MP -include extra.h -dc $<
-include dot.d
"""
CMAKE_LANGUAGE = """cmake_minimum_required(VERSION 3.18)
project(dot LANGUAGES CXX CUDA)
find_package(CUDAToolkit 12 REQUIRED)
add_executable(dot dot.cu)
set_target_properties(dot PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_STANDARD 14 POSITION_INDEPENDENT_CODE ON)
target_link_libraries(dot cublas cusparse cusolverMg CUDA::cudart_static CUDA::cuda_driver)
"""
CMAKE_MODULE = """cmake_minimum_required(VERSION 3.10)
project(dot CXX)
find_package(CUDA 12 REQUIRED)
cuda_add_executable(dot dot.cu)
cuda_add_cublas_to_target(dot)
"""
MESON = """project('dot', 'cpp', 'cuda', default_options: ['warning_level=2', 'werror=true'])
executable('dot', 'dot.cu', dependencies: dependency('cuda', version: '>=12', modules: ['cublas']))
"""


@pytest.fixture
def nvcc(cuda_home):
    return cuda_home / "bin/nvcc"


def project(folder, name, text):
    (folder / name).write_text(text)
    shutil.copy(DOT, folder)


def check_dot(program, cuda_home):
    needed = re.findall(r"NEEDED +(.*libcu.*)", succeed("objdump", "-p", program).stdout)
    assert {Path(path) for path in needed} == {cuda_home / "lib64/libcublas.so", cuda_home / "lib64/libcudart.so"}
    assert succeed(program, env={"LD_LIBRARY_PATH": None}).stdout == DOTS_OUTPUT


def test_a_makefile(cuda_home, tmp_path):
    project(tmp_path, "Makefile", MAKEFILE)
    (tmp_path / "extra.h").touch()
    make = "make", "-C", tmp_path, f"CUDA_HOME={cuda_home}"
    succeed(*make)
    check_dot(tmp_path / "dot", cuda_home)
    assert [run(*make, "-q", *more).returncode for more in ([], ["--what-if=extra.h"])] == [0, 1]
    assert [*cuda_home.rglob("libcuda.so*")] == []


def test_cmakes_cuda_language(cuda_home, nvcc, tmp_path):
    project(tmp_path, "CMakeLists.txt", CMAKE_LANGUAGE)
    succeed("cmake", "-S", tmp_path, "-B", tmp_path / "build", env={"CUDACXX": nvcc})
    succeed("cmake", "--build", tmp_path / "build")
    check_dot(tmp_path / "build/dot", cuda_home)


def test_cmakes_older_module(cuda_home, tmp_path):
    project(tmp_path, "CMakeLists.txt", CMAKE_MODULE)
    succeed("cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DCUDA_TOOLKIT_ROOT_DIR={cuda_home}")
    succeed("cmake", "--build", tmp_path / "build")
    check_dot(tmp_path / "build/dot", cuda_home)


@pytest.mark.long
def test_meson(cuda_home, tmp_path):
    project(tmp_path, "meson.build", MESON)
    variables = {"PATH": f"{cuda_home}/bin:{os.environ['PATH']}", "CUDA_HOME": cuda_home, "CUDA_PATH": None}
    for words in ["setup", "build"], ["compile", "-C", "build"]:
        succeed(sys.executable, "-m", "mesonbuild.mesonmain", *words, cwd=tmp_path, env=variables)
    check_dot(tmp_path / "build/dot", cuda_home)


def test_a_launch_gets_one_error_with_its_place(nvcc, tmp_path):
    line = next(number for number, text in enumerate(DOT.read_text().splitlines(), 1) if "<<<1" in text)
    done = run(nvcc, "-DLAUNCH", "-c", DOT, cwd=tmp_path)
    (message,) = done.stderr.splitlines()
    assert done.returncode == 1 and message.startswith(f"{DOT}:{line}: error: clublas cannot run a CUDA kernel")
    assert [*tmp_path.iterdir()] == []


def test_the_hosts_errors_keep_their_lines(nvcc, tmp_path):
    (tmp_path / "a.cu").write_text("__global__ void k() {\n int x;" + "\n" * 20 + " x++;\n}\nint y = unknown;\n")
    assert re.search(r"a\.cu:24:\d+: error: .unknown.", run(nvcc, "-c", "a.cu", cwd=tmp_path).stderr)


def test_a_toolkit_on_the_search_path_is_passed_over(nvcc, tmp_path):
    (tmp_path / "crt").mkdir()
    for name in "crt/host_config.h", "cuda_runtime.h":
        (tmp_path / name).write_text("#error theirs\n")
    assert "theirs" not in run(nvcc, "-c", DOT, cwd=tmp_path, env={"CPATH": tmp_path}).stderr
    assert (tmp_path / "dot.o").exists()


def test_paths_and_macros_stay_text(tmp_path):
    folder = tmp_path / """it's a "folder", `touch ran`"""
    tree.build(tmp_path / """my "own" tree's""")
    (nvcc,) = tmp_path.glob("my*/cuda/bin/nvcc")
    folder.mkdir()
    (folder / "count.h").write_text("#define COUNT (A + B)\n")
    (folder / "main $(x).txt").write_text('#include <count.h>\nint main() { printf("%d %s", COUNT, TEXT); }')
    (folder / "options").write_text("-DA=1,B=2\r\n--std c++14\r\n")
    options = "-x", "cu", f"-I{folder}", '-DTEXT="a, \\"b\\" $HOME"', "--options-file", folder / "options"
    link = "-Xlinker", "-rpath", "-Xlinker", folder, "-o", folder / "a program"
    succeed(nvcc, *options, folder / "main $(x).txt", *link, cwd=tmp_path)
    assert succeed(folder / "a program").stdout == '3 a, "b" $HOME'
    assert str(folder) in succeed("objdump", "-p", folder / "a program").stdout
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "no input files"),
        (["absent.cu"], "absent.cu: no such file"),
        (["-ptx", DOT], "asks for device code"),
        ([DOT, "-o"], "-o needs a value"),
        (["-c", DOT, CLIENT, "-o", "both.o"], "there are several"),
        (["-ccbin", "/absent/g++", DOT], "/absent/g++: No such file"),
    ],
)
def test_a_command_that_cannot_work_gets_one_line(nvcc, words, cause, tmp_path):
    done = run(nvcc, *words, cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1) and cause in done.stderr


def test_a_static_runtime_is_named_at_its_first_pointer(cuda_home, tmp_path):
    (tmp_path / "own.c").write_text(
        '#include <cublas_v2.h>\nconst char *words[] = {"libcuda.so.1", '
        '"CUDA driver version is insufficient for CUDA runtime version"};\n'
        "int main(void) { cublasHandle_t h; double x = 1; cublasCreate(&h); return !cublasDscal(h, 1, &x, &x, 1); }"
    )
    program = build(tmp_path / "own.c", tmp_path, f"-I{cuda_home}/include", f"-L{cuda_home}/lib64", "-lcublas")
    (line,) = messages(succeed(program))
    assert "has libcudart linked statically" in line


@needs_nvidias
@pytest.mark.parametrize("way", ["tree", "flags"])
def test_nvidias_nvcc_links_our_runtime_for_its_static_one(cuda_home, way, tmp_path):
    by_tree = f"-I{cuda_home}/include", f"-L{cuda_home}/lib64", "-lcublas", "-lcusolver"
    link = by_tree if way == "tree" else flags("--mode", "cuda")
    assert succeed(NVIDIAS_NVCC, CLIENT, *link, "-o", tmp_path / "client").stderr == ""
    assert succeed(tmp_path / "client").stdout == CLIENTS_OUTPUT
