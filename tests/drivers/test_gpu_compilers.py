"""With no GPU: the kernels that NVIDIA's and AMD's cards would get go through compilers for those cards.

OpenCL's built-in functions stay external, so this shows that the code is valid, and not how fast it is.
"""

import re
from importlib.metadata import distribution
from types import SimpleNamespace

import numpy as np
import pytest

from clublas.device import ptx as rewriting
from clublas.device.kernels import Kernels
from clublas.launchers.pointers import Lists
from clublas.operations.blas import extensions, level3
from clublas.operations.lapack import batched_lu, cholesky, lu, qr
from clublas.precision import PRECISIONS
from support.cases import Maker, case, families, gemm
from support.factor import Triangle, run
from support.libraries import DTYPES, DeviceMode, kernels_in, new_stream, running_on
from support.programs import ROOT, succeed

CLANG = ("clang", "-x", "cl", "-cl-std=CL1.2", "-O2", "-w", "-")
KERNEL_HEAD = re.compile(r"^\$:(\w+_)?signature\(|^kernel ", re.M)
INCLUDED = {"common", "gate", "gemm_common"}
TEMPLATES = {path.stem for path in ROOT.glob("kernels/*/*.fypp") if KERNEL_HEAD.search(path.read_text())} - INCLUDED


def factor(stream, p):
    a, info = np.zeros((200, 200), DTYPES[p]), np.zeros((), np.int32)
    run(stream, qr.geqrf, a, np.zeros(len(a), a.dtype))
    for is_lower in True, False:
        run(stream, cholesky.potrf, Triangle(a, is_lower), info)
    run(stream, cholesky.potrf, Triangle(a[:8, :8], True), info)
    run(stream, lu.getrf, np.zeros((40_000, 2), a.dtype), None, info)
    run(stream, lu.getrf, np.zeros((20, 200), a.dtype), None, info)
    run(stream, level3.trsm, True, 1, Triangle(a, False), a)
    run(stream, lu.gesv, a, np.zeros(len(a), np.int32), a, info)
    for small in a[None, :8, :8], a[None]:
        run(stream, batched_lu.getrf, small, None, info)
        run(stream, batched_lu.getrs, "N", small, None, small)


def extend(stream, p):
    for order in 2, 8, 32, 64:
        a = np.zeros((2, order, order), DTYPES[p])
        run(stream, level3.gemm, 1, a, a, 0, a)
        run(stream, extensions.trsm_batch, True, 1, Triangle(a, True), a)
    run(stream, lambda a, b: extensions.geam(1, a.T, 1, a, b), a, a)
    members = np.zeros(2, np.int64)
    for a in np.zeros((2, 2, 2), DTYPES[p]), np.zeros((2, 8, 8), DTYPES[p]), np.zeros((2, 200, 200), DTYPES[p]):
        run(stream, lambda a, it: level3.gemm_listed(Lists((it,) * 4, (0,) * 6), 1, a, a, 0, a), a, members)


