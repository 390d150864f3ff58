"""cuda mode's entry points, headers and Fortran modules, as programs use them."""

from pathlib import Path

import numpy as np
import pytest

from clublas.build import cuda
from clublas.build.variants import Variant
from clublas.settings import home
from clublas.spec.cuda import library
from support.programs import CLUBLAS, build, flags, messages, run, succeed

HERE = Path(__file__).parent
STRICT = ("-Wall", "-Wextra", "-Werror", "-pedantic", "-Wno-long-long")
TYPES = {
    "double": ("CUDA_R_64F", "CUBLAS_COMPUTE_64F"),
    "float": ("CUDA_R_32F", "CUBLAS_COMPUTE_32F_FAST_TF32"),
    "c32": ("CUDA_C_32F", "CUBLAS_COMPUTE_32F"),
    "c64": ("CUDA_C_64F", "CUBLAS_COMPUTE_64F_PEDANTIC"),
}


def link():
    return flags("--mode", "cuda")


def include_folder():
    return Path(link()[0].removeprefix("-I"))


def long(*values):
    return pytest.param(*values, marks=pytest.mark.long)


def test_the_exports_are_those_that_run_reports():
    link()
    listing = succeed("nm", "-D", "--defined-only", home() / "lib" / Variant("cuda").soname).stdout
    exported = {word.partition("@")[0] for word in listing.split() if "@@" in word}
    keys = "absent", "launches", "unrun"
    refused = {name for part in cuda.PARTS for key in keys for name in library(part).names(key)}
    assert exported ^ refused == {name for part in cuda.PARTS for name in cuda.offered(part, cuda.HEADER_VERSION)}


@pytest.mark.parametrize(
    "compiler", ["gcc -xc -std=c89 -Wstrict-prototypes", "g++ -xc++ -std=c++98", long("clang -xc++ -std=c++20")]
)
def test_each_header_stands_alone_and_with_the_others(compiler, tmp_path):
    names = sorted(path.name for path in include_folder().glob("*.h"))
    assert {"cublas.h", "cublas_v2.h", "cuda_runtime.h", "cuComplex.h", "cusolverDn.h"} < set(names)
    for number, some in enumerate([*([name] for name in names), names, names[::-1]]):
        (tmp_path / f"{number}.txt").write_text("".join(f'#include "{name}"\n' for name in some))
    succeed(*compiler.split(), *STRICT, "-fsyntax-only", link()[0], *tmp_path.iterdir())


@pytest.mark.parametrize("header", ["cuComplex.h", "clublas_types.h"])
def test_complex_arithmetic_needs_no_libm_and_does_not_overflow(header, tmp_path):
    a, b, huge = 1 + 2j, 3 - 5j, 1.5e308
    cases = {
        "cuCadd(a, b)": a + b,
        "cuCsub(a, b)": a - b,
        "cuCmul(a, cuConj(b))": a * b.conjugate(),
        "cuCdiv(a, b)": a / b,
        "cuCfma(a, b, a)": a * b + a,
        f"cuCdiv(make_cuDoubleComplex({huge}, 0), make_cuDoubleComplex({huge}, {huge}))": 1 / (1 + 1j),
        "cuComplexFloatToDouble(cuCdivf(cuComplexDoubleToFloat(b), make_cuFloatComplex(1, 1)))": b / (1 + 1j),
    }
    source = tmp_path / "arithmetic.c"
    source.write_text(
        f"#include <{header}>\n#include <stdio.h>\nint main(void) {{ cuDoubleComplex a = {{1, 2}}, b = {{3, -5}}, z;"
        + "".join(f'z = {case}; printf("%.17g%+.17gj ", cuCreal(z), cuCimag(z));' for case in cases)
        + "}"
    )
    found = succeed(build(source, tmp_path, link()[0])).stdout.split()
    np.testing.assert_allclose([*map(complex, found)], [*cases.values()], rtol=1e-15)


@pytest.mark.parametrize(("element", "arguments"), [("double", []), *(long(name, ["all"]) for name in TYPES)])
def test_forms_that_are_told_their_precision(element, arguments, tmp_path):
    macros = f"-DELEMENT={element}", f"-DTYPE={TYPES[element][0]}", f"-DCOMPUTE={TYPES[element][1]}"
    succeed("g++", *macros, HERE / "typed.cpp", *link(), "-o", tmp_path / "typed")
    assert messages(succeed(tmp_path / "typed", *arguments)) == []


def test_each_refusal_is_one_line_and_a_status(tmp_path):
    lines = messages(succeed(build(HERE / "refusals.c", tmp_path, *link())))
    assert all("CUDA kernel of its own" in line and "cannot run it" in line for line in lines[:2])
    assert [line.split(": ")[1] for line in lines[2:]] == [
        *("cudaGraphLaunch", "cublasHgemm", "cublasLtMatmul", "cusolverDnXgeev"),
        *("cublasGemmEx", "cublasDgemv_v2", "cublasSetStream_v2", "cublasDestroy_v2"),
    ]


def test_a_stray_member_that_no_wait_reports_is_named_at_exit(tmp_path):
    (line,) = messages(succeed(build(HERE / "stray.c", tmp_path, *link())))
    assert "member" in line


def test_the_legacy_names_share_memory_and_streams_and_keep_their_error_table(tmp_path):
    done = run(build(HERE / "legacy.c", tmp_path, *link()))
    assert (done.returncode, done.stdout) == (1, "freed\n")
    assert [line.split(": ")[1] for line in messages(done)] == ["daxpy"]


@pytest.mark.parametrize("compiler", ["gfortran -Wall -std=f2018", long("flang-new-19")])
def test_the_fortran_modules(compiler, tmp_path):
    sources = include_folder() / "clublas_cuda.f90", HERE / "modules.f90"
    linking = flags("--mode", "cuda", "--compiler", "flang") if "flang" in compiler else link()
    assert succeed(*compiler.split(), *sources, *linking, cwd=tmp_path).stderr == ""
    found = [*map(float, succeed(tmp_path / "a.out").stdout.split())]
    assert found == [3, 6, 9, 12, 1, 13, 52, 12, 24, 36, 48, 5, 6, 8, 4, 3, -3, 1, 1032, 1]


def test_narrow_pointers_are_refused():
    done = run(*CLUBLAS, "flags", "--mode", "cuda", "--pointer-bytes", "4")
    assert done.returncode and "leave out --pointer-bytes" in done.stderr