def sources(kind, p):
    """What the launchers ask for over a spread of calls, of which none runs: {source: template}."""
    stream, found = new_stream(kind), {}
    device, blas = stream.device, DeviceMode(offset=0)

    def pretend(recipes, likely=()):
        for recipe in recipes:
            assert recipe.variables["threads"] <= (1024 if kind == "sm_90" else 256), recipe.template
            found[recipe.source()] = recipe.template
        return [SimpleNamespace(int_ptr=1)] * len(recipes)

    def run_no_kernel(expansion, execute=stream.execute):
        if any(kernels_in(stream, expansion)):
            expansion.length = 0
        return execute(expansion)

    device.ptx = device.tuning["device"]["s"]["ptx"]
    device.is_pocl_cpu, device.units, device.argument_bytes = False, 132, 4352
    device.has_fp64, device.kernels, stream.execute = True, Kernels(SimpleNamespace(build=pretend)), run_no_kernel
    with running_on(stream, replays=False):
        make = Maker(p, 0)
        make.ld_multiple, entry = 4, device.tuning["gemm"][p]
        for tile in (tiles := entry["tiles"]):
            entry["tiles"] = [tile]
            blas(p + "gemm", *gemm(make, "N", "N", 64, 64, 4096, *make.numbers(2)))
            blas(p + "gemm", *gemm(make, "T", "T", 64, 64, 64, *make.numbers(2)))
        entry["tiles"] = tiles
        for family in families(p):
            for seed in range(4):
                name, arguments, result = case(Maker(p, seed), family)
                blas(name, *arguments, result=result or int)
        blas(p + "scal", 1 << 20, make.dtype(2), make.numbers(1 << 20), 1)
        factor(stream, p)
        extend(stream, p)
        device.gemm_way = "modular"
        for trans, k in ("T", 33_000), ("N", 5):
            blas(p + "gemm", *gemm(make, trans, "N", 2, 2, k, *make.numbers(2)))
        precision, single = PRECISIONS[p], PRECISIONS["s"]
        rest = [
            device.kernel("rotations", precision.real, "map", operation="rotmg", threads=1),
            *(device.kernel("bytes", single, "map", unit="uint4", fills=fills) for fills in (True, False)),
            device.with_places(
                device.kernel("matvec_direct", precision, "matvec_direct"), (1 + precision.is_complex, 0)
            ),
            device.kernel("peak", precision.real, "map", tensor=kind == "sm_90"),
            device.kernel("members_copy", precision, "matrix_copy", gathers=True, buffer_count=32),
            device.kernel("gather", precision, "matrix_copy", gathers=True),
            device.kernel("fetch", single, "map", words=precision.size // 4),
            device.kernel("write_back", single, "map", share=2048),
            device.kernel("locate", single, "map", threads=1),
        ]
        device.kernels.build([kernel.int_ptr for kernel in rest])
    return found


def assemble_for_sm_90(source, folder):
    ptx = succeed(*CLANG, "--target=nvptx64-nvidia-cuda", "-march=sm_70", "-Dasm=__asm__", "-S", "-o-", input=source)
    # Debian 12's clang is older than sm_90, and passes inline assembly on unread.
    text = re.sub(r"^\.version .*\n\.target sm_70", ".version 8.0\n.target sm_90", ptx.stdout, flags=re.M)
    target = "sm_90a" if rewriting.MARK in text else "sm_90"
    text = rewriting.for_sm_90a(text.encode()).decode() if target == "sm_90a" else text
    (folder / "kernel.ptx").write_text(text)
    ptxas = distribution("nvidia-cuda-nvcc-cu12").locate_file("nvidia/cuda_nvcc/bin/ptxas")
    succeed(ptxas, f"--gpu-name={target}", "--compile-only", "kernel.ptx", "-o", "kernel.o", cwd=folder)
    return text


def compile_for_gfx90a(source, folder):
    return succeed(*CLANG, "--target=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib", "-S", "-o-", input=source).stdout


TARGETS = {  # the compiler, the other kind's own kernels, and instructions that its output must hold
    "sm_90": (
        assemble_for_sm_90,
        {"gemm_portable"},
        ("mma.sync", "cp.async", "fence.acq_rel", "\twgmma.fence", "mul.rn.f"),
    ),
    "gpu": (compile_for_gfx90a, {"cholesky_tiles", "gemm_tensor", "gemm_warp", "solve_tiles"}, ("v_fma",)),
}


def compile_all(kind, chosen, folder):
    compiler, foreign, instructions = TARGETS[kind]
    assert set(chosen.values()) == {name for name in TEMPLATES if not name.endswith("_cpu")} - foreign
    output = "".join(compiler(source, folder) for source in chosen)
    assert [instruction for instruction in instructions if instruction not in output] == []


@pytest.mark.parametrize("kind", TARGETS)
def test_one_kernel_of_each_template(kind, tmp_path):
    latest = {template: source for source, template in sources(kind, "d").items()}
    compile_all(kind, {source: template for template, source in latest.items()}, tmp_path)


@pytest.mark.long
@pytest.mark.parametrize("p", "sdcz")
@pytest.mark.parametrize("kind", TARGETS)
def test_every_tile_and_operation(kind, p, tmp_path):
    compile_all(kind, sources(kind, p), tmp_path)
